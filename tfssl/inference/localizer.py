"""The public way from sound to sources."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfssl.audio.recording import PathLike, Recording
from tfssl.conventions import SAMPLE_RATE
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import Model, load_model
from tfssl.inference.streaming import Listener, Stream

type Audio = np.ndarray | PathLike | Sequence[PathLike]
"""Samples [sample, channel], one file with every array's channels, or one file for each array."""


class Localizer:
    """Finds any number of sources in each 0.16 s window: positions if the layout has an area, else directions.

    Args:
        model: A folder that `train` or `adapt` wrote, an exported model, "srp" or "music"; or the shipped one.
        hop_s: Time from one window to the next. By default a window's length, or 0.11 s for Takeda's classifier.
        threshold: The least confidence to report. By default, the one saved with the model.
        track: Whether to follow sources from window to window. Tracks weigh every candidate, and take no threshold.
    """

    def __init__(
        self,
        layout: Layout,
        model: PathLike | Model | None = None,
        hop_s: float | None = None,
        threshold: float | None = None,
        track: bool = False,
    ) -> None:
        if not isinstance(layout, Layout):
            raise InputError("a Localizer needs a Layout: give tfssl.Layout.load(path).")
        if hop_s is not None and not 0.001 <= hop_s <= 3600:
            raise InputError(f"hop_s must be from 0.001 to 3600 s, not {hop_s:g}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold must be from 0 to 1, not {threshold:g}.")
        if threshold is not None and track:
            raise InputError("tracks take no threshold. Filter their rows by confidence instead.")
        self.layout, self.track = layout, track
        self.detector = (model if callable(model) else load_model(model))(layout)
        self.hop = round(hop_s * SAMPLE_RATE) if hop_s else self.detector.hop_samples
        self.threshold = self.detector.threshold if threshold is None else threshold

    def localize(self, audio: Audio, sample_rate: float | None = None) -> list[Any]:
        """Every `Position` or `Direction` in time order, and by falling confidence within a window.

        Samples need their `sample_rate`; files know their own. Nothing is kept from one call to the next.
        """
        return list(self.iterate(audio, sample_rate))

    def iterate(self, audio: Audio, sample_rate: float | None = None) -> Iterator[Any]:
        """As `localize`, but it yields sources as it reads, in memory that does not grow with a file's length."""
        recording = self._recording(audio, sample_rate)
        heard = self.listener(recording).hear_stored(recording.blocks())
        return (found for _, moments in heard for moment in moments for found in moment.found)

    def stream(self, sample_rate: float) -> Stream:
        """Something to feed chunks of audio to as they come, which gives the same sources as their file would."""
        return Stream(self.listener(), self.layout, sample_rate)

    def listener(self, recording: Recording | None = None) -> Listener:
        spans_s = recording.spans_s if recording else None
        return Listener(self.detector, self.hop, self.threshold, track=self.track, spans_s=spans_s)

    def _recording(self, audio: Audio, sample_rate: float | None) -> Recording:
        if isinstance(audio, str | os.PathLike):
            return Recording.from_files(self.layout, [audio])
        if isinstance(audio, Sequence) and all(isinstance(each, str | os.PathLike) for each in audio):
            return Recording.from_files(self.layout, audio)
        if sample_rate is None:
            raise InputError("samples need their sample_rate.")
        if not isinstance(audio, np.ndarray) and len({np.asarray(each).shape for each in audio}) > 1:
            raise InputError("samples must be one array [sample, channel], with every array's channels side by side.")
        return Recording.from_samples(self.layout, np.asarray(audio), sample_rate)
