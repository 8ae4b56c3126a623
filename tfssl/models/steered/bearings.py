"""What one array makes of its sources alone: the directions model, and the evidence for positions."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfssl.layers.circular import rolled
from tfssl.layers.composite import Composite
from tfssl.layers.explicit_transform import to_polar
from tfssl.layers.pointwise import Pointwise
from tfssl.layers.steering import AZIMUTHS, wrap

RIGHT_WITHIN = np.radians(10)
"""A direction's confidence is the chance that a source lies this near."""

_STEP = AZIMUTHS[1]
_VOTE_WEIGHT = 5.0


@keras.saving.register_keras_serializable("tfssl")
class BearingHead(Composite):
    """Polar features [..., azimuth, width] to readings [..., azimuth, 4].

    The four are the logit of a heatmap over azimuth, the angle to the nearest source, the log of that angle's error
    scale, and the logit of a peak's confidence.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = Pointwise(32, "relu")
        self.out = Pointwise(4, kernel_initializer="zeros")

    def call(self, polar: tf.Tensor) -> tf.Tensor:
        heat, offset, scale, confidence = tf.unstack(self.out(self.hidden(polar)), axis=-1)
        log_scale = tf.math.log(_STEP * (tf.exp(tf.minimum(scale, 3)) + 0.02))
        return tf.stack([heat - 2, offset * _STEP, log_scale, confidence], axis=-1)


def peak_mask(readings: tf.Tensor) -> tf.Tensor:
    """1 at each azimuth [..., azimuth] whose heat is the highest within 15 degrees."""
    heat = readings[..., :1]
    before = tf.maximum(tf.maximum(rolled(heat, 1), rolled(heat, 2)), rolled(heat, 3))
    return tf.cast((heat > before) & (heat >= rolled(before, -4)), tf.float32)[..., 0]


def bearing_losses(outputs: dict[str, tf.Tensor], batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Losses [layout, array, window] of each array's readings, and of its patches' votes."""
    readings = outputs["bearings"]
    _, bearings = to_polar(batch["sources"][:, None], batch["poses"][:, :, None, None])
    # A line of microphones hears each source's mirror image just as well, so that counts as right too.
    x, y = batch["mics"][..., 0], batch["mics"][..., 1]
    xx, yy, xy = (tf.reduce_sum(a * b, axis=-1)[..., None, None] for a, b in ((x, x), (y, y), (x, y)))
    is_line = xx * yy - xy**2 < 1e-3 * (xx + yy) ** 2
    bearings = tf.concat([bearings, tf.where(is_line, tf.atan2(2 * xy, xx - yy) - bearings, bearings)], axis=-1)
    present = tf.tile(batch["source_mask"], (1, 1, 2))[:, None, :, None] > 0

    offsets = tf.where(present, wrap(bearings[..., None, :] - AZIMUTHS[:, None]), 10.0)
    gap = tf.reduce_min(tf.abs(offsets), axis=-1)
    target = tf.reduce_max(tf.where(tf.abs(offsets) <= gap[..., None], offsets, -10.0), axis=-1)
    heat, offset, log_scale, confidence = tf.unstack(readings, axis=-1)
    error = offset - target
    near = tf.exp(-0.5 * (gap / _STEP) ** 2)
    right = tf.cast(tf.abs(error) < RIGHT_WITHIN, tf.float32)
    # The Cauchy likelihood lets a source that this array cannot hear cost little.
    misfit = log_scale - np.log(_STEP) + tf.math.log1p(error**2 * tf.exp(-2 * log_scale))
    losses = {
        "bearing_heat": 0.5 * tf.nn.sigmoid_cross_entropy_with_logits(near, heat),
        "bearing_offset": 0.2 * misfit * (near + 0.1 * tf.cast(gap < 4 * _STEP, tf.float32)),
        "bearing_confidence": 0.5 * peak_mask(readings) * tf.nn.sigmoid_cross_entropy_with_logits(right, confidence),
    }
    losses["votes"] = _vote_losses(outputs["votes"], outputs["soundness"], gap)
    return {name: tf.reduce_sum(loss, axis=-1) for name, loss in losses.items()}


def _vote_losses(votes: tf.Tensor, soundness: tf.Tensor, gap: tf.Tensor) -> tf.Tensor:
    """The likelihood [..., patch] of the true bearings, if each vote is either sound or says nothing.

    This teaches every patch directly, which is much quicker than through the tallies alone.
    """
    truth = tf.exp(-((gap / _STEP) ** 2))
    truth /= tf.reduce_mean(truth, axis=-1, keepdims=True) + 1e-9
    hit, sound = tf.matmul(votes, truth[..., None])[..., 0], tf.sigmoid(soundness)
    return -_VOTE_WEIGHT * tf.math.log(sound * hit + (1 - sound)) / votes.shape[-2]
