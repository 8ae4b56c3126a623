"""Lasting identities and smooth paths, from each window's candidates. It never looks ahead."""

import dataclasses
import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

from tfssl.conventions import Floats
from tfssl.geometry.array import wrap
from tfssl.geometry.dilution import error_covariance
from tfssl.geometry.layout import Layout

_USUAL_M = 0.2
"""A typical candidate's uncertainty, which stands in where a model gives none."""

_DEGREES_PER_METRE = 22.0
"""Directions are tracked as places on a circle of about 2.6 m radius, so that one set of dynamics serves both."""


@dataclasses.dataclass(frozen=True)
class Dynamics:
    """How talkers move and talk, and how far candidates are believed. tools/tune_tracker.py searches the values.

    Attributes:
        speed_m_per_s, steady_s: A talker's typical speed along each axis, and how long it lasts.
        talk_s, pause_s: How soon the belief that one sounds, or is silent, fades without evidence.
        forget_s, patience: A silent track lasts `patience` times as long as it was heard, up to `forget_s`.
        error_scale, error_power, least_error_m: A candidate's error: a multiple of the model's, for positions a power
            of it too, and the least.
        clutter_m2, doubt: The area in which to expect one false candidate, and the power taken of its odds.
        missed: The chance that a sounding talker gives no candidate.
        birth, least_birth: A new track's activity as a share of its candidate's confidence, and the least such.
        merge_m, settled_s: A track heard for less than twice `settled_s` ends within `merge_m` of an older one.
        reported, vague_m2: The activity from which a track has rows, and the variance of place that doubles it.
        return_m, return_m_per_s: How far from a silent track a new one may take over its identity.
    """

    speed_m_per_s: float = 0.54
    steady_s: float = 2.1
    talk_s: float = 2.4
    pause_s: float = 0.13
    forget_s: float = 12.0
    patience: float = 7.2
    error_scale: float = 1.4
    error_power: float = 1.3
    least_error_m: float = 0.061
    clutter_m2: float = 5.9
    doubt: float = 1.9
    missed: float = 0.21
    birth: float = 0.81
    least_birth: float = 0.25
    merge_m: float = 0.21
    reported: float = 0.61
    vague_m2: float = 5.3
    settled_s: float = 1.1
    return_m: float = 1.3
    return_m_per_s: float = 0.19


@dataclasses.dataclass(eq=False)
class Track:
    """A Kalman filter's place and velocity, and the chance that the source sounds now."""

    state: Floats
    covariance: Floats
    activity: float
    heard_s: float = 0.0
    silent_s: float = 0.0
    identity: int | None = None


class Tracker:
    """Follows the sources at one layout through windows that come every `hop_s`."""

    def __init__(self, layout: Layout, hop_s: float, dynamics: Dynamics | None = None) -> None:
        self.layout, self.hop_s, self.dynamics = layout, hop_s, dynamics or Dynamics()
        self._axes, self._unit = (2, 1.0) if layout.area else (1, _DEGREES_PER_METRE)
        self._tracks: list[Track] = []
        self._identities = itertools.count(1)
        # Velocity is an Ornstein-Uhlenbeck process, so a talker who falls silent is expected to slow down.
        kept = np.exp(-hop_s / self.dynamics.steady_s)
        self._motion = np.kron([[1, hop_s * (1 + kept) / 2], [0, kept]], np.eye(self._axes))
        push = np.array([[hop_s**2 / 3, hop_s / 2], [hop_s / 2, 1]]) * (1 - kept**2) * self.dynamics.speed_m_per_s**2
        self._unrest = np.kron(push, np.eye(self._axes))

    def update(self, places: Floats, confidence: Floats, uncertainty: Floats) -> list[tuple[Floats, float, float, int]]:
        """Takes one window of `Peaks`; gives each sounding track's place, confidence, uncertainty and identity."""
        kept = confidence > 0.01
        places, confidence = places[kept] / self._unit, np.minimum(confidence[kept], 0.99)
        errors = self._errors(places, np.nan_to_num(uncertainty[kept] / self._unit, nan=_USUAL_M))
        self._predict()
        taken = self._correct(places, confidence, errors)
        for index in np.flatnonzero(~taken & (confidence > self.dynamics.least_birth)):
            covariance = np.eye(2 * self._axes) * self.dynamics.speed_m_per_s**2
            covariance[: self._axes, : self._axes] = errors[index]
            state = np.r_[places[index], np.zeros(self._axes)]
            self._tracks.append(Track(state, covariance, self.dynamics.birth * confidence[index]))
        self._retire()
        sounding = [track for track in self._tracks if self._has_rows(track)]
        return [self._report(track) for track in sorted(sounding, key=lambda track: -track.activity)]

    def _errors(self, places: Floats, uncertainty: Floats) -> Floats:
        """Each candidate's covariance [candidate, axis, axis]: the model gives its size, and the layout its shape."""
        shapes = error_covariance(self.layout, places) if self.layout.area else np.ones((len(places), 1, 1))
        power = self.dynamics.error_power if self.layout.area else 1
        errors = self.dynamics.error_scale * _USUAL_M * (uncertainty / _USUAL_M) ** power
        sizes = errors**2 / np.trace(shapes, axis1=1, axis2=2)
        return shapes * sizes[:, None, None] + np.eye(self._axes) * self.dynamics.least_error_m**2

    def _predict(self) -> None:
        falls, rises = (1 - np.exp(-self.hop_s / each) for each in (self.dynamics.talk_s, self.dynamics.pause_s))
        for track in self._tracks:
            track.state = self._motion @ track.state
            track.covariance = self._motion @ track.covariance @ self._motion.T + self._unrest
            track.activity += (
                rises * min(1, track.heard_s / self.dynamics.settled_s) * (1 - track.activity) - falls * track.activity
            )

    def _correct(self, places: Floats, confidence: Floats, errors: Floats) -> np.ndarray:
        """Pairs tracks with candidates one to one and updates them; gives which candidates that explains."""
        axes, dynamics, taken = self._axes, self.dynamics, np.zeros(len(places), bool)
        if not self._tracks:
            return taken
        misses = self._offsets(places, np.array([track.state[:axes] for track in self._tracks])[:, None])
        spreads = np.array([track.covariance[:axes, :axes] for track in self._tracks])[:, None] + errors
        inverses = np.linalg.inv(spreads)
        squares = np.einsum("tci,tcij,tcj->tc", misses, inverses, misses)
        # Student's distribution, since the errors have long tails.
        densities = (1 + squares / 6) ** (-3 - axes / 2) / np.sqrt(np.linalg.det(2 * np.pi * spreads))
        ratios = dynamics.clutter_m2 * densities * (confidence / (1 - confidence)) ** dynamics.doubt
        before = np.array([track.activity for track in self._tracks])
        unheard = 1 - before + before * dynamics.missed
        odds = (before / unheard)[:, None] * ratios
        pairs = dict(zip(*linear_sum_assignment(np.log1p(odds), maximize=True), strict=True))
        for row, track in enumerate(self._tracks):
            belief = 0.0
            if (column := pairs.get(row)) is not None:
                belief = odds[row, column] / (1 + odds[row, column])
                taken[column] = belief > 0.3
                gain = track.covariance[:, :axes] @ inverses[row, column] * 8 / max(8, 6 + squares[row, column])
                step = gain @ misses[row, column]
                track.state = track.state + belief * step
                track.covariance += belief * ((1 - belief) * np.outer(step, step) - gain @ track.covariance[:axes])
            track.activity = belief + (1 - belief) * before[row] * dynamics.missed / unheard[row]
            track.heard_s += belief * self.hop_s
            track.silent_s = (1 - belief) * (track.silent_s + self.hop_s)
        return taken

    def _retire(self) -> None:
        """Forgets tracks that were silent for long, and young ones that stand on an older, sounding one."""
        kept: list[Track] = []
        for track in sorted(self._tracks, key=lambda track: -track.heard_s):
            patience_s = min(self.dynamics.forget_s, 0.3 + self.dynamics.patience * track.heard_s)
            gaps = (
                self._offsets(track.state[: self._axes], old.state[: self._axes]) for old in kept if old.activity > 0.5
            )
            doubles = track.heard_s < 2 * self.dynamics.settled_s and any(
                np.linalg.norm(gap) < self.dynamics.merge_m for gap in gaps
            )
            if track.silent_s < patience_s and not doubles:
                kept.append(track)
        self._tracks = kept

    def _inherited(self, new: Track) -> int | None:
        """The identity of the silent talker who could most easily have walked here, whose old track then ends."""

        def effort(old: Track) -> float:
            gap = np.linalg.norm(self._offsets(new.state[: self._axes], old.state[: self._axes]))
            return float(gap / (self.dynamics.return_m + self.dynamics.return_m_per_s * old.silent_s))

        silent = [track for track in self._tracks if track.identity and not self._has_rows(track)]
        old = min(silent, key=effort, default=None)
        if not old or effort(old) > 1:
            return None
        self._tracks.remove(old)
        new.heard_s += old.heard_s
        return old.identity

    def _variance(self, track: Track) -> float:
        return float(np.trace(track.covariance[: self._axes, : self._axes]))

    def _has_rows(self, track: Track) -> bool:
        return track.activity > self.dynamics.reported * (1 + self._variance(track) / self.dynamics.vague_m2)

    def _offsets(self, places: Floats, origins: Floats) -> Floats:
        return places - origins if self.layout.area else wrap(places - origins, 360 / self._unit)

    def _report(self, track: Track) -> tuple[Floats, float, float, int]:
        track.identity = track.identity or self._inherited(track) or next(self._identities)
        place, area = track.state[: self._axes] * self._unit, self.layout.area
        uncertainty = self._unit * self._variance(track) ** 0.5
        return np.clip(place, area.low, area.high) if area else place % 360, track.activity, uncertainty, track.identity
