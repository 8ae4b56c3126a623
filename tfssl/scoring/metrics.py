"""One-to-one matching of found sources with true ones, and the scores that follow from it."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from tfssl.conventions import Floats
from tfssl.scoring.peaks import Peaks, distances

THRESHOLDS = np.round(np.arange(0.02, 0.99, 0.01), 2)


@dataclasses.dataclass(frozen=True)
class Score:
    """Counts that add up over windows. `squared_error` is summed over the matches."""

    matches: int = 0
    found: int = 0
    true: int = 0
    squared_error: float = 0.0

    def __add__(self, other: Score) -> Score:
        return Score(
            self.matches + other.matches,
            self.found + other.found,
            self.true + other.true,
            self.squared_error + other.squared_error,
        )

    @property
    def precision(self) -> float:
        return self.matches / self.found if self.found else 0.0

    @property
    def recall(self) -> float:
        return self.matches / self.true if self.true else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.matches / (self.found + self.true) if self.matches else 0.0

    @property
    def rmse(self) -> float | None:
        """Over the matches, in the places' unit; None without any."""
        return math.sqrt(self.squared_error / self.matches) if self.matches else None

    def summary(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in ("f1", "precision", "recall", "rmse")}


def pair(gaps: Floats, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of as many gaps within `radius` as can be paired, and of those pairings the closest."""
    rows, columns = linear_sum_assignment(np.where(gaps <= radius, gaps**2, radius**2 * (gaps.shape[1] + 1)))
    near = gaps[rows, columns] <= radius
    return rows[near], columns[near]


def match(found: Floats, truth: Floats, radius: float) -> Score:
    """The score of one window's places [source, 2 or 1]."""
    gaps = distances(found[:, None], truth)
    hits = gaps[pair(gaps, radius)]
    return Score(len(hits), len(found), len(truth), float(hits @ hits))


class ScoreCurve:
    """The score at every threshold, gathered over any number of windows."""

    def __init__(self, radius: float, thresholds: Sequence[float] | Floats = THRESHOLDS) -> None:
        self.radius, self.thresholds = radius, np.asarray(thresholds)
        self.windows = 0
        self._totals = np.zeros((len(self.thresholds), 4))

    def add(self, peaks: Peaks, truths: Sequence[Floats]) -> None:
        for places, confidence, truth in zip(peaks.places, peaks.confidence, truths, strict=True):
            ranked = places[np.argsort(-confidence)]
            counts = (confidence >= self.thresholds[:, None]).sum(axis=1)
            for count in set(counts.tolist()):
                score = match(ranked[:count], truth, self.radius)
                self._totals[counts == count] += (score.matches, score.found, score.true, score.squared_error)
        self.windows += len(truths)

    def at(self, threshold: float) -> Score:
        """The score at one of the curve's thresholds."""
        matches, found, true, squared_error = self._totals[self.thresholds.tolist().index(threshold)].tolist()
        return Score(int(matches), int(found), int(true), squared_error)

    @property
    def best_threshold(self) -> float:
        """The threshold of the highest F1; the middle one, where several tie."""
        f1 = np.array([self.at(threshold).f1 for threshold in self.thresholds])
        ties = self.thresholds[f1 == f1.max()]
        return float(ties[len(ties) // 2])
