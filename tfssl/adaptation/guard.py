"""Whether a change helps, judged without labels."""

import numpy as np

from tfssl.conventions import Floats

CLEAR = 2.5
"""The evidence from which a gain counts as more than chance."""
LEAST_GAIN = 0.01
"""The least share of focus that a correction must add. A room's echoes alone give sound microphones less."""


def evidence(gains: Floats, places: np.ndarray) -> float:
    """How many standard errors the gains [window] lie above zero, where `places` [window, ...] name their scenes.

    Windows from one place share their echoes, so they count as one witness. One unmoving source can never give more
    than 1, however long it sounds.
    """
    _, scene, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    witnesses = np.bincount(scene.ravel(), gains) / np.sqrt(counts)
    return float(witnesses.sum() / (np.linalg.norm(witnesses) + 1e-12))
