"""Le Moing's two discriminators (section 4.2). Each gives a logit [layout, window] that a window is synthetic."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Pointwise


def _dense_stack(width: int, depth: int) -> keras.Sequential:
    return keras.Sequential([*(Pointwise(width, "relu") for _ in range(depth - 1)), Pointwise(1)])


class IntermediateDiscriminator(Composite):
    """Dense layers on the encoders' features. It judges arrays together by their mean, so it takes any number."""

    def __init__(self, width: int, depth: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.each = Pointwise(width, "relu")
        self.together = _dense_stack(width, depth - 1)

    @staticmethod
    def view(outputs: dict[str, tf.Tensor]) -> tf.Tensor:
        """The part of a model's outputs that this discriminator sees."""
        return outputs["features"]

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.together(tf.reduce_mean(self.each(features), axis=1))[..., 0]


class OutputDiscriminator(Composite):
    """Strided convolutions on the heatmap, then three dense layers. It pools over the map, so it takes any size."""

    def __init__(self, width: int, depth: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        filters = [max(1, width >> (depth - 1 - layer)) for layer in range(depth)]
        self.convolutions = keras.Sequential(
            [keras.layers.Conv2D(count, 4, 2, "same", activation="relu") for count in filters]
        )
        self.dense = _dense_stack(width, 3)

    @staticmethod
    def view(outputs: dict[str, tf.Tensor]) -> tf.Tensor:
        """The part of a model's outputs that this discriminator sees."""
        return tf.sigmoid(outputs["logits"])

    def call(self, heatmaps: tf.Tensor) -> tf.Tensor:
        layouts, windows, rows, columns = keras.ops.shape(heatmaps)
        found = self.convolutions(tf.reshape(heatmaps, (-1, rows, columns, 1)))
        return tf.reshape(self.dense(tf.reduce_mean(found, axis=(1, 2))), (layouts, windows))
