"""Dense layers that share no weights across frequency, where the same phase means another direction."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


class BandDense(keras.layers.Layer):
    """A dense layer for each band of [band, item, feature]."""

    def __init__(self, units: int, activation: Callable[[tf.Tensor], tf.Tensor], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.activation = units, activation

    def build(self, shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.RandomNormal(stddev=(2 / shape[-1]) ** 0.5)
        self.kernel = self.add_weight((shape[0], shape[-1], self.units), initializer, name="kernel")
        self.bias = self.add_weight((shape[0], 1, self.units), "zeros", name="bias")

    def call(self, bands: tf.Tensor) -> tf.Tensor:
        return self.activation(tf.matmul(bands, self.kernel) + self.bias)
