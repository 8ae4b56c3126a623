"""Microphones that hear nothing, or only their own noise."""

import numpy as np

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout

DEAD_BELOW = 1e-3
"""A microphone this far below the others of its array, in power, is dead."""

_UNLIKE = 0.1
_ALIKE = 0.6


def deaf_mics(windows: Floats, layout: Layout) -> np.ndarray:
    """Which microphones [window, mic] are dead, or unlike all others of an array whose others are alike."""
    deaf, sounding = np.zeros(windows.shape[:2], bool), np.any(windows[..., ::16], axis=(1, 2), keepdims=True)[:, 0]
    for mics in layout.mic_slices:
        # Every fourth sample is enough for a correlation.
        sound = np.ascontiguousarray(windows[:, mics, ::4], np.float32)
        sound = sound - sound.mean(axis=-1, keepdims=True)
        products = (sound @ sound.swapaxes(1, 2)).astype(float)
        powers = np.einsum("wmm->wm", products)
        zero = (powers == 0) & sounding
        dead = zero | (powers < DEAD_BELOW * np.sort(powers)[:, powers.shape[1] // 2, None])
        scales = (powers + 1e-100) ** -0.5
        likeness = (np.abs(products) * scales[..., None] * scales[:, None] - 2 * np.eye(powers.shape[1])).max(axis=-1)
        odd = likeness < _UNLIKE
        others_alike = (odd | (likeness > _ALIKE)).all(axis=1) & (odd.mean(axis=1) < 0.5)
        deaf[:, mics] = dead | (odd & others_alike[:, None])
    return deaf


def mic_names(layout: Layout) -> list[str]:
    return [
        f"microphone {index} (counting from 0) of array '{array.name}'"
        for array in layout.arrays
        for index in range(len(array.mics))
    ]
