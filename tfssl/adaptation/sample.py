"""As much of a user's takes as adaptation needs."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfssl.audio.clips import Clips
from tfssl.audio.recording import Recording
from tfssl.conventions import WINDOW_S, Floats
from tfssl.data.takes import take_clips
from tfssl.geometry.layout import Layout

_MOST_WINDOWS = 1200
_MOST_MIC_WINDOWS = 30_000
_STRETCH = 4


@dataclasses.dataclass(frozen=True)
class Sample:
    """Windows from all through the takes.

    Attributes:
        audio: [window, mic, sample].
        held: [window], true in every other stretch of 0.64 s. Those judge what the others were used to fit.
        spots: The windows that labels place a source in. Elsewhere labels say nothing, not even silence.
    """

    layout: Layout
    audio: Floats
    held: np.ndarray
    spots: Clips | None = None

    @property
    def shows_poses(self) -> bool:
        return len(self.layout.arrays) >= 3 or bool(self.spots)

    @classmethod
    def of(cls, layout: Layout, audio: Floats, spots: Clips | None = None) -> Sample:
        return cls(layout, audio, np.arange(len(audio)) // _STRETCH % 2 == 1, spots)

    @classmethod
    def from_takes(cls, layout: Layout, takes: Sequence[Recording], labels: Path | None) -> Sample:
        most = min(_MOST_WINDOWS, _MOST_MIC_WINDOWS // layout.mic_count)
        every = math.ceil(sum(take.duration_s for take in takes) / WINDOW_S / most)
        audio, spot_audio, spot_sources, start = [], [], [], 0
        labelled, stride = itertools.count(), 1
        for run in take_clips(layout, takes, labels, every_take=False):
            audio.append(run.audio[(start + np.arange(len(run))) // _STRETCH % every == 0])
            start += len(run)
            for window, sources in zip(run.audio, run.sources or (), strict=False):
                if len(sources) and next(labelled) % stride == 0:
                    spot_audio.append(window.copy())
                    spot_sources.append(sources)
            if len(spot_audio) > 2 * most:
                spot_audio, spot_sources, stride = spot_audio[::2], spot_sources[::2], 2 * stride
        spots = Clips(layout, np.stack(spot_audio), spot_sources) if spot_audio else None
        return cls.of(layout, np.concatenate(audio), spots)
