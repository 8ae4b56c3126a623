"""The short-time Fourier transform."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import signal

from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats


@keras.saving.register_keras_serializable("tfssl")
class Stft(keras.layers.Layer):
    """Audio [..., sample] to spectra [..., frame, 2, bin], with the real parts ahead of the imaginary ones.

    It is a product with a DFT matrix, which every export format can express, and which computes only the bins from
    `first_bin` up to `stop_bin`. Frames are of an even size, and are not padded or centred.
    """

    def __init__(
        self, size: int, hop: int, first_bin: int = 0, stop_bin: int | None = None, window: str = "hann", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.hop = size, hop
        self.bins = np.arange(first_bin, stop_bin or size // 2 + 1)
        kernel = signal.get_window(window, size)[:, None] * np.fft.rfft(np.eye(size))[:, self.bins]
        # The first sample has no mirror image in its frame, and the middle one is its own.
        kernel[size // 2] /= 2
        self._first, self._half = float(kernel[0, 0].real), kernel[1 : size // 2 + 1].astype(np.complex64)
        self.built = True

    @property
    def hertz(self) -> Floats:
        return (self.bins * SAMPLE_RATE / self.size).astype(np.float32)

    @property
    def frames(self) -> int:
        """How many frames one window gives."""
        return (WINDOW_SAMPLES - self.size) // self.hop + 1

    def call(self, audio: tf.Tensor) -> tf.Tensor:
        samples, half = audio.shape[-1], self.size // 2
        starts, rows = np.arange(0, samples - self.size + 1, self.hop), tf.reshape(audio, (-1, samples))
        # Cosines are even about a frame's middle and sines are odd, so folding the frame there halves the work.
        early = _pieces(rows, starts + 1, half)
        late = _pieces(tf.reverse(rows, [1]), samples - self.size - starts, half)
        real, imag = tf.matmul(early + late, self._half.real), tf.matmul(early - late, self._half.imag)
        if self._first:
            real += self._first * _pieces(rows, starts, 1)
        spectra = tf.concat([real, imag], axis=1)
        return tf.reshape(spectra, (*keras.ops.shape(audio)[:-1], len(starts), 2, len(self.bins)))


def _pieces(rows: tf.Tensor, starts: np.ndarray, size: int) -> tf.Tensor:
    """Runs of `size` samples of rows [row, sample], as [row x start, sample]."""
    return tf.reshape(tf.concat([rows[:, at : at + size] for at in starts.tolist()], axis=1), (-1, size))
