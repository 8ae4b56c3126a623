"""Steering: how well the phase differences between microphones fit a plane wave from each direction.

This is where geometry enters the steered encoder. It has no weights, so what is learned around it carries over to any
array.
"""

import keras
import numpy as np
import tensorflow as tf

from tfssl.conventions import SPEED_OF_SOUND, Floats
from tfssl.geometry.array import unit_vectors

AZIMUTHS = np.radians(np.arange(0, 360, 5)).astype(np.float32)
# A flat array cannot tell up from down, so unequal steps give it three elevations in place of two.
ELEVATIONS = np.radians([0, -22, 38]).astype(np.float32)

_MOST_PAIRS = 120
_FINE_STEPS = 8
_DIRECTIONS = unit_vectors(AZIMUTHS, ELEVATIONS).T


def wrap(angles: tf.Tensor) -> tf.Tensor:
    """Angles as their equals from -pi to pi."""
    return angles - 2 * np.pi * tf.round(angles / (2 * np.pi))


def turned(values: tf.Tensor, yaws: tf.Tensor) -> tf.Tensor:
    """Values [layout, window, azimuth] in the frames of arrays with yaws [layout, 1, 1], in the room frame."""
    return tf.matmul(values, tf.nn.relu(1 - tf.abs(wrap(AZIMUTHS - AZIMUTHS[:, None] - yaws)) / AZIMUTHS[1]))


def pairs(values: tf.Tensor, axis: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The first and the second members of every pair along the microphone axis; of an even spread, past 16 of them."""
    mics = keras.ops.shape(values)[axis]
    total = mics * (mics - 1) // 2
    pair = tf.range(tf.minimum(total, _MOST_PAIRS)) * total // tf.minimum(total, _MOST_PAIRS)
    first = pair % mics
    return tf.gather(values, first, axis=axis), tf.gather(values, (first + pair // mics + 1) % mics, axis=axis)


def steering_table(baselines: tf.Tensor, hertz: Floats) -> tf.Tensor:
    """The cross-spectra of plane waves across pairs' baselines [array, pair, 3], for evenly spaced frequencies.

    Returns:
        [array, bin, 2 x pair, elevation x azimuth], real parts ahead of imaginary ones.
    """
    turns = 2 * np.pi / SPEED_OF_SOUND * tf.matmul(baselines, _DIRECTIONS)[:, None, None, None]
    # Each frequency is a coarse step plus a fine one, and adding angles is far cheaper than taking cosines.
    steps = hertz.reshape(-1, _FINE_STEPS)[..., None, None, None]
    coarse = turns * steps[:, :1]
    fine = turns * (steps[:1] - hertz[0]) - np.array([0, np.pi / 2], np.float32)[:, None, None]
    table = tf.cos(coarse) * tf.cos(fine) - tf.sin(coarse) * tf.sin(fine)
    return tf.reshape(table, (keras.ops.shape(baselines)[0], len(hertz), -1, _DIRECTIONS.shape[1]))


def steering_tables(mics: tf.Tensor, hertz: Floats) -> tf.Tensor:
    """The `steering_table` of arrays [array, mic, 3], as [elevation, array, bin, 2 x pair, azimuth]."""
    return tf.stack(tf.split(steering_table(tf.subtract(*pairs(mics, 1)), hertz), len(ELEVATIONS), axis=-1))


def spreads(mics: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """How wide arrays [..., mic, 3] with masks [..., mic] look from each azimuth [..., azimuth], and how tall [...].

    Both are root mean squares about the centre, in metres. Width is what resolves a bearing.
    """
    shares = mask[..., None] / tf.maximum(tf.reduce_sum(mask, axis=-1), 1)[..., None, None]
    across = mics[..., 1:2] * np.cos(AZIMUTHS) - mics[..., 0:1] * np.sin(AZIMUTHS)
    width = tf.sqrt(tf.reduce_sum(shares * across**2, axis=-2) + 1e-5)
    return width, tf.sqrt(tf.reduce_sum(shares * mics[..., 2:] ** 2, axis=(-2, -1)) + 1e-5)
