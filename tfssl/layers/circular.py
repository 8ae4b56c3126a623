"""Convolutions around the circle of azimuths."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Pointwise


@keras.saving.register_keras_serializable("tfssl")
class CircularBlock(Composite):
    """A residual convolution over [..., azimuth, width] that also sees the strongest response around the circle."""

    def __init__(self, width: int, dilation: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dilation = dilation
        self.local = Pointwise(width)
        self.whole = Pointwise(width, use_bias=False, kernel_initializer="zeros")
        self.out = Pointwise(width, kernel_initializer="zeros")

    def call(self, polar: tf.Tensor) -> tf.Tensor:
        *leading, azimuths, width = keras.ops.shape(polar)
        neighbours = (np.arange(azimuths)[:, None] + self.dilation * np.array([-1, 0, 1])) % azimuths
        # LiteRT's converter misaligns 64-bit constants, and its runtime then warns of each.
        near = tf.gather(polar, neighbours.ravel().astype(np.int32), axis=-2)
        near = tf.reshape(near, (*leading, azimuths, 3 * width))
        return polar + self.out(tf.nn.relu(self.local(near) + self.whole(tf.reduce_max(polar, -2, keepdims=True))))


def rolled(polar: tf.Tensor, steps: int) -> tf.Tensor:
    """Values [..., azimuth, channel] moved `steps` counter-clockwise."""
    cut = -steps % polar.shape[-2]
    return tf.concat([polar[..., cut:, :], polar[..., :cut, :]], axis=-2)
