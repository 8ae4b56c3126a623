"""Takeda's linear input transform (eq. 5): in full on eigenvectors, and in diagonal form on the STFT."""

import keras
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


def as_real_matrix(real: tf.Tensor, imag: tf.Tensor) -> tf.Tensor:
    """The real matrix that maps rows (real parts, imaginary parts) as V [..., out, in] maps complex columns."""
    blocks = tf.concat([tf.concat([real, -imag], axis=-1), tf.concat([imag, real], axis=-1)], axis=-2)
    return tf.linalg.matrix_transpose(blocks)


@keras.saving.register_keras_serializable("tfssl")
class LinearInputTransform(keras.layers.Layer):
    """V e for vectors [bin, item, 2 x mic], with a complex V for each bin that starts as the identity."""

    def build(self, shape: tuple[int, ...]) -> None:
        bins, mics = shape[0], shape[-1] // 2
        self.real = self.add_weight((bins, mics, mics), lambda _, dtype: tf.eye(mics, batch_shape=[bins]), name="real")
        self.imag = self.add_weight((bins, mics, mics), "zeros", name="imag")

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        return tf.matmul(vectors, as_real_matrix(self.real, self.imag))
