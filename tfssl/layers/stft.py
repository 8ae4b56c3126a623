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
    `first_bin` up to `stop_bin`. Frames are not padded or centred.
    """

    def __init__(
        self, size: int, hop: int, first_bin: int = 0, stop_bin: int | None = None, window: str = "hann", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.hop = size, hop
        self.bins = np.arange(first_bin, stop_bin or size // 2 + 1)
        kernel = signal.get_window(window, size)[:, None] * np.fft.rfft(np.eye(size))[:, self.bins]
        self._kernel = np.concatenate([kernel.real, kernel.imag], axis=1).astype(np.float32)
        self.built = True

    @property
    def hertz(self) -> Floats:
        return (self.bins * SAMPLE_RATE / self.size).astype(np.float32)

    @property
    def frames(self) -> int:
        """How many frames one window gives."""
        return (WINDOW_SAMPLES - self.size) // self.hop + 1

    def call(self, audio: tf.Tensor) -> tf.Tensor:
        frames = (audio.shape[-1] - self.size) // self.hop + 1
        rows = tf.reshape(audio, (-1, audio.shape[-1]))
        pieces = tf.concat([rows[:, at : at + self.size] for at in range(0, frames * self.hop, self.hop)], axis=1)
        spectra = tf.matmul(tf.reshape(pieces, (-1, self.size)), self._kernel)
        return tf.reshape(spectra, (*keras.ops.shape(audio)[:-1], frames, 2, len(self.bins)))
