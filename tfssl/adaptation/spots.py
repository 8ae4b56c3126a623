"""An array's yaw, and whether it is mirrored, from a few labelled spots."""

from collections.abc import Sequence

import numpy as np

from tfssl.adaptation.agreement import SURE, posed
from tfssl.conventions import Floats
from tfssl.geometry.array import Array, wrap
from tfssl.scoring.peaks import Peaks

_NEAR = np.radians(6)
_LEAST_WINDOWS = 3
_LEAST_TURN = np.radians(1)
_NEAREST_M = 0.3


def spotted_pose(array: Array, heard: Peaks, sources: Sequence[Floats]) -> Array | None:
    """The array as the labels show it, or None if it did not hear them clearly.

    Args:
        heard: Its directions in its own frame, in the labelled windows.
        sources: Those windows' labels.
    """
    offsets = [each[:, :2] - array.centre for each in sources]
    pairs = [
        (np.radians(azimuth), np.arctan2(y, x) - array.yaw, confidence)
        for places, confidences, truth in zip(heard.places[..., 0], heard.confidence, offsets, strict=True)
        for azimuth, confidence in zip(places[: len(truth)], confidences, strict=False)
        for x, y in truth
        if confidence > SURE and np.hypot(x, y) > _NEAREST_M
    ]
    if len(pairs) < _LEAST_WINDOWS:
        return None
    found, true, weights = np.transpose(pairs)
    turn, support = _commonest(true - found, weights)
    mirror_turn, mirror_support = _commonest(true + found, weights)
    if (line := array.line_angle) is not None:
        # Either side of a line fits one spot equally, so the side that needs the smaller turn wins a tie.
        other = wrap(true + found - 2 * (line - array.yaw))
        turn, support = _commonest(np.r_[true - found, other], np.r_[weights, weights], nudge=0.05)
    # One spot fits a mirror image just as well; only a second one, seen from elsewhere, can tell.
    mirror = line is None and mirror_support > 1.25 * support and mirror_support > support + _LEAST_WINDOWS
    if mirror:
        turn, support = mirror_turn, mirror_support
    if support < max(0.7 * _LEAST_WINDOWS, 0.3 * weights.sum() / max(map(len, sources))):
        return None
    return posed(array, np.zeros(2), turn if abs(turn) > _LEAST_TURN else 0, mirror)


def _commonest(angles: Floats, weights: Floats, nudge: float = 0.0) -> tuple[float, float]:
    """The mode of weighted angles, and the weight near it. `nudge` favours a mode near 0."""
    grid = np.radians(np.arange(-180, 180, 0.25))
    support = np.exp(-0.5 * (wrap(angles - grid[:, None]) / _NEAR) ** 2) @ weights
    best = np.argmax(support * (1 + nudge * np.cos(grid)))
    return float(grid[best]), float(support[best])
