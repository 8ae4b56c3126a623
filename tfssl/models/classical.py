"""The classical baselines over an area: each array's spatial spectrum, looked up along its bearing to each cell."""

import numpy as np
from scipy import signal

from tfssl.conventions import Floats
from tfssl.geometry.array import Array, unit_vectors
from tfssl.geometry.layout import Layout
from tfssl.models.detector import Detector
from tfssl.models.spatial_spectra import NormalisedMusic, SrpPhat, snapshots
from tfssl.scoring.peaks import Peaks, find_peaks

THRESHOLDS = {"srp": (0.16, 0.15), "music": (0.38, 0.44)}
"""For positions and for directions: the best on simulated rooms (tools/baseline_thresholds.py)."""

_AZIMUTHS = 180
_FINE_AZIMUTHS = 1440
_FLAT_ELEVATIONS_DEG = (0, 22, 38, 54)
_SOLID_ELEVATIONS_DEG = (-36, -18, 0, 18, 36, 54)
_CELL_M = 0.06
_MOST_CELLS = 40_000
_FLOOR = 0.01
_WEAKEST_SHARE = 0.84
_APART_M = 1.0
_APART_DEG = 25.0


class ClassicalDetector(Detector):
    """SRP-PHAT ("srp") or normalised MUSIC ("music").

    Confidence is the root of the geometric mean over arrays of how far each spectrum stands above its own mean. It
    ranks peaks, but it is no probability. Only pairs within an array are used, since arrays share no clock.
    """

    parallel = True
    windows_at_once = 16

    def __init__(self, layout: Layout, method: str) -> None:
        super().__init__(layout, THRESHOLDS[method][layout.area is None])
        self._method = method
        estimator = {"srp": SrpPhat, "music": NormalisedMusic}[method]
        self._estimators = [estimator(array.mounted_mics, search_directions(array)) for array in layout.arrays]
        if area := layout.area:
            cells = area.cells(area.grid_shape(max(_CELL_M, np.sqrt(area.size.prod() / _MOST_CELLS))))
            offsets = [cells - array.centre for array in layout.arrays]
            bearings = [np.arctan2(offset[..., 1], offset[..., 0]) for offset in offsets]
        else:
            bearings = [np.radians(np.arange(360.0))]
        self._lookups = [
            np.rint((bearing - array.yaw) * _FINE_AZIMUTHS / (2 * np.pi)).astype(int) % _FINE_AZIMUTHS
            for bearing, array in zip(bearings, layout.arrays, strict=True)
        ]

    def _heatmaps(self, windows: Floats) -> Floats:
        total = np.zeros((len(windows), *self._lookups[0].shape), np.float32)
        live_arrays = np.zeros(len(windows), np.float32)
        for estimator, lookup, mics in zip(self._estimators, self._lookups, self.layout.mic_slices, strict=True):
            levels = windows[:, mics].std(axis=-1, keepdims=True)
            live = (levels[..., 0] > 0).sum(axis=1) >= 2
            spectra = estimator(snapshots(windows[:, mics] / np.where(levels > 0, levels, 1)))
            total += (np.log(self._contrast(spectra) + _FLOOR) * live[:, None]).take(lookup, axis=1)
            live_arrays += live
        count = live_arrays.reshape(-1, *[1] * (total.ndim - 1))
        # One array of several hears a bearing and no more, so its whole ray would pass for sources.
        enough = count >= min(2, len(self.layout.arrays))
        return np.sqrt(np.clip(np.exp(total / np.maximum(count, 1)) - _FLOOR, 0, 1)) * enough

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        maps = self._heatmaps(windows)
        peaks = find_peaks(maps, self.layout.area)
        # Ridges and side lobes grow with the main peak, so they are judged against it.
        strong = peaks.confidence >= _WEAKEST_SHARE * peaks.confidence.max(axis=1, keepdims=True)
        peaks = Peaks(peaks.places, peaks.confidence * strong, peaks.uncertainty)
        return peaks.thinned(_APART_M if self.layout.area else _APART_DEG), maps

    def _contrast(self, spectra: Floats) -> Floats:
        """Spectra [window, elevation x azimuth] as heights [window, fine azimuth] from 0 to about 1."""
        spectra = signal.resample(spectra.reshape(len(spectra), -1, _AZIMUTHS), _FINE_AZIMUTHS, axis=-1).max(axis=1)
        if self._method == "music":
            return np.maximum(1 - spectra.mean(axis=1, keepdims=True) / np.maximum(spectra, 1e-9), 0)
        return np.maximum(spectra - spectra.mean(axis=1, keepdims=True), 0)


def search_directions(array: Array) -> Floats:
    """Unit vectors [elevation x azimuth, 3] to search. A flat array cannot tell up from down, nor a line from level."""
    flat = np.ptp(array.mounted_mics[:, 2]) < 0.005
    degrees = (0,) if array.line_angle is not None else _FLAT_ELEVATIONS_DEG if flat else _SOLID_ELEVATIONS_DEG
    return unit_vectors(np.arange(_AZIMUTHS) * 2 * np.pi / _AZIMUTHS, np.radians(degrees))
