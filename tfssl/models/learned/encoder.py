"""The learned encoder: one array's STFT to a vector of features."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfssl.layers.band_dense import BandDense
from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Pointwise
from tfssl.layers.stft import Stft

_BANDS = 14


@keras.saving.register_keras_serializable("tfssl")
class LearnedEncoder(Composite):
    """An encoder for each array, or one `shared` by like devices; gives "features" [layout, array, window, width].

    `inputs` is "phases", the phase differences of neighbouring microphones with each bin's loudness; "pairs", the same
    for every pair of microphones; or "raw", the paper's real and imaginary parts.
    """

    def __init__(
        self, mic_counts: list[int], width: int = 128, inputs: str = "phases", shared: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.mic_counts, self.inputs, self.shared = list(mic_counts), inputs, shared
        encoders = range(1 if shared else len(mic_counts))
        self.stft = Stft(size=256, hop=256, first_bin=2, stop_bin=114)
        self.band_layers = [BandDense(width // 4, tf.nn.relu) for _ in encoders]
        self.summaries = [keras.Sequential([Pointwise(2 * width, "relu"), Pointwise(width, "relu")]) for _ in encoders]

    def call(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        layouts, windows = keras.ops.shape(batch["spectra"])[:2]
        frames, codes = self.stft.frames, []
        for index, count in enumerate(self.mic_counts):
            own = 0 if self.shared else index
            spectra = tf.reshape(batch["spectra"][:, :, index, :count], (-1, count, frames, 2, len(self.stft.bins)))
            planes = self._planes(spectra[..., 0, :], spectra[..., 1, :])
            channels, band_bins = planes.shape[1], planes.shape[-1] // _BANDS
            bands = tf.transpose(tf.reshape(planes, (-1, channels, frames, _BANDS, band_bins)), (3, 0, 2, 1, 4))
            heard = self.band_layers[own](tf.reshape(bands, (_BANDS, -1, channels * band_bins)))
            heard = tf.reduce_mean(tf.reshape(heard, (_BANDS, -1, frames, heard.shape[-1])), axis=2)
            heard = tf.reshape(tf.transpose(heard, (1, 0, 2)), (layouts, windows, _BANDS * heard.shape[-1]))
            codes.append(self.summaries[own](heard))
        return {"features": tf.stack(codes, axis=1)}

    def _planes(self, real: tf.Tensor, imag: tf.Tensor) -> tf.Tensor:
        """Spectra [window, mic, frame, bin] as input planes [window, plane, frame, bin], whatever the array's gain."""
        scale = tf.math.rsqrt(tf.reduce_mean(real**2 + imag**2, axis=(1, 2, 3), keepdims=True) + 1e-24)
        real, imag = real * scale, imag * scale
        if self.inputs == "raw":
            return tf.concat([real, imag], axis=1)
        power = real**2 + imag**2 + 1e-9
        real, imag = real * tf.math.rsqrt(power), imag * tf.math.rsqrt(power)
        mics = np.arange(real.shape[1])
        pairs = np.triu_indices(len(mics), 1) if self.inputs == "pairs" else (mics, np.roll(mics, -1))
        (real_a, real_b), (imag_a, imag_b) = (
            [tf.concat([part[:, mic : mic + 1] for mic in side], axis=1) for side in pairs] for part in (real, imag)
        )
        loudness = tf.math.log(tf.reduce_mean(power, axis=1, keepdims=True)) / 6 + 0.5
        return tf.concat([real_a * real_b + imag_a * imag_b, imag_a * real_b - real_a * imag_b, loudness], axis=1)
