"""The steered encoder's learned defences against echoes."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Planewise
from tfssl.models.steered.bins import Bins
from tfssl.models.steered.echoes import unpredicted

# Lets weights that start at zero catch up at the low rate that suits a trained encoder.
_GAIN = 3.0
_FIRST_SHARE = 0.3
# Bins far below their frequency's mean power are mostly noise, and must not rule the prediction.
_QUIET_SHARE = 0.05


class Dried(NamedTuple):
    """The lowest bins with and without their predicted echoes.

    Attributes:
        wet, dry: Real and imaginary parts [array, window, mic, frame, low bin]; `wet` times `scale` compares to `dry`.
        novelty: [array, window, frame, bin], the log of the share of power that is left; 0 in the higher bins.
    """

    wet: tuple[tf.Tensor, ...]
    dry: tuple[tf.Tensor, ...]
    scale: tf.Tensor
    novelty: tf.Tensor


class Dryer(Composite):
    """Takes predicted echoes out of the lowest `bin_count` bins, and lets each patch lean towards one elevation.

    Its weights start at zero, so that a trained encoder can take it on.
    """

    def __init__(self, bin_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bin_count = bin_count
        self.share = Planewise(1, kernel_initializer="zeros")
        self.leaning = Planewise(3, kernel_initializer="zeros")
        self.window_leaning = Planewise(3, use_bias=False, kernel_initializer="zeros")

    def call(self, bins: Bins, patterns: tf.Tensor) -> Dried:
        real, imag, magnitudes, power = (self._low(x) for x in (bins.real, bins.imag, bins.magnitudes, bins.power))
        level = power + _QUIET_SHARE * tf.reduce_mean(power, axis=2, keepdims=True)
        wet, scale = (real * magnitudes, imag * magnitudes), tf.math.rsqrt(level)[:, :, None]
        real, imag = dry = unpredicted(*wet, scale, patterns)
        left = tf.reduce_sum(tf.square(real) + tf.square(imag), axis=2) * level / (power * bins.live_mics)
        higher = bins.power.shape[-1] - self.bin_count
        return Dried(wet, dry, scale, tf.pad(tf.math.log(left + 1e-3), [(0, 0), (0, 0), (0, 0), (0, higher)]))

    def blended(self, bins: Bins, dried: Dried, hidden: tf.Tensor) -> Bins:
        """The bins with as much echo taken out as their features [feature, array, window, frame, bin] ask for."""
        share = _GAIN * self._low(self.share(hidden)[0])[:, :, None] + _FIRST_SHARE
        kept = (1 - share) * dried.scale
        real, imag = (wet * kept + dry * share for wet, dry in zip(dried.wet, dried.dry, strict=True))
        inverse = tf.math.rsqrt(tf.square(real) + tf.square(imag) + 1e-6)
        return bins._replace(
            real=tf.concat([real * inverse, bins.real[..., self.bin_count :]], axis=-1),
            imag=tf.concat([imag * inverse, bins.imag[..., self.bin_count :]], axis=-1),
        )

    def leaned(self, best: tf.Tensor, by_elevation: list[tf.Tensor], patches: tf.Tensor) -> tf.Tensor:
        """Matches moved from the `best` elevation's, which echoes can fake, towards those that the patches believe.

        Args:
            best, by_elevation: [array, band, window x run, azimuth].
            patches: [feature, array, window, run, band].
        """
        window = self.window_leaning(tf.reduce_mean(patches, axis=(3, 4), keepdims=True))
        shares = tf.transpose(_GAIN * (self.leaning(patches) + window), (0, 1, 4, 2, 3))
        shares = tf.reshape(shares, (len(by_elevation), *keras.ops.shape(best)[:3], 1))
        moved = [share * matches for share, matches in zip(tf.unstack(shares), by_elevation, strict=True)]
        return tf.add_n([(1 - tf.reduce_sum(shares, axis=0)) * best, *moved])

    def _low(self, values: tf.Tensor) -> tf.Tensor:
        return values[..., : self.bin_count]
