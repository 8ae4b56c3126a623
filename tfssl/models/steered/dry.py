"""A second look at the patches, with their echoes taken out."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Planewise
from tfssl.models.steered.bands import Bands
from tfssl.models.steered.bins import Bins, log_gap, outer_entries
from tfssl.models.steered.echoes import unpredicted
from tfssl.models.steered.patches import patch_shares, steered

# Lets weights that start at zero catch up at the low rate that suits a trained encoder.
_GAIN = 3.0


class DryLook(Composite):
    """Adds to the matches and features of the lowest `bands`, where small arrays hear echoes most alike.

    Taking echoes out needs well-matched microphones and little noise, so each patch decides how far to trust it. Every
    weight starts at zero, so a trained encoder can take this on and lose nothing.
    """

    def __init__(self, bands: Bands, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands = bands
        self.bin_weight = Planewise(1, use_bias=False, kernel_initializer="zeros")
        self.novelty_weight = Planewise(1, use_bias=False, kernel_initializer="zeros")
        self.patch_layer = Planewise(width, use_bias=False, kernel_initializer="zeros")
        self.trust = Planewise(1, kernel_initializer="zeros")

    def call(
        self, bins: Bins, hidden: tf.Tensor, matches: tf.Tensor, patches: tf.Tensor, known: dict[str, tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The new `matches` and `patches`.

        Args:
            hidden: The bins' features [feature, array, window, run, frame in the run, bin].
            matches: [array, window, run, band, azimuth].
            patches: [feature, array, window, run, band], ahead of their activation.
            known: As `describe_whitening` gives it.
        """
        sizes = [len(self.bands.hertz), -1]
        (matches, high_matches), (patches, high_patches) = tf.split(matches, sizes, 3), tf.split(patches, sizes, 4)
        dry = self._matches(bins, hidden, known)
        best, plain, both = (tf.stop_gradient(tf.reduce_max(each, axis=-1)) for each in (dry, matches, dry + matches))
        cues = tf.stack([log_gap(best), 2 * best - 1, log_gap(both - plain), tf.ones_like(best)])
        # The inverse coherence is that of the whole array, so it would take a missing microphone for sound.
        gain = _GAIN * bins.whole[..., None, None]
        patches += self.patch_layer(gain * cues)
        matches += (gain * self.trust(tf.nn.relu(patches))[0])[..., None] * dry
        return tf.concat([matches, high_matches], axis=3), tf.concat([patches, high_patches], axis=4)

    def _matches(self, bins: Bins, hidden: tf.Tensor, known: dict[str, tf.Tensor]) -> tf.Tensor:
        """The share [array, window, run, band, azimuth] of each patch's dry power that fits a plane wave."""
        whole_band = (bins.real, bins.imag, bins.magnitudes, bins.power, self.bin_weight(hidden)[0])
        real, imag, magnitudes, power, logits = (each[..., : self.bands.bin_count] for each in whole_band)
        real, imag = unpredicted(real * magnitudes, imag * magnitudes, power, known["patterns"])
        in_runs = keras.ops.shape(logits)
        novelty = tf.reshape(tf.reduce_sum(tf.square(real) + tf.square(imag), axis=2), in_runs) + 1e-6
        logits += self.novelty_weight(tf.stop_gradient(tf.math.log(novelty))[None])[0]
        roots = tf.sqrt(patch_shares(_GAIN * logits, self.bands) / novelty)[:, :, None]
        by_mic = (*keras.ops.shape(real)[:3], *in_runs[2:])
        entries = outer_entries(*(tf.reshape(part, by_mic) * roots for part in (real, imag)))
        covariances = self.bands.pool(tf.concat([tf.reduce_sum(each, axis=4) for each in entries], axis=2))
        total = tf.reduce_sum(covariances * known["white_total"][:, None, :, None], axis=2, keepdims=True)
        matches, _ = steered(covariances / tf.maximum(total, 1e-3), known["white_steering"])
        return matches
