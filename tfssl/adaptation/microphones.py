"""One array's input transform and effective spacing: those under which its sound looks most like plane waves."""

import numpy as np
import tensorflow as tf
from scipy import optimize

from tfssl.conventions import Floats
from tfssl.layers.steering import pairs, steering_table
from tfssl.layers.stft import Stft
from tfssl.models.calibration import KNOTS_HZ, knot_shares

_STFT = Stft(size=256, hop=128, first_bin=2, stop_bin=114)
_MOST_PAIRS = 32
_SHARPNESS = 60.0
_ITERATIONS = 40
# Weights of the priors, against a steered power from 0 to 1.
_PHASE_PRIOR = 1e-4
_BEND_PRIOR = 1e-4
_SPACING_PRIOR = 0.03


def fit_microphones(windows: Floats, mics: Floats, weights: Floats) -> tuple[Floats, float]:
    """Maximises each window's highest steered power.

    Args:
        windows: [window, mic, sample].
        mics: [mic, 3] about the array's centre.
        weights: [window], which sum to 1.

    Returns:
        The filters [mic, 2, knot] of a `Calibration`, and the spacing.
    """
    parts = _STFT(np.ascontiguousarray(windows / (windows.std() + 1e-30), np.float32)).numpy()
    spectra = parts[..., 0, :] + 1j * parts[..., 1, :]
    chosen = np.arange(len(mics) * (len(mics) - 1) // 2)[: max(_MOST_PAIRS, 2 * len(mics))]
    first, second = (each.numpy()[chosen] for each in pairs(tf.range(len(mics)), 0))
    cross = _direct_cross_spectra(spectra, first, second)
    constants = [tf.constant(each, tf.float32) for each in (cross.real, cross.imag, mics, weights)]

    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        loss, gradient = _loss_and_gradient(tf.constant(values, tf.float32), first, second, *constants)
        return float(loss), gradient.numpy().astype(float)

    start, options = np.zeros(len(mics) * len(KNOTS_HZ) + 1), {"maxiter": _ITERATIONS, "gtol": 1e-4}
    best = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    return np.stack([_log_gains(spectra), best[1:].reshape(len(mics), -1)], axis=1), float(np.exp(best[0] / 10))


def _direct_cross_spectra(spectra: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Means [window, bin, pair] of unit cross-spectra, over the frames where the level rises and echoes lag behind."""
    power = np.mean(np.abs(spectra) ** 2, axis=1)
    floor = np.quantile(power, 0.1, axis=(0, 1))
    weights = np.maximum(1 - (power[:, :-1] + 3 * floor) / (power[:, 1:] + 1e-20), 0) ** 2
    weights /= (weights.sum(axis=(1, 2), keepdims=True) + 1) * len(first)
    units = (spectra[:, :, 1:] / (np.abs(spectra[:, :, 1:]) + 1e-20)).transpose(0, 3, 1, 2)
    return ((units * weights.swapaxes(1, 2)[:, :, None]) @ units.conj().swapaxes(2, 3))[..., first, second]


@tf.function(autograph=False, reduce_retracing=True)
def _loss_and_gradient(
    values: tf.Tensor,
    first: tf.Tensor,
    second: tf.Tensor,
    real: tf.Tensor,
    imag: tf.Tensor,
    mics: tf.Tensor,
    weights: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        tape.watch(values)
        log_spacing, knots = values[0] / 10, tf.reshape(values[1:], (-1, len(KNOTS_HZ)))
        phases = tf.matmul(knot_shares(_STFT.hertz), knots, transpose_a=True, transpose_b=True)
        turns = tf.gather(phases, first, axis=1) - tf.gather(phases, second, axis=1)
        cos, sin = tf.cos(turns), tf.sin(turns)
        cross = tf.concat([real * cos - imag * sin, real * sin + imag * cos], axis=-1)
        baselines = (tf.gather(mics, first) - tf.gather(mics, second)) * tf.exp(log_spacing)
        table = steering_table(baselines[None], _STFT.hertz)[0]
        power = tf.tensordot(cross, table, 2)
        peak = tf.reduce_logsumexp(_SHARPNESS * power, axis=1) / _SHARPNESS
        bends = knots[:, 2:] - 2 * knots[:, 1:-1] + knots[:, :-2]
        prior = _PHASE_PRIOR * tf.reduce_sum(knots**2) + _BEND_PRIOR * tf.reduce_sum(bends**2)
        loss = 100 * (prior + _SPACING_PRIOR * log_spacing**2 - tf.reduce_sum(weights * peak))
    return loss, tape.gradient(loss, values)


def _log_gains(spectra: np.ndarray) -> Floats:
    """What makes the microphones' long-term spectra [window, mic, frame, bin] alike, as [mic, knot]."""
    shares = knot_shares(_STFT.hertz)
    levels = np.log(np.abs(spectra) + 1e-9).mean(axis=(0, 2)) @ shares.T / (shares.sum(axis=1) + 1e-3)
    differences = levels.mean(axis=0) - levels
    # Models ignore a microphone's overall gain, and a dead one must stay dead.
    return np.clip(differences - np.median(differences, axis=1, keepdims=True), -1, 1)
