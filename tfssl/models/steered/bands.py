"""Bands of neighbouring STFT bins. A small array cannot tell their frequencies apart, so they are steered as one."""

import math

import keras
import numpy as np
import tensorflow as tf

from tfssl.conventions import Floats

_BINS_AT_ONCE = 16


class Bands:
    """Groups of `size` of the bins at `bin_hertz`.

    Attributes:
        hertz: Each band's centre.
        independent_step: How many bands apart two must be for the STFT's taper to leak nothing between them.
    """

    def __init__(self, bin_hertz: Floats, size: int) -> None:
        self.hertz = bin_hertz.reshape(-1, size).mean(axis=1)
        self.independent_step = math.ceil(2 / size)
        self._bin_count = len(bin_hertz)
        self._members = np.eye(_BINS_AT_ONCE // size, dtype=np.float32).repeat(size, axis=0)

    def pool(self, values: tf.Tensor) -> tf.Tensor:
        """The sums [..., band] of values [..., bin]."""
        return _times(values, self._members, len(self.hertz))

    def spread(self, values: tf.Tensor) -> tf.Tensor:
        """Each band's value [..., band] at its bins [..., bin]."""
        return _times(values, self._members.T, self._bin_count)


def _times(values: tf.Tensor, matrix: Floats, count: int) -> tf.Tensor:
    """Each few of the last axis times a matrix, which is far quicker than a sum or a repeat along so short an axis."""
    product = tf.matmul(tf.reshape(values, (-1, len(matrix))), matrix)
    return tf.reshape(product, (*keras.ops.shape(values)[:-1], count))
