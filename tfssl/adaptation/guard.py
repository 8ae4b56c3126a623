"""Whether a change helps, judged without labels."""

import numpy as np

from tfssl.conventions import Floats

CLEAR = 2.5
"""The evidence from which a gain counts as more than chance."""
LEAST_GAIN = 0.01
"""The least share of focus that a correction must add. A room's echoes alone give sound microphones less."""
_WINDOWS_A_SCENE = 3


def scene_weights(scenes: np.ndarray) -> Floats:
    """Weights [window] under which no scene counts for more than a few windows, however long a fan or talker stays."""
    _, scene, counts = np.unique(scenes, axis=0, return_inverse=True, return_counts=True)
    return np.minimum(1, _WINDOWS_A_SCENE / counts)[scene.ravel()]


def evidence(gains: Floats, scenes: np.ndarray) -> float:
    """How many standard errors the gains [window] lie above zero, where `scenes` [window, ...] name their places.

    Windows from one place share their echoes, so they count as one witness. One unmoving source can never give more
    than 1, however long it sounds.
    """
    witnesses = np.bincount(np.unique(scenes, axis=0, return_inverse=True)[1].ravel(), gains * scene_weights(scenes))
    return float(witnesses.sum() / (np.linalg.norm(witnesses) + 1e-12))
