"""Ganin and Lempitsky's gradient reversal layer."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tfssl")
class GradientReversal(keras.layers.Layer):
    """The identity going forward; going back, it multiplies the gradient by -`weight`."""

    def __init__(self, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight = weight
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        value = tf.stop_gradient(inputs)
        return value - self.weight * (inputs - value)
