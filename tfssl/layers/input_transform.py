"""Takeda's linear input transform (eq. 5) in diagonal form, on the STFT."""

import tensorflow as tf


def transform_input(spectra: tf.Tensor, corrections: tf.Tensor) -> tf.Tensor:
    """Multiplies each microphone's spectrum by exp(log gain + i phase).

    Args:
        spectra: [layout, window, array, mic, frame, 2, bin].
        corrections: [layout, array, mic, 2, bin], the log gain and then the phase. Zeros change nothing.
    """
    log_gain, phase = tf.unstack(corrections[:, None, :, :, None], axis=-2)
    cos, sin = tf.exp(log_gain) * tf.cos(phase), tf.exp(log_gain) * tf.sin(phase)
    real, imag = tf.unstack(spectra, axis=-2)
    return tf.stack([real * cos - imag * sin, real * sin + imag * cos], axis=-2)
