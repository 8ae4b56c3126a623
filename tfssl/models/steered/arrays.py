"""What the steered encoder knows of an array before it hears anything."""

import keras
import numpy as np
import tensorflow as tf

from tfssl.conventions import SPEED_OF_SOUND, Floats
from tfssl.layers.steering import spreads, steering_tables


def describe_arrays(batch: dict[str, tf.Tensor], hertz: Floats) -> dict[str, tf.Tensor]:
    """What follows from a batch's geometry alone, for bands at `hertz`. The arrays of all layouts share one axis.

    Returns:
        steering: As `steering_tables` gives them.
        widths: [array, azimuth], how wide the array looks from there, over its radius.
        sizes: [array, band], its radius in radians of the wave, which sets how sharp and how ambiguous a vote can be.
        traits: [array, 6], of its shape and its height.
        band_traits: [array, band, 6], of the band and the array's shape.
    """
    mic_count = keras.ops.shape(batch["mics"])[2]
    mics, mic_mask = tf.reshape(batch["mics"], (-1, mic_count, 3)), tf.reshape(batch["mic_mask"], (-1, mic_count))
    widths, tallness = spreads(mics, mic_mask)
    radius = tf.sqrt(2 * tf.reduce_mean(widths**2, axis=1))
    sizes = radius[:, None] * (2 * np.pi / SPEED_OF_SOUND * hertz)
    heights = tf.reshape(batch["heights"], (-1,))
    has_height = tf.cast(tf.not_equal(heights, 0), tf.float32)
    shape = [
        tf.math.log(radius / 0.05),
        tf.reduce_min(widths, axis=1) / radius,
        tallness / radius,
        4 / tf.maximum(tf.reduce_sum(mic_mask, axis=1), 2) - 1,
    ]
    by_band = [np.log(hertz / 2000), tf.math.log(sizes), *(each[:, None] for each in shape)]
    return {
        "steering": steering_tables(mics, hertz),
        "widths": widths / radius[:, None],
        "sizes": sizes,
        "traits": tf.stack([*shape, has_height, has_height * (tf.clip_by_value(heights, 0, 2.5) - 1.2)], axis=-1),
        "band_traits": tf.stack([each + tf.zeros_like(sizes) for each in by_band], axis=-1),
    }
