"""How well tracks keep their identities."""

from collections.abc import Sequence

import numpy as np

from tfssl.conventions import Floats
from tfssl.scoring.metrics import pair
from tfssl.scoring.peaks import distances


def identity_switches(
    found: Sequence[Floats], identities: Sequence[Sequence[int]], places: Floats, talking: np.ndarray, radius: float
) -> int:
    """How often a talker is matched by another track than the last time, pauses included (as in CLEAR MOT).

    Args:
        found, identities: Each window's places [track, 2 or 1], and their tracks.
        places, talking: The truth, [window, talker, 2 or 1] and [window, talker].
    """
    last: dict[int, int] = {}
    switches = 0
    for ours, names, theirs, talks in zip(found, identities, places, talking, strict=True):
        # A match that still holds is kept, even where another track has come nearer.
        gaps = distances(ours[:, None], theirs)
        held = {t: names.index(last[t]) for t in np.flatnonzero(talks).tolist() if last.get(t) in names}
        held = {talker: row for talker, row in held.items() if gaps[row, talker] <= radius}
        rows = np.setdiff1d(np.arange(len(ours)), list(held.values()))
        talkers = np.setdiff1d(np.flatnonzero(talks), list(held))
        for row, column in zip(*pair(gaps[rows][:, talkers], radius), strict=True):
            switches += last.get(talkers[column], names[rows[row]]) != names[rows[row]]
            last[talkers[column]] = names[rows[row]]
    return switches
