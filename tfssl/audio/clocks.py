"""Several devices' samples on one time line, though each has its own clock."""

import logging
from collections.abc import Sequence

import numpy as np

from tfssl.conventions import SAMPLE_RATE, Floats

STALL_S = 0.5
_REVIEW_SAMPLES = SAMPLE_RATE
_SLACK_SAMPLES = SAMPLE_RATE // 100
_log = logging.getLogger(__name__)


class CommonClock:
    """Runs at the pace of the slowest device that is still heard.

    A faster one, or one that started sooner, keeps a backlog, which is dropped once it has lasted for a second. So no
    device ever leads by much more than 10 ms. A stalled one gives zeros, which models treat as a dead array.
    """

    def __init__(self, names: Sequence[str], mics: Sequence[np.ndarray], now_s: float) -> None:
        """`mics` gives each device's places among the layout's microphones."""
        self._names, self._mics = names, mics
        self._waiting = [np.empty((0, len(each)), np.float32) for each in mics]
        self._heard_s, self._stalled = np.full(len(mics), now_s + 2 * STALL_S), np.zeros(len(mics), bool)
        self._least_backlog, self._reviewed = np.full(len(mics), np.inf), 0

    def add(self, device: int, block: Floats, now_s: float) -> None:
        """Takes a device's next samples [sample, mic] at the working rate."""
        self._waiting[device] = np.concatenate([self._waiting[device], block])
        self._heard_s[device] = now_s

    def quiet_s(self, now_s: float) -> float:
        """For how long no device has been heard."""
        return now_s - self._heard_s.max()

    def take(self, now_s: float) -> Floats:
        """The samples [sample, mic] that every working device has delivered."""
        stalled = now_s - self._heard_s > STALL_S
        for device in np.flatnonzero(stalled != self._stalled).tolist():
            news = "has stalled or been unplugged; the others go on" if stalled[device] else "is heard again"
            _log.warning("The device '%s' %s.", self._names[device], news)
        self._stalled, counts = stalled, np.array([len(each) for each in self._waiting])
        count = 0 if stalled.all() else counts[~stalled].min()
        block = np.zeros((count, sum(map(len, self._mics))), np.float32)
        for waiting, mics in zip(self._waiting, self._mics, strict=True):
            block[: len(waiting), mics] = waiting[:count]

        self._least_backlog, self._reviewed = np.minimum(self._least_backlog, counts - count), self._reviewed + count
        dropped = np.zeros(len(counts), int)
        if self._reviewed >= _REVIEW_SAMPLES:
            dropped = np.where(self._least_backlog > _SLACK_SAMPLES, self._least_backlog, 0).astype(int)
            self._least_backlog, self._reviewed = np.full(len(counts), np.inf), 0
        self._waiting = [waiting[count + drop :] for waiting, drop in zip(self._waiting, dropped, strict=True)]
        return block
