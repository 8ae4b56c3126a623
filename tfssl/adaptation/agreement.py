"""The changes of pose under which three or more arrays' bearings cross best."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import optimize

from tfssl.adaptation.guard import CLEAR, evidence, scene_weights
from tfssl.conventions import Floats
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array, wrap
from tfssl.geometry.layout import Layout
from tfssl.scoring.peaks import Peaks, distances

SURE = 0.5
"""The confidence from which a bearing is used."""

_LEAST_ERROR_DEG = 2.0
_STEADY_DEG, _STEADY_SHARE = 10, 0.4
_THIN = 0.2
_MOST_LINES = 3
_YAW_STEP = np.radians(3)
_SAME_PLACE = np.radians(10)
_USUAL_SHIFT_M = 0.05
_USUAL_TURN = np.radians(5)
_PRIOR_WEIGHT = 2.0
_COST_OF_A_PARAMETER = 1.0


@dataclasses.dataclass(frozen=True)
class Bearings:
    """Each array's strongest direction [window, array], in radians in its own frame; its error; whether it is sure."""

    angles: Floats
    errors: Floats
    sure: np.ndarray

    @classmethod
    def of(cls, heard: Sequence[Peaks]) -> Bearings:
        angles, errors, confidence = np.stack([_strongest_unsteady(peaks) for peaks in heard], axis=-1)
        return cls(np.radians(angles), np.radians(np.hypot(errors, _LEAST_ERROR_DEG)), confidence > SURE)

    def __getitem__(self, windows: np.ndarray) -> Bearings:
        return Bearings(self.angles[windows], self.errors[windows], self.sure[windows])

    @functools.cached_property
    def scenes(self) -> np.ndarray:
        """A number [window] that windows share if their bearings are alike at every array, or at all but one of 4+."""
        apart = np.sum(np.abs(wrap(self.angles[:, None] - self.angles)) > _SAME_PLACE, axis=-1)
        alike, scenes = apart <= self.angles.shape[1] // 4, np.full(len(apart), -1)
        for leader in np.argsort(-alike.sum(axis=1)):
            if scenes[leader] < 0:
                scenes[alike[leader] & (scenes < 0)] = leader
        return scenes


def _strongest_unsteady(peaks: Peaks) -> Floats:
    """Each window's azimuth, error and confidence [3, window], passing over a direction that nearly always sounds.

    A fan would be the strongest at one array while a talker is at the others, and their bearings would not cross.
    """
    gaps = distances(peaks.places[:, :, None], np.arange(0.0, 360, 2)[:, None])
    shares = np.any((gaps < _STEADY_DEG / 2) & (peaks.confidence > SURE)[..., None], axis=1).mean(axis=0)
    confidence = peaks.confidence * ~np.any(gaps[..., shares > _STEADY_SHARE] < _STEADY_DEG, axis=-1)
    values = np.stack([peaks.places[..., 0], peaks.uncertainty, confidence])
    return values[:, np.arange(len(confidence)), confidence.argmax(axis=1)]


def _line(array: Array) -> float | None:
    """The angle, in its own frame, along which an array lies if it is too thin to tell its sides apart."""
    plan = array.mounted_mics[:, :2]
    _, (length, width), (along, _) = np.linalg.svd(plan - plan.mean(axis=0))
    return float(np.arctan2(along[1], along[0])) if width < _THIN * length else None


def posed(array: Array, shift: Floats, turn: float, mirror: bool) -> Array:
    """An array moved, turned and perhaps turned over."""
    x, y = np.round(array.position + shift, 3).tolist()
    yaw = float(np.radians(np.round(np.degrees(wrap(array.yaw + turn)), 1))) if turn else array.yaw
    position = (x, y) if shift.any() else array.position
    return dataclasses.replace(array, position=position, yaw=yaw, upside_down=array.upside_down != mirror)


def agreed_poses(layout: Layout, bearings: Bearings, held: np.ndarray, *, fixed_yaws: Sequence[int] = ()) -> Layout:
    """The layout after every change that makes held-back bearings clearly agree better. It needs three arrays.

    Turns come first and moves last, since a move can pass for two wrong yaws and is the rarer fault.
    """
    # A line of microphones gives two bearings for each source, and every choice of sides must be tried.
    lines = np.array([_line(array) is not None for array in layout.arrays])
    usable = bearings.sure & (~lines | (lines.cumsum() <= _MOST_LINES))
    enough = usable.sum(axis=1) >= 3
    if not layout.area or min((enough & held).sum(), (enough & ~held).sum()) < 10:
        return layout
    bearings = dataclasses.replace(bearings, sure=usable)
    held, bearings = held[enough], bearings[enough]
    halves, both = [_Agreement(layout, bearings[part]) for part in (~held, held)], _Agreement(layout, bearings)
    changes: Floats = np.zeros((len(layout.arrays), 4))
    free = np.zeros((len(layout.arrays), 3), bool)
    movable = np.flatnonzero(usable.any(axis=0)).tolist()
    turnable = [index for index in movable if index not in fixed_yaws]
    for propose, indices in ((_Agreement.turns, turnable), (_Agreement.moves, movable)):
        for _ in indices:
            # Each half proposes a change and the other judges it, so that every window is a witness.
            first, second = (half.cheapest(propose(half, changes, free, indices)) for half in halves)
            gains = both.misfits(changes) - np.where(held, both.misfits(first[0]), both.misfits(second[0]))
            if evidence(gains, bearings.scenes) < CLEAR:
                break
            changes, free = both.cheapest((first, second))
    changes = both.polished(changes, free)
    arrays = [
        posed(a, change[:2], change[2], bool(change[3])) for a, change in zip(layout.arrays, changes, strict=True)
    ]
    return Layout(tuple(arrays), layout.area)


class _Agreement:
    """How well bearings cross, given changes [array, 4]: the shift in x and y, the turn, and 1 for a mirror image."""

    def __init__(self, layout: Layout, bearings: Bearings) -> None:
        assert layout.area
        self.bearings, self._area = bearings, layout.area
        self._poses = np.array([(*array.centre, array.yaw) for array in layout.arrays])
        self._lines = [_line(array) is not None for array in layout.arrays]
        sides = [bearings.angles]
        for index in np.flatnonzero(self._lines)[:_MOST_LINES]:
            line = _line(layout.arrays[index]) or 0
            sides += [np.where(np.arange(len(self._lines)) == index, 2 * line - each, each) for each in sides]
        self._angles = np.stack(sides)
        self._weights = scene_weights(bearings.scenes)

    def misfits(self, changes: Floats) -> Floats:
        """For each window, about how many of its bearings miss the place where they best cross."""
        poses, bearings = self._poses + changes[:, :3], self.bearings
        angles = self._angles * (1 - 2 * changes[:, 3]) + poses[:, 2]
        weights = trust = bearings.sure / bearings.errors**2
        for _ in range(3):
            offsets = _crossing(poses[:, :2], angles, weights, self._area)[..., None, :] - poses[:, :2]
            squares = np.sum(offsets**2, axis=-1)
            misses = (wrap(np.arctan2(offsets[..., 1], offsets[..., 0]) - angles) / bearings.errors) ** 2
            weights = trust / (squares + 0.1) / (1 + misses / 16)
        return np.sum(bearings.sure * np.where(squares > 0.05, misses / (misses + 2), 1), axis=-1).min(axis=0)

    def cost(self, changes: Floats) -> float:
        """The weighted misfit, and a prior under which most poses are nearly right and a few are far off."""
        sizes = np.c_[changes[:, :2] / _USUAL_SHIFT_M, wrap(changes[:, 2]) / _USUAL_TURN, changes[:, 3] * 5]
        return float(self._weights @ self.misfits(changes) + _PRIOR_WEIGHT * np.log1p(sizes**2).sum())

    def turns(self, changes: Floats, free: np.ndarray, turnable: list[int]) -> Iterator[tuple[Floats, np.ndarray]]:
        """Further changes to one yaw or to all, each with the mask [array, 3] of all that was fitted to give it."""
        turned = [changes]
        for index in turnable:
            turned.append(
                self._best_turn(
                    changes, index, np.arange(-np.pi, np.pi, _YAW_STEP), mirrors=() if self._lines[index] else (0, 1)
                )
            )
            wider = free.copy()
            wider[index, 2] = True
            yield self.polished(turned[-1], wider), wider
        wider = free.copy()
        wider[turnable, 2] = True
        # Several wrong yaws hide each other, so the first two arrays are searched together.
        nearby = np.arange(-8, 9) * _YAW_STEP
        for turn in nearby[::2] if len(turnable) > 2 else ():
            start = changes.copy()
            start[turnable[0], 2] += turn
            options = []
            for other in nearby[::2]:
                start[turnable[1], 2] = changes[turnable[1], 2] + other
                options.append(self._best_turn(start, turnable[2], changes[turnable[2], 2] + nearby, mirrors=()))
            turned.append(min(options, key=self.cost))
        for start in sorted(turned, key=self.cost)[:3]:
            yield self.polished(start, wider), wider

    def moves(self, changes: Floats, free: np.ndarray, movable: list[int]) -> Iterator[tuple[Floats, np.ndarray]]:
        """As `turns`, for one array's whole pose."""
        for index in movable:
            wider = free.copy()
            wider[index] = True
            yield self.polished(changes, wider), wider

    def cheapest(self, tries: Iterable[tuple[Floats, np.ndarray]]) -> tuple[Floats, np.ndarray]:
        """The best of some changes, each with its free parameters, which cost something too."""
        return min(tries, key=lambda each: self.cost(each[0]) + _COST_OF_A_PARAMETER * each[1].sum())

    def polished(self, changes: Floats, free: np.ndarray) -> Floats:
        """The nearest minimum over the free parameters."""
        mask, scales = np.c_[free, np.zeros(len(free), bool)], np.broadcast_to([0.03, 0.03, 0.01, 1], changes.shape)

        def moved(steps: Floats) -> Floats:
            result = changes.copy()
            result[mask] += steps * scales[mask]
            return result

        if not mask.any():
            return changes
        return moved(optimize.minimize(lambda s: self.cost(moved(s)), np.zeros(mask.sum()), options={"maxiter": 25}).x)

    def _best_turn(self, changes: Floats, index: int, turns: Floats, mirrors: Sequence[int]) -> Floats:
        options = []
        for turn, mirror in itertools.product(turns, mirrors or changes[index, 3:]):
            options.append(changes.copy())
            options[-1][index, 2:] = turn, mirror
        return min(options, key=self.cost)


def _crossing(origins: Floats, angles: Floats, weights: Floats, area: Area) -> Floats:
    """The places [..., 2], in or beside the area, that lie nearest to lines [..., array] from the origins."""
    normals = np.stack([-np.sin(angles), np.cos(angles)], axis=-1)
    weighted = (normals * weights[..., None]).swapaxes(-1, -2)
    pulls = weighted @ np.sum(normals * origins, axis=-1, keepdims=True)
    return np.clip(np.linalg.solve(weighted @ normals + 1e-6 * np.eye(2), pulls)[..., 0], area.low - 1, area.high + 1)
