"""What each time-frequency bin says about its own worth, whatever the array's geometry."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tfssl.audio.health import DEAD_BELOW
from tfssl.layers.steering import pairs


class Bins(NamedTuple):
    """One STFT, stripped of level.

    Attributes:
        real, imag: Unit phasors [array, window, mic, frame, bin]; zero at dead microphones.
        cues: [cue, array, window, frame, bin].
        live_pairs: [array, window], how many pairs of microphones work.
    """

    real: tf.Tensor
    imag: tf.Tensor
    cues: tf.Tensor
    live_pairs: tf.Tensor


def describe_bins(real: tf.Tensor, imag: tf.Tensor, mic_mask: tf.Tensor) -> Bins:
    """Finds the marks of direct sound from one source: loud, rising, even over the array, and like its neighbours.

    Args:
        real, imag: The STFT [array, window, mic, frame, bin].
        mic_mask: [array, mic].
    """
    # LiteRT takes `**2` for a general power, which on large tensors would double its time.
    power = tf.square(real) + tf.square(imag)
    levels = tf.reduce_mean(power, axis=(3, 4)) * mic_mask[:, None]
    live = tf.cast(levels > DEAD_BELOW * tf.reduce_max(levels, axis=2, keepdims=True) + 1e-24, tf.float32)
    live_pairs = tf.reduce_sum(tf.multiply(*pairs(live, 2)), axis=2)
    count = tf.maximum(tf.reduce_sum(live, axis=2), 2)[..., None, None]

    # Dividing by each microphone's own level makes its gain irrelevant.
    gains = (live * tf.math.rsqrt(levels + (1 - live)))[..., None, None]
    power = power * gains**2
    inverse = tf.math.rsqrt(power + 1e-9)
    scales = gains * inverse
    real, imag = real * scales, imag * scales
    mean_power = tf.reduce_sum(power, axis=2) / count + 1e-8
    evenness = tf.square(tf.reduce_sum(power * inverse, axis=2) / count) / mean_power

    def unlike_previous(axis: int) -> tf.Tensor:
        """How unlike the bin before it along an axis each bin is; the first is compared with the second."""
        real_before, imag_before = tf.roll(real, 1, axis), tf.roll(imag, 1, axis)
        along = tf.reduce_sum(real * real_before + imag * imag_before, axis=2)
        across = tf.reduce_sum(imag * real_before - real * imag_before, axis=2)
        gaps = log_gap((tf.square(along) + tf.square(across)) / count**2)
        return tf.concat([_cut(gaps, 1, 2, axis - 1), _cut(gaps, 1, None, axis - 1)], axis - 1)

    unlike_earlier, unlike_lower = unlike_previous(axis=3), unlike_previous(axis=4)
    loudness = tf.math.log(mean_power) / 3
    rise = loudness - shift(loudness, 1, axis=2)
    cues = [
        loudness / 2 + 0.5,
        loudness - tf.reduce_mean(loudness, axis=2, keepdims=True),
        2 * loudness - shift(loudness, 1, axis=3) - shift(loudness, -1, axis=3),
        2 * rise,
        2 * shift(rise, 1, axis=2),
        2 * shift(rise, -1, axis=2),
        shift(rise, 2, axis=3) + shift(rise, -2, axis=3),
        loudness - shift(loudness, 4, axis=2),
        log_gap(evenness),
        unlike_earlier,
        shift(unlike_earlier, -1, axis=2),
        unlike_lower,
        shift(unlike_lower, -1, axis=3),
    ]
    return Bins(real, imag, tf.stack(cues), live_pairs)


def pooled_cross_spectra(bins: Bins, weights: tf.Tensor) -> tf.Tensor:
    """Weighted sums of every pair's cross-spectrum over runs of frames, scaled so that a perfect match gives 1.

    Args:
        weights: [array, window, run, frame in the run, bin], which sum to 1 over each patch.

    Returns:
        [array, window, 2 x pair, run, bin], real parts ahead of imaginary ones.
    """
    weights = (weights / tf.maximum(bins.live_pairs, 1)[..., None, None, None])[:, :, None]
    in_runs = (*keras.ops.shape(bins.real)[:3], *weights.shape[3:])
    # Each of a pair's two factors takes the root of the weight, since microphones are fewer than pairs.
    roots = tf.sqrt(weights)
    (real_a, real_b), (imag_a, imag_b) = (pairs(tf.reshape(x, in_runs) * roots, 2) for x in (bins.real, bins.imag))
    products = (real_a * real_b + imag_a * imag_b, imag_a * real_b - real_a * imag_b)
    return tf.concat([tf.reduce_sum(product, axis=4) for product in products], axis=2)


def log_gap(likeness: tf.Tensor) -> tf.Tensor:
    """Spreads out values near 1, where a likeness from 0 to 1 matters most; the result lies from -2 to 1."""
    return tf.math.log(tf.maximum(1 - likeness, 0) + 2e-4) / 3 + 1


def shift(values: tf.Tensor, steps: int, *, axis: int) -> tf.Tensor:
    """Each place takes the value from `steps` earlier along an axis, or from as far later where there is none."""
    spans = ((steps, 2 * steps), (0, -steps)) if steps > 0 else ((-steps, None), (2 * steps, steps))
    return tf.concat([_cut(values, start, stop, axis) for start, stop in spans], axis)


def _cut(values: tf.Tensor, start: int, stop: int | None, axis: int) -> tf.Tensor:
    return values[(*(slice(None),) * axis, slice(start, stop))]
