"""The steered encoder: one array's STFT to what lies at each azimuth."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.circular import CircularBlock, rolled
from tfssl.layers.composite import Composite
from tfssl.layers.pointwise import Planewise, Pointwise
from tfssl.layers.steering import AZIMUTHS
from tfssl.layers.stft import Stft
from tfssl.models.steered.arrays import describe_arrays
from tfssl.models.steered.bands import Bands
from tfssl.models.steered.bins import Bins, describe_bins, log_gap, pooled_cross_spectra, shift

RUNS = 4
"""A window's frames are pooled in this many runs. One run in one band is a patch."""

_BIN_WIDTH = 16
_PATCH_WIDTH = 32
_TALLIES = 16
_DILATIONS = (1, 2, 5, 1)


@keras.saving.register_keras_serializable("tfssl")
class SteeredEncoder(Composite):
    """Each patch of the spectrogram votes for directions, and a network decides whose votes count.

    Arrays are encoded one by one with the same weights, so their number, order, clocks and gains do not matter.

    Args:
        band_bins: How many neighbouring bins of the STFT make one band.

    Returns:
        polar: [layout, array, window, azimuth, width], in each array's own frame.
        votes: [layout, array, window, run x band, azimuth], each patch's shares of one vote.
        soundness: [layout, array, window, run x band], the logit of the chance that a vote is for a source.
        live: [layout, array, window], 1 where an array has two or more working microphones.
        features: [layout, array, window, width], a summary for discriminators.
    """

    def __init__(self, width: int = 48, band_bins: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stft = Stft(size=256, hop=121, first_bin=2, stop_bin=114)
        self.bands = Bands(self.stft.hertz, band_bins)
        self.bin_layer = Planewise(_BIN_WIDTH, use_bias=False)
        self.band_layers = keras.Sequential([Pointwise(32, "silu"), Pointwise(_BIN_WIDTH + _PATCH_WIDTH)])
        self.bin_weight = Planewise(1, use_bias=False)
        self.patch_layer = Planewise(_PATCH_WIDTH, use_bias=False)
        self.first_vote = Planewise(3, kernel_initializer="zeros")
        self.second_layer = Planewise(_PATCH_WIDTH, "relu")
        self.window_layer = Planewise(_PATCH_WIDTH, use_bias=False)
        self.tally_weights = Planewise(_TALLIES)
        self.polar_layer = Pointwise(width)
        self.polar_context = Pointwise(width, use_bias=False)
        self.polar_blocks = [CircularBlock(width, dilation) for dilation in _DILATIONS]

    def call(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        layouts, windows, arrays, mic_count, frames, _, bin_count = keras.ops.shape(batch["spectra"])
        parts = tf.transpose(batch["spectra"], (5, 0, 2, 1, 3, 4, 6))
        real, imag = tf.unstack(tf.reshape(parts, (2, -1, windows, mic_count, frames, bin_count)))
        known = batch if "steering" in batch else describe_arrays(batch, self.bands.hertz)
        bins = describe_bins(real, imag, tf.reshape(batch["mic_mask"], (-1, mic_count)))
        matches, patches = self._patches(bins, known["steering"], known["band_traits"])
        votes, soundness, patches = self._votes(matches, patches, known["sizes"])
        weights = tf.exp(tf.minimum(self.tally_weights(patches), 8))
        summary = tf.transpose(tf.reduce_mean(patches, axis=3), (1, 2, 0))
        polar = self._polar(weights, votes, summary, known["widths"], known["traits"])
        outputs = {
            "polar": polar,
            "votes": votes,
            "soundness": soundness,
            "live": tf.cast(bins.live_pairs > 0, tf.float32),
            "features": tf.reduce_mean(polar, axis=2),
        }
        return {name: tf.reshape(x, (layouts, arrays, windows, *x.shape[2:])) for name, x in outputs.items()}

    def _patches(self, bins: Bins, tables: tf.Tensor, band_traits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Pools the best bins of each patch and steers them.

        Returns:
            Matches [array, window, run, band, azimuth], each at its best elevation; and features
            [feature, array, window, run, band].
        """
        _, arrays, windows, frames, bin_count = keras.ops.shape(bins.cues)
        pool, spread, bands = self.bands.pool, self.bands.spread, len(self.bands.hertz)
        biases = tf.transpose(self.band_layers(band_traits), (2, 0, 1))[:, :, None, None]
        bin_bias, patch_bias = tf.split(biases, (_BIN_WIDTH, _PATCH_WIDTH))

        hidden = tf.nn.relu(self.bin_layer(bins.cues) + spread(bin_bias))
        hidden = tf.reshape(hidden, (_BIN_WIDTH, arrays, windows, RUNS, frames // RUNS, bin_count))
        weights = tf.exp(tf.clip_by_value(2 * self.bin_weight(hidden)[0], -20, 20))
        weights /= spread(pool(tf.reduce_sum(weights, axis=3, keepdims=True)))
        cross = pool(pooled_cross_spectra(bins, weights))
        items = tf.reshape(tf.transpose(cross, (0, 4, 1, 3, 2)), (arrays, bands, windows * RUNS, -1))
        level, below, above = by_elevation = [tf.matmul(items, table) for table in tf.unstack(tables)]
        matches = tf.transpose(tf.maximum(level, tf.maximum(below, above)), (0, 2, 1, 3))

        peaks = tf.stack([tf.reduce_max(tf.stop_gradient(each), axis=-1) for each in by_elevation])
        peaks = tf.reshape(tf.transpose(peaks, (0, 1, 3, 2)), (len(by_elevation), arrays, windows, RUNS, bands))
        best = tf.reduce_max(peaks, axis=0)
        pair_count = tf.maximum(bins.live_pairs, 1)[..., None, None]
        coherence = tf.stop_gradient(tf.reduce_sum(tf.square(cross), axis=2)) * pair_count
        focus = pool(tf.reduce_sum(tf.square(weights), axis=3))
        fit = [log_gap(coherence), log_gap(best * tf.math.rsqrt(coherence + 1e-6)), 2 * best - 1, focus]
        inputs = tf.concat([pool(tf.reduce_sum(hidden * weights, axis=4)), log_gap(peaks), tf.stack(fit)], axis=0)
        patches = tf.nn.relu(self.patch_layer(inputs) + patch_bias)
        return tf.reshape(matches, (arrays, windows, RUNS, bands, len(AZIMUTHS))), patches

    def _votes(self, matches: tf.Tensor, patches: tf.Tensor, sizes: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Each patch's vote, its soundness, and its features given the other votes.

        Returns:
            [array, window, patch, azimuth], [array, window, patch] and [feature, array, window, patch].
        """
        arrays, windows, runs, bands, azimuths = keras.ops.shape(matches)
        flat = (arrays, windows, runs * bands)
        steady, by_size, soundness = tf.unstack(tf.clip_by_value(2 * self.first_vote(patches), -8, 8))
        sharpness = 5 * tf.exp(steady) + 30 * tf.exp(by_size) / sizes[:, None, None] ** 2
        votes = tf.nn.softmax(sharpness[..., None] * matches)
        soundness, patches = tf.reshape(soundness, flat) - 1, tf.reshape(patches, (_PATCH_WIDTH, *flat))

        # A first count shows the main sources. Patches that disagree with it are noise, or a weaker source.
        by_run = tf.stop_gradient(votes)
        fixed = tf.reshape(by_run, (*flat, azimuths))
        count = tf.matmul(tf.stop_gradient(tf.square(tf.sigmoid(soundness)))[:, :, None], fixed)
        count /= tf.reduce_max(count, axis=-1, keepdims=True)
        support = tf.matmul(tf.concat([count, tf.square(count**2)], axis=2), fixed, transpose_b=True)
        over_time = tf.reduce_sum(by_run, axis=2, keepdims=True)
        apart = self.bands.independent_step
        others = (shift(over_time, apart, axis=3) + shift(over_time, -apart, axis=3), over_time, by_run)
        nearby, same_band, own = (tf.reshape(tf.reduce_sum(by_run * other, axis=-1), flat) for other in others)
        context = tf.math.log(tf.stack([nearby, same_band - own, own]) * 10 + 0.01) / 2
        window = self.window_layer(tf.reduce_mean(patches, axis=3, keepdims=True))
        inputs = [patches + window, soundness[None] / 2, 2 * tf.transpose(support, (2, 0, 1, 3)) - 1, context]
        return tf.reshape(votes, (*flat, azimuths)), soundness, self.second_layer(tf.concat(inputs, axis=0))

    def _polar(
        self, weights: tf.Tensor, votes: tf.Tensor, summary: tf.Tensor, widths: tf.Tensor, traits: tf.Tensor
    ) -> tf.Tensor:
        """Counts the votes in several ways, and reads the counts with convolutions around the circle."""
        tallies = tf.transpose(tf.matmul(tf.transpose(weights, (1, 2, 0, 3)), votes), (0, 1, 3, 2))
        totals = tf.reduce_mean(tallies, axis=2, keepdims=True) + 1e-9
        logs = tf.math.log(tallies / totals + 0.02)
        earlier, later = rolled(logs, 1), rolled(logs, -1)
        widths = widths[:, None, :, None] + tf.zeros_like(logs[..., :1])
        polar = self.polar_layer(tf.concat([logs, 2 * (later - earlier), 4 * (later + earlier - 2 * logs), widths], -1))
        whole = [tf.math.log(totals[:, :, 0]) / 3, tf.reduce_max(logs, axis=2), summary]
        polar += self.polar_context(tf.concat([*whole, traits[:, None] + 0 * summary[..., :1]], axis=-1))[:, :, None]
        for block in self.polar_blocks:
            polar = block(polar)
        return polar
