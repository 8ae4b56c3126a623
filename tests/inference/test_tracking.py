import numpy as np

from tests.scenes import ROOM
from tfssl import Layout
from tfssl.inference.tracking import Tracker
from tfssl.scoring.tracks import identity_switches

STEPS = np.arange(40)[:, None] * 0.16


def follow(layout, windows, error=0.1, confidence=0.9):
    """Each window's {identity: place}, from its true places with noise."""
    tracker, rng = Tracker(layout, 0.16), np.random.default_rng(0)
    noisy = [np.reshape(each, (-1, 2 if layout.area else 1)) for each in windows]
    noisy = [each + rng.normal(0, error / each.shape[1] ** 0.5, each.shape) for each in noisy]
    rows = [tracker.update(each, np.full(len(each), confidence), np.full(len(each), error)) for each in noisy]
    return [{row[3]: row[0] for row in window} for window in rows]


def test_a_track_is_smoother_than_its_windows():
    path = (1.5, 3.0) + STEPS * (0.4, 0)
    tracked = np.array([window[1] for window in follow(ROOM, path, error=0.25)[5:]])
    assert np.sqrt(np.mean(np.sum((tracked - path[5:]) ** 2, axis=1))) < 0.19


def test_a_talker_keeps_a_track_through_a_pause_and_is_not_reported_in_it():
    tracked = follow(ROOM, [[(3.0, 3.0)]] * 15 + [[]] * 20 + [[(3.5, 3.2)]] * 10)
    assert [list(window) for window in tracked[2:15] + tracked[37:]] == [[1]] * 21
    assert not any(tracked[18:35])


def test_a_track_ends_after_a_long_silence():
    tracked = follow(ROOM, [[(3.0, 3.0)]] * 15 + [[]] * 250 + [[(3.0, 3.0)]] * 5)
    assert list(tracked[-1]) == [2]


def test_talkers_who_cross_keep_their_tracks():
    east, west = (1.0, 3.0) + STEPS * (0.7, 0), (5.4, 3.3) - STEPS * (0.7, 0)
    tracked = follow(ROOM, np.stack([east, west], axis=1))
    (first,) = (name for name, place in tracked[3].items() if place[0] < 3)
    assert tracked[-1][first][0] > 5
    assert {name for window in tracked for name in window} == {1, 2}


def test_a_direction_passes_through_zero():
    tracked = follow(Layout(ROOM.arrays[:1]), (320 + 12 * STEPS) % 360, error=2)
    assert [list(window) for window in tracked[2:]] == [[1]] * 38
    np.testing.assert_allclose(tracked[-1][1], 35, atol=4)


def test_a_lone_doubtful_candidate_makes_no_track():
    assert not any(follow(ROOM, [[], [(3.0, 3.0)], [], []], confidence=0.4))


def test_switches_are_counted_across_pauses():
    truth, talking = np.zeros((5, 1, 2)), np.array([[True], [True], [False], [True], [True]])
    assert identity_switches(truth, [[1], [1], [7], [2], [1]], truth, talking, 0.5) == 2
