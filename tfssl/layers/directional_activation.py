"""Takeda's directional activation functions (eq. 2 and 3)."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.input_transform import as_real_matrix


@keras.saving.register_keras_serializable("tfssl")
class DirectionalActivation(keras.layers.Layer):
    """1 - |a^H x| / |x| for each of a bin's learned vectors a: [bin, item, 2 x mic] to [bin, item, activator].

    Complex weights are pairs of real ones, since Keras' optimizers get complex ones wrong.
    """

    def __init__(self, activators: int = 256, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activators = activators

    def build(self, shape: tuple[int, ...]) -> None:
        bins, _, parts = shape
        self.real, self.imag = (
            self.add_weight((bins, self.activators, parts // 2), keras.initializers.RandomNormal(0, parts**-0.5))
            for _ in range(2)
        )

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        vectors *= tf.math.rsqrt(tf.reduce_sum(vectors**2, axis=-1, keepdims=True) + 1e-12)
        real, imag = (tf.matmul(vectors, part) for part in tf.split(as_real_matrix(self.real, -self.imag), 2, axis=-1))
        return 1 - tf.sqrt(real**2 + imag**2 + 1e-12)
