"""Takeda's classes, and correctness block by block. Class 0 is "no sound"; the others are 1 + 72 x region + azimuth."""

from types import ModuleType
from typing import Any

import numpy as np

from tfssl.conventions import Floats
from tfssl.geometry.array import wrap

STEPS, REGIONS = 72, 4
# The paper draws its regions without figures; these are tfssl's.
FAR_M = 1.5
ABOVE_M = 0.3


def true_class(azimuth_deg: Any, distance_m: Any, rise_m: Any, ops: ModuleType = np) -> Any:
    """The class of a source, as a float. `ops` is NumPy, or `keras.ops` for tensors."""
    region = ops.where(distance_m > FAR_M, 1.0, 0.0) + ops.where(rise_m > ABOVE_M, 2.0, 0.0)
    return 1 + STEPS * region + ops.round(azimuth_deg * STEPS / 360) % STEPS


def most_likely(logits: Floats) -> np.ndarray:
    """Answers [2, block] from logits [block, class]: with the regions summed into the first, and with them apart."""
    chances = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    merged = np.c_[chances[:, 0], chances[:, 1:].reshape(-1, REGIONS, STEPS).sum(axis=1)]
    return np.stack([merged.argmax(axis=1), chances.argmax(axis=1)])


def correctness(answers: np.ndarray, truth: np.ndarray) -> Floats:
    """The shares of blocks that are right in azimuth or silence; within one step; and in the region too."""
    steps = np.abs(wrap(answers[0] - truth, STEPS))
    steps = np.where((answers[0] == 0) == (truth == 0), steps, STEPS)
    return np.mean([steps == 0, steps <= 1, answers[1] == truth], axis=1)
