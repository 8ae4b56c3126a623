"""The public way from sound to sources."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfssl.audio.recording import PathLike, Recording
from tfssl.audio.windows import cut_windows
from tfssl.conventions import SAMPLE_RATE
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.detections import detections
from tfssl.inference.loading import Model, load_model

Audio = np.ndarray | PathLike | Sequence[PathLike]
"""Samples [sample, channel], one file with every array's channels, or one file for each array."""


class Localizer:
    """Finds any number of sources in each 0.16 s window: positions if the layout has an area, else directions.

    Args:
        model: A run folder, "srp" or "music". By default, the shipped model.
        hop_s: Time from one window to the next. By default a window's length, or 0.11 s for Takeda's classifier.
        threshold: The least confidence to report. By default, the one saved with the model.
    """

    def __init__(
        self,
        layout: Layout,
        model: PathLike | Model | None = None,
        hop_s: float | None = None,
        threshold: float | None = None,
    ) -> None:
        if hop_s is not None and not 0.001 <= hop_s <= 3600:
            raise InputError(f"hop_s must be from 0.001 to 3600 s, not {hop_s:g}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold must be from 0 to 1, not {threshold:g}.")
        self.layout = layout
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
        runs = cut_windows(self._recording(audio, sample_rate).blocks(), self.hop, self.detector.window_samples)
        return (
            found
            for times_s, windows in runs
            for found in detections(times_s, self.detector.detect(windows), self.threshold, self.detector.line_angle)
        )

    def _recording(self, audio: Audio, sample_rate: float | None) -> Recording:
        if isinstance(audio, str | os.PathLike):
            return Recording.from_files(self.layout, [audio])
        if isinstance(audio, Sequence) and all(isinstance(each, str | os.PathLike) for each in audio):
            return Recording.from_files(self.layout, audio)
        if sample_rate is None:
            raise InputError("samples need their sample_rate.")
        return Recording.from_samples(self.layout, np.asarray(audio), sample_rate)
