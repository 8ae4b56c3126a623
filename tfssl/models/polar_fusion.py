"""Polar maps from any number of arrays to one heatmap."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.explicit_transform import PolarTransform
from tfssl.layers.pointwise import Pointwise

_RINGS = 5
_CHANNELS = 8


@keras.saving.register_keras_serializable("tfssl")
class PolarFusion(Composite):
    """The explicit transform, then pooling over arrays and a decoder of single cells, so any grid will do."""

    fixed_poses = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rings = Pointwise(_RINGS * _CHANNELS)
        self.transform = PolarTransform(cell_m=0.4)
        self.hidden = Pointwise(16)
        self.array_count = Pointwise(16, use_bias=False)
        self.logit = Pointwise(1, bias_initializer=keras.initializers.Constant(-4))

    def call(self, encoded: dict[str, tf.Tensor], poses: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        """Logits [layout, window, y, x] at cells [layout, y, x, 2]."""
        # Nothing is negative, so a dead array's zeros leave both the sum and the maximum alone.
        rings = _softplus(self.rings(encoded["polar"])) * encoded["live"][..., None, None]
        rings = tf.reshape(rings, (*keras.ops.shape(rings)[:-1], _RINGS, _CHANNELS))
        seen = self.transform(tf.transpose(rings, (0, 1, 2, 4, 3, 5)), poses, cells)
        share = 1 / tf.maximum(tf.reduce_sum(encoded["live"], axis=1), 1)[:, None, None, :, None]
        pooled = tf.concat([tf.reduce_sum(seen, axis=1) * share, tf.reduce_max(seen, axis=1)], axis=-1)
        logits = self.logit(tf.nn.relu(self.hidden(pooled) + self.array_count(share)))
        return tf.transpose(logits[..., 0], (0, 3, 1, 2))


def _softplus(values: tf.Tensor) -> tf.Tensor:
    """Twice as quick as TensorFlow's own, which is not vectorised."""
    return tf.maximum(values, tf.math.log(tf.exp(tf.minimum(values, 20)) + 1))
