"""Taking out the echoes that the frame before predicts, as in weighted prediction error (Nakatani et al., 2010).

The prediction is fitted to each window, so it does not rest on well-matched microphones.
"""

import keras
import tensorflow as tf

_PATTERNS = 3
# A window has only 20 frames, so each prediction is shrunk as if by this many frames more that predict nothing.
_RIDGE_FRAMES = 3.0


def virtual_mics(mics: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Weights [array, 3, mic] that make an omnidirectional microphone and two figures of eight of [array, mic, 3]."""
    omni = mask[:, None] * tf.math.rsqrt(tf.reduce_sum(mask, axis=1) + 1e-9)[:, None, None]
    plan = tf.transpose(mics[..., :2], (0, 2, 1)) * mask[:, None]
    eights = plan * tf.math.rsqrt(tf.reduce_sum(tf.square(plan), axis=(1, 2), keepdims=True) / 2 + 1e-9)
    return tf.concat([omni, eights], axis=1)


def unpredicted(real: tf.Tensor, imag: tf.Tensor, scale: tf.Tensor, patterns: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The least remainder of an STFT, times `scale`, that the virtual microphones in the frame before can leave.

    Args:
        real, imag: [array, window, mic, frame, bin].
        scale: [array, window, 1, frame, bin], which says how much each bin counts.
        patterns: As `virtual_mics` gives them.
    """
    arrays, windows, mics, frames, bins = keras.ops.shape(real)

    def with_predictors(part: tf.Tensor) -> tf.Tensor:
        heard = tf.matmul(patterns[:, None], tf.reshape(part, (arrays, windows, mics, frames * bins)))
        before = tf.pad(heard[..., :-bins], [(0, 0), (0, 0), (0, 0), (bins, 0)])
        return tf.concat([tf.reshape(before, (arrays, windows, _PATTERNS, frames, bins)), part], axis=2) * scale

    # Gram-Schmidt solves the least squares in operations that LiteRT has, and in all bins at once.
    real, imag = with_predictors(real), with_predictors(imag)
    for _ in range(_PATTERNS):
        (lead_real, real), (lead_imag, imag) = (tf.split(part, [1, -1], axis=2) for part in (real, imag))
        share = 1 / (_over_frames(tf.square(lead_real) + tf.square(lead_imag)) + _RIDGE_FRAMES)
        along = share * _over_frames(real * lead_real + imag * lead_imag)
        across = share * _over_frames(imag * lead_real - real * lead_imag)
        real, imag = real - along * lead_real + across * lead_imag, imag - along * lead_imag - across * lead_real
    return real, imag


def _over_frames(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=3, keepdims=True)
