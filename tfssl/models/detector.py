"""The one interface of networks and baselines."""

import abc
import functools
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tfssl.audio.health import deaf_mics
from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.geometry.layout import Layout
from tfssl.runtime import WORKERS
from tfssl.scoring.peaks import APART_DEG, APART_M, Peaks, find_peaks, fold


class Survey(NamedTuple):
    """What a detector makes of some windows.

    Attributes:
        peaks: Distinct candidates, the most confident first. A lone line of microphones reports one side only.
        heatmaps: As `Detector.look` gives them.
        deaf: [window, mic], as `deaf_mics` finds.
    """

    peaks: Peaks
    heatmaps: Floats
    deaf: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Survey]) -> Survey:
        peaks, maps, deaf = zip(*parts, strict=True)
        return cls(Peaks.joined(peaks), np.concatenate(maps), np.concatenate(deaf))


class Detector(abc.ABC):
    """A model made ready for one layout. It takes windows [window, mic, sample] and keeps nothing between calls.

    Attributes:
        threshold: The confidence from which a peak counts as a source.
        apart_m: Of two positions nearer than this, only the surer is kept.
    """

    window_samples = hop_samples = WINDOW_SAMPLES
    windows_at_once = 64
    """The most that `look` is given, which bounds its memory."""
    parallel = False
    """Whether several threads may call `look` at once."""

    def __init__(self, layout: Layout, threshold: float, apart_m: float = APART_M) -> None:
        self.layout, self.threshold, self.apart_m = layout, threshold, apart_m
        self.line_angle = None if layout.area else layout.arrays[0].line_angle

    @abc.abstractmethod
    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        """Possible sources, which may include doubles and mirror images; and heatmaps.

        Heatmaps run from 0 to 1: [window, y, x] over the area, or [window, azimuth] evenly from 0 degrees.
        """

    def survey(self, windows: Floats) -> Survey:
        """Looks at any number of windows. Deaf microphones get zeros, and so are left out."""
        return Survey.joined(self.begin_survey(windows))

    def begin_survey(self, windows: Floats) -> Iterator[Survey]:
        """The survey in parts. Where threads may share the work, they start on it at once."""
        workers = WORKERS if self.parallel else 1
        # Every worker gets as many runs as the others, so that none stands idle at the end.
        rounds = math.ceil(len(windows) / (workers * self.windows_at_once))
        runs = np.array_split(windows, min(workers * rounds, len(windows)))
        return (_threads().map if min(workers, len(runs)) > 1 else map)(self._survey_run, runs)

    def detect(self, windows: Floats) -> Peaks:
        return self.survey(windows).peaks

    def _survey_run(self, windows: Floats) -> Survey:
        windows = np.ascontiguousarray(windows)
        deaf = deaf_mics(windows, self.layout)
        peaks, maps = self.look(windows * ~deaf[..., None] if deaf.any() else windows)
        if self.line_angle is not None:
            peaks = Peaks(fold(peaks.places, self.line_angle), peaks.confidence, peaks.uncertainty)
        return Survey(peaks.thinned(self.apart_m if self.layout.area else APART_DEG), maps, deaf)


def read_peaks(outputs: dict[str, Floats], layout: Layout) -> tuple[Peaks, Floats]:
    """A network's own peaks, or else those of its heatmaps; and the heatmaps."""
    maps = outputs["heatmaps"]
    if "places" in outputs:
        return Peaks(outputs["places"], outputs["confidence"], outputs["uncertainty"]), maps
    return find_peaks(maps, layout.area), maps


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(WORKERS)
