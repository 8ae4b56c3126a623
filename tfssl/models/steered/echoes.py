"""Two ways to take echoes out of an array's STFT, neither of which has weights.

What the frame before predicts is subtracted, as in weighted prediction error (Nakatani et al., 2010). What remains is
steered through the inverse of a diffuse field's coherence, which narrows a small array's beam.
"""

import keras
import numpy as np
import tensorflow as tf

from tfssl.conventions import SPEED_OF_SOUND, Floats
from tfssl.layers.steering import DIRECTIONS, ELEVATIONS, pairs
from tfssl.models.steered.bins import outer_entries

# Sensor noise and mismatch as a share of the diffuse field, which bounds how much the inverse amplifies them.
_LOADING = 0.05
# A window has only 20 frames, so each prediction is shrunk as if by this many frames more that predict nothing.
_RIDGE_FRAMES = 3.0
_QUIET_SHARE = 0.05


def describe_whitening(mics: tf.Tensor, mask: tf.Tensor, hertz: Floats) -> dict[str, tf.Tensor]:
    """What both ways need of arrays [array, mic, 3] with masks [array, mic]. Entries are those of `outer_entries`.

    Returns:
        patterns: [array, 3, mic], weights that make an omnidirectional microphone and two figures of eight.
        white_steering: [elevation, array, band, entry, azimuth], from a covariance to its whitened steered power.
        white_total: [array, entry, band], from a covariance to its whole whitened power.
    """
    wavenumbers = (2 * np.pi / SPEED_OF_SOUND * hertz)[:, None, None]
    gaps = tf.sqrt(tf.reduce_sum(tf.square(mics[:, :, None] - mics[:, None]), axis=-1) + 1e-12)[:, None] * wavenumbers
    both = (mask[:, :, None] * mask[:, None])[:, None]
    identity = tf.eye(keras.ops.shape(mics)[1]) + 0 * gaps
    root = tf.linalg.cholesky(both * tf.sin(gaps) / gaps + _LOADING * identity)
    inverse = both * tf.linalg.cholesky_solve(root, identity)

    turns = tf.matmul(mics, DIRECTIONS)[:, None] * wavenumbers
    cos, sin = tf.cos(turns), tf.sin(turns)
    real, imag = tf.matmul(inverse, cos), tf.matmul(inverse, sin)
    scale = tf.math.rsqrt(tf.reduce_sum(cos * real + sin * imag, axis=2, keepdims=True) + 1e-9)
    along, across, own = outer_entries(real * scale, imag * scale)
    # Each pair also stands for its mirror entry.
    steering = tf.concat([2 * along, 2 * across, own], axis=2)
    first, second = pairs(identity, 2)
    between = 2 * tf.reduce_sum(tf.matmul(first, inverse) * second, axis=-1)
    total = tf.concat([between, 0 * between, tf.linalg.diag_part(inverse)], axis=2)

    plan = tf.transpose(mics[..., :2], (0, 2, 1)) * mask[:, None]
    omni = mask[:, None] * tf.math.rsqrt(tf.reduce_sum(mask, axis=1) + 1e-9)[:, None, None]
    eights = plan * tf.math.rsqrt(tf.reduce_sum(tf.square(plan), axis=(1, 2), keepdims=True) / 2 + 1e-9)
    return {
        "patterns": tf.concat([omni, eights], axis=1),
        "white_steering": tf.stack(tf.split(steering, len(ELEVATIONS), axis=-1)),
        "white_total": tf.transpose(total, (0, 2, 1)),
    }


def unpredicted(real: tf.Tensor, imag: tf.Tensor, power: tf.Tensor, patterns: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """What three virtual microphones in the frame before do not predict of an STFT, relative to each bin's level.

    Args:
        real, imag: [array, window, mic, frame, bin].
        power: Their mean power over the microphones, [array, window, frame, bin].
        patterns: [array, 3, mic].
    """
    arrays, windows, mics, frames, bins = keras.ops.shape(real)
    scale = tf.math.rsqrt(power + _QUIET_SHARE * tf.reduce_mean(power, axis=2, keepdims=True))[:, :, None]

    def with_predictors(part: tf.Tensor) -> tf.Tensor:
        heard = tf.matmul(patterns[:, None], tf.reshape(part, (arrays, windows, mics, frames * bins)))
        before = tf.pad(heard[..., :-bins], [(0, 0), (0, 0), (0, 0), (bins, 0)])
        return tf.concat([tf.reshape(before, (arrays, windows, 3, frames, bins)), part], axis=2) * scale

    # Gram-Schmidt solves the least squares in operations that LiteRT has, and in all bins at once.
    real, imag = with_predictors(real), with_predictors(imag)
    for _ in range(3):
        (lead_real, real), (lead_imag, imag) = (tf.split(part, [1, -1], axis=2) for part in (real, imag))
        share = 1 / (_over_frames(tf.square(lead_real) + tf.square(lead_imag)) + _RIDGE_FRAMES)
        along = share * _over_frames(real * lead_real + imag * lead_imag)
        across = share * _over_frames(imag * lead_real - real * lead_imag)
        real, imag = real - along * lead_real + across * lead_imag, imag - along * lead_imag - across * lead_real
    return real, imag


def _over_frames(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=3, keepdims=True)
