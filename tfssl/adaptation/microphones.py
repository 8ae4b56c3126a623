"""One array's input transform and effective spacing: those under which its sound best fits one bearing at a time."""

import numpy as np
import tensorflow as tf
from scipy import linalg, optimize

from tfssl.conventions import SPEED_OF_SOUND, Complexes, Floats
from tfssl.geometry.array import Array, unit_vectors
from tfssl.layers.steering import AZIMUTHS, pairs
from tfssl.layers.stft import Stft
from tfssl.models.calibration import KNOTS_HZ, knot_shares

_STFT = Stft(size=256, hop=128, first_bin=2, stop_bin=114)
_SHARES = knot_shares(_STFT.hertz)
_BANDS = 7
_SHARPNESS = 60.0
_ITERATIONS = 20
# Echoes make a source seem higher and blur it, in each band differently, and a fit that did not allow for that would
# take it for a fault. So each band picks one of these elevations and shares of direct sound; the bearing is common.
_ELEVATIONS, _DIRECT = np.transpose([(0, 0.85), (-22, 0.75), (22, 0.75), (0, 0.45), (-38, 0.5), (38, 0.5), (0, 0.2)])
_DIRECTIONS = unit_vectors(AZIMUTHS, np.radians(_ELEVATIONS)).T.astype(np.float32)
# Weights of the priors, against a focus from 0 to 1.
_PHASE_PRIOR = 4e-4
_TILT_PRIOR = 6e-3
_SPACING_PRIOR = 0.05
_SPACING_UNIT = 0.1


class ArraySound:
    """An array's windows [window, mic, sample], as the cross-spectra of their direct sound."""

    def __init__(self, windows: Floats, array: Array) -> None:
        mics = array.mounted_mics - array.mounted_mics.mean(axis=0)
        parts = _STFT(np.ascontiguousarray(windows / (windows.std() + 1e-30), np.float32)).numpy()
        spectra = parts[..., 0, :] + 1j * parts[..., 1, :]
        first, second = (each.numpy() for each in pairs(tf.range(len(mics)), 0))
        self._mics, self._log_gains = mics, _log_gains(spectra)
        self._cross = _direct_cross_spectra(spectra, first, second).swapaxes(0, 1)
        self._pairing = (np.eye(len(mics))[first] - np.eye(len(mics))[second]).astype(np.float32)

    def focus(self, filters: Floats, spacing: float) -> Floats:
        """How well each window [window] fits its best bearing after a correction, from 0 to about 1."""
        values = np.r_[np.log(spacing) / _SPACING_UNIT, filters[:, 1].ravel()]
        return _focus(tf.constant(values, tf.float32), *self._tensors(slice(None))).numpy()

    def fit(self, weights: Floats) -> tuple[Floats, float]:
        """The filters [mic, 2, knot] and the spacing of the highest mean focus, with weights [window]."""
        tensors, prior = self._tensors(weights > 0), _prior(self._mics)
        shares = tf.constant(weights[weights > 0] / weights.sum(), tf.float32)

        def loss(values: Floats) -> tuple[float, Floats]:
            focus, slope = _mean_focus_and_gradient(tf.constant(values, tf.float32), shares, *tensors)
            return 100 * float(values @ prior @ values - float(focus)), 100 * (2 * prior @ values - slope.numpy())

        options = {"maxiter": _ITERATIONS, "maxfun": _ITERATIONS + 5}
        best = optimize.minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", options=options).x
        filters = np.stack([self._log_gains, best[1:].reshape(len(self._mics), -1)], axis=1)
        return filters, float(np.exp(best[0] * _SPACING_UNIT))

    def _tensors(self, windows: np.ndarray | slice) -> list[tf.Tensor]:
        cross = self._cross[:, windows]
        return [tf.constant(each, tf.float32) for each in (cross.real, cross.imag, self._pairing, self._mics)]


def _direct_cross_spectra(spectra: Complexes, first: np.ndarray, second: np.ndarray) -> Complexes:
    """Means [window, bin, pair] of unit cross-spectra, over the frames where the level rises and echoes lag behind."""
    power = np.mean(np.abs(spectra) ** 2, axis=1)
    before = np.maximum(power[:, 1:-1], power[:, :-2]) + 3 * np.quantile(power, 0.1, axis=(0, 1))
    weights = np.maximum(1 - before / (power[:, 2:] + 1e-20), 0) ** 4
    totals = weights.sum(axis=(1, 2), keepdims=True)
    weights *= 3 / ((totals + 2 * totals.mean() + 1e-9) * len(first))
    units = (spectra[:, :, 2:] / (np.abs(spectra[:, :, 2:]) + 1e-20)).transpose(0, 3, 1, 2)
    return ((units * weights.swapaxes(1, 2)[:, :, None]) @ units.conj().swapaxes(2, 3))[..., first, second]


def _focus(values: tf.Tensor, real: tf.Tensor, imag: tf.Tensor, pairing: tf.Tensor, mics: tf.Tensor) -> tf.Tensor:
    """[window], for cross-spectra [bin, window, pair]. `values` are the log spacing, and then each phase."""
    turns = tf.transpose(pairing @ tf.reshape(values[1:], (-1, len(KNOTS_HZ))) @ _SHARES)[:, None]
    cos, sin = tf.cos(turns), tf.sin(turns)
    cross, windows = tf.concat([real * cos - imag * sin, real * sin + imag * cos], axis=-1), tf.shape(real)[1]
    cross = tf.transpose(tf.reshape(cross, (_BANDS, len(_STFT.hertz) // _BANDS, windows, -1)), (0, 2, 1, 3))

    waves = 2 * np.pi / SPEED_OF_SOUND * tf.exp(values[0] * _SPACING_UNIT) * _STFT.hertz[:, None, None]
    baselines, direct = pairing @ mics, _DIRECT.repeat(len(AZIMUTHS)).astype(np.float32)
    phases = waves * (baselines @ _DIRECTIONS)
    spans = waves * tf.norm(baselines, axis=1, keepdims=True)
    expected = tf.concat([direct * tf.cos(phases) + (1 - direct) * tf.sin(spans) / spans, direct * tf.sin(phases)], 1)
    expected *= tf.math.rsqrt(2 * tf.reduce_mean(expected**2, axis=1, keepdims=True))

    fits = tf.reshape(cross, (_BANDS, windows, -1)) @ tf.reshape(expected, (_BANDS, -1, len(direct)))
    by_bearing = tf.reduce_sum(tf.reduce_max(tf.reshape(fits, (_BANDS, windows, -1, len(AZIMUTHS))), axis=2), axis=0)
    return tf.reduce_logsumexp(_SHARPNESS * by_bearing, axis=1) / _SHARPNESS


@tf.function(autograph=False, reduce_retracing=True)
def _mean_focus_and_gradient(values: tf.Tensor, shares: tf.Tensor, *tensors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        tape.watch(values)
        mean = tf.reduce_sum(shares * _focus(values, *tensors))
    return mean, tape.gradient(mean, values)


def _prior(mics: Floats) -> Floats:
    """A quadratic form over the values of `_focus`, which prefers small, smooth phases.

    Delays that tilt across the array move every bearing a little, and one array can barely tell; they cost more.
    """
    bends, rising = np.diff(np.eye(len(KNOTS_HZ)), 2, axis=0), KNOTS_HZ * (_STFT.hertz[-1] > KNOTS_HZ)
    axes, lengths, _ = np.linalg.svd(mics, full_matrices=False)
    tilts = np.kron(axes[:, lengths > 0.005], rising[:, None] / np.linalg.norm(rising))
    smooth = np.kron(np.eye(len(mics)), np.eye(len(KNOTS_HZ)) + bends.T @ bends)
    phases = (_PHASE_PRIOR * smooth + _TILT_PRIOR * tilts @ tilts.T) / len(mics)
    return linalg.block_diag(_SPACING_PRIOR * _SPACING_UNIT**2, phases)


def _log_gains(spectra: Complexes) -> Floats:
    """What makes the microphones' long-term spectra [window, mic, frame, bin] alike, as [mic, knot]."""
    levels = np.log(np.abs(spectra) + 1e-9).mean(axis=(0, 2)) @ _SHARES.T / (_SHARES.sum(axis=1) + 1e-3)
    differences = levels.mean(axis=0) - levels
    # Models ignore a microphone's overall gain, and a dead one must stay dead.
    return np.clip(differences - np.median(differences, axis=1, keepdims=True), -1, 1)
