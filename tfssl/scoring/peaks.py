"""Candidate sources, and how to find them in a map."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from tfssl.conventions import Floats
from tfssl.geometry.area import Area
from tfssl.geometry.array import wrap

MAX_PEAKS = 8
APART_M, APART_DEG = 0.4, 12.0
"""By default, candidates nearer than this are taken for one source."""


@dataclasses.dataclass(frozen=True)
class Peaks:
    """A fixed number of candidates for each window; one with no confidence is padding.

    Attributes:
        places: [window, candidate, 2] metres, or [window, candidate, 1] degrees of azimuth, in the room frame.
        confidence: [window, candidate], from 0 to 1.
        uncertainty: [window, candidate], the typical error in the places' unit; NaN where a model gives none.
    """

    places: Floats
    confidence: Floats
    uncertainty: Floats

    @classmethod
    def joined(cls, runs: Sequence[Peaks]) -> Peaks:
        return cls(*(np.concatenate([getattr(run, field.name) for run in runs]) for field in dataclasses.fields(cls)))

    def above(self, threshold: float) -> list[Floats]:
        """Each window's places [source, 2 or 1] that reach a confidence."""
        return [places[sure] for places, sure in zip(self.places, self.confidence >= threshold, strict=True)]

    def thinned(self, apart: float) -> Peaks:
        """The candidates by falling confidence, with none left within `apart` of a better one."""
        order = np.argsort(-self.confidence, axis=1, kind="stable")
        rows = np.arange(len(order))[:, None]
        places, confidence = self.places[rows, order], self.confidence[rows, order]
        near = distances(places[:, :, None], places[:, None]) < apart
        for index in range(order.shape[1] - 1):
            confidence[:, index + 1 :] *= ~(near[:, index, index + 1 :] & (confidence[:, index, None] > 0))
        return Peaks(places, confidence, self.uncertainty[rows, order])


def distances(first: Floats, second: Floats) -> Floats:
    """Metres between places [..., 2], or degrees around the circle between azimuths [..., 1]."""
    offsets = first - second
    if offsets.shape[-1] == 1:
        return np.abs(wrap(offsets[..., 0], 360))
    return np.hypot(offsets[..., 0], offsets[..., 1])


def fold(azimuths_deg: Floats, line_angle: float) -> Floats:
    """Azimuths mirrored, where need be, onto the left of a line that points at `line_angle` radians."""
    line_deg = np.degrees(line_angle)
    return (line_deg + np.abs(wrap(azimuths_deg - line_deg, 360))) % 360


def find_peaks(maps: Floats, area: Area | None) -> Peaks:
    """The highest local maxima of maps of confidence, placed more finely than a cell.

    Maps are [window, y, x] over `area`; with no area they are [window, azimuth], evenly from 0 degrees.
    """
    windows, *shape = maps.shape
    mode = "nearest" if area else "wrap"
    is_peak = maps >= ndimage.maximum_filter(maps, (1,) + (3,) * len(shape), mode=mode)
    heights = np.where(is_peak, maps, 0).reshape(windows, -1)
    best = np.argpartition(-heights, MAX_PEAKS - 1, axis=1)[:, :MAX_PEAKS]
    indices = np.stack(np.unravel_index(best, shape), axis=-1)

    def log_height(at: np.ndarray) -> Floats:
        inside = np.clip(at, 0, np.array(shape) - 1) if area else at % shape
        return np.log(maps[(np.arange(windows)[:, None], *np.moveaxis(inside, -1, 0))] + 1e-9)

    # The log of a Gaussian is a parabola, so three samples on each axis give its top exactly.
    offsets = np.zeros(indices.shape)
    for axis, step in enumerate(np.eye(len(shape), dtype=int)):
        # At an edge the three samples shift inward.
        inward = np.clip(indices[..., axis], 1, shape[axis] - 2) - indices[..., axis] if area else np.zeros_like(best)
        before, middle, after = (log_height(indices + (inward + side)[..., None] * step) for side in (-1, 0, 1))
        bend = 2 * middle - before - after
        top = inward + (after - before) / (2 * np.maximum(bend, 1e-9))
        offsets[..., axis] = np.where(bend > 1e-9, np.clip(top, -0.5, 0.5), 0)
    places = area.places(indices + offsets, tuple(shape)) if area else (indices + offsets) * 360 / shape[0] % 360
    return Peaks(places, np.take_along_axis(heights, best, axis=1), np.full(best.shape, np.nan))
