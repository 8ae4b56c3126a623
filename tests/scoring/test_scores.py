import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scenes import ROOM
from tfssl.scoring.metrics import ScoreCurve, match
from tfssl.scoring.peaks import Peaks, find_peaks


@given(st.floats(0.05, 5.95), st.floats(0.05, 3.95))
def test_a_peak_is_placed_more_finely_than_a_cell(x, y):
    cells = ROOM.area.cells((16, 20))
    peaks = find_peaks(np.exp(-np.sum((cells - (x, y)) ** 2, axis=-1) / 0.18)[None], ROOM.area).thinned(0.4)
    np.testing.assert_allclose(peaks.places[0, 0], (x, y), atol=1e-3)
    assert peaks.confidence[0, 1] < 1e-6


def test_a_direction_peak_wraps_around():
    gaps = (np.arange(0, 360, 5) - 358.7 + 180) % 360 - 180
    assert find_peaks(np.exp(-(gaps**2) / 100)[None], None).thinned(10).places[0, 0, 0] == pytest.approx(358.7)


def test_359_is_2_degrees_from_1():
    assert match(np.array([[359.0]]), np.array([[1.0]]), 10).rmse == pytest.approx(2)


@given(st.integers(0, 10**6), st.integers(0, 4), st.integers(0, 4))
def test_matching_agrees_with_trying_every_pairing(seed, found_count, true_count):
    rng = np.random.default_rng(seed)
    found, truth = rng.uniform(0, 2, (found_count, 2)), rng.uniform(0, 2, (true_count, 2))
    few, many = sorted((found, truth), key=len)
    pairings = [np.linalg.norm(few - many[list(p)], axis=1) for p in itertools.permutations(range(len(many)), len(few))]
    matches, error = max((sum(gaps <= 1), -sum(gaps[gaps <= 1] ** 2)) for gaps in pairings)
    score = match(found, truth, 1.0)
    assert (score.matches, score.squared_error) == (matches, pytest.approx(-error))


def test_scores_by_hand():
    found = np.array([[[0.0, 0.3], [0.0, -0.4], [5.0, 5.0]]])
    curve = ScoreCurve(1.0)
    curve.add(Peaks(found, np.array([[0.9, 0.6, 0.3]]), np.zeros((1, 3))), [np.array([[0.0, 0.0], [3.0, 0.0]])])
    assert curve.at(0.2).summary() == pytest.approx({"precision": 1 / 3, "recall": 0.5, "f1": 0.4, "rmse": 0.3})
    assert 0.6 < curve.best_threshold <= 0.9
