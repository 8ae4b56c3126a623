"""The one interface of networks and baselines."""

import abc

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout
from tfssl.scoring.peaks import Peaks, fold

_APART_M = 0.4
_APART_DEG = 12.0


class Detector(abc.ABC):
    """A model made ready for one layout. It takes windows [window, mic, sample] and keeps nothing between calls.

    Attributes:
        threshold: The confidence from which a peak counts as a source.
    """

    windows_at_once = 64
    """The most that `candidates` is given, which bounds its memory."""

    def __init__(self, layout: Layout, threshold: float) -> None:
        self.layout, self.threshold = layout, threshold
        self.line_angle = None if layout.area else layout.arrays[0].line_angle

    @abc.abstractmethod
    def heatmaps(self, windows: Floats) -> Floats:
        """Maps from 0 to 1: [window, y, x] over the area, or [window, azimuth] evenly from 0 degrees."""

    @abc.abstractmethod
    def candidates(self, windows: Floats) -> Peaks:
        """Possible sources, which may include doubles and mirror images."""

    def detect(self, windows: Floats) -> Peaks:
        """Distinct candidates, the most confident first. A lone line of microphones reports one side only."""
        starts = range(0, len(windows), self.windows_at_once)
        peaks = Peaks.joined([self.candidates(windows[start : start + self.windows_at_once]) for start in starts])
        if self.line_angle is not None:
            peaks = Peaks(fold(peaks.places, self.line_angle), peaks.confidence, peaks.uncertainty)
        return peaks.thinned(_APART_M if self.layout.area else _APART_DEG)
