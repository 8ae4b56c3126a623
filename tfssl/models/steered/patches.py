"""Patches of the spectrogram: a run of frames in one band, pooled and steered as one."""

import keras
import tensorflow as tf

from tfssl.models.steered.bands import Bands

RUNS = 4
"""A window's frames are pooled in this many runs."""


def patch_shares(logits: tf.Tensor, bands: Bands) -> tf.Tensor:
    """The softmax over each patch of logits [array, window, run, frame in the run, bin]."""
    weights = tf.exp(tf.clip_by_value(logits, -20, 20))
    return weights / bands.spread(bands.pool(tf.reduce_sum(weights, axis=3, keepdims=True)))


def steered(entries: tf.Tensor, tables: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Steers entries [array, window, entry, run, band] by tables [elevation, array, band, entry, azimuth].

    Returns:
        Matches [array, window, run, band, azimuth], each at its best elevation; and those of each elevation
        [array, band, window x run, azimuth].
    """
    arrays, windows, _, _, bands = keras.ops.shape(entries)
    items = tf.reshape(tf.transpose(entries, (0, 4, 1, 3, 2)), (arrays, bands, windows * RUNS, -1))
    level, below, above = by_elevation = [tf.matmul(items, table) for table in tf.unstack(tables)]
    matches = tf.transpose(tf.maximum(level, tf.maximum(below, above)), (0, 2, 1, 3))
    return tf.reshape(matches, (arrays, windows, RUNS, bands, tables.shape[-1])), by_elevation
