"""Noise at an array: the room's diffuse field, each microphone's own, and mains hum."""

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from tfssl.conventions import SAMPLE_RATE, SPEED_OF_SOUND, WINDOW_SAMPLES, Floats
from tfssl.simulation.spectra import colouring, filtered, unit_level, white_spectrum

FIELD_SAMPLES = 32_768
_BANDS = 128


def diffuse_field(rng: np.random.Generator, mics: Floats) -> Floats:
    """White noise [mic, FIELD_SAMPLES] of unit level that comes from all directions at microphones [mic, 3]."""
    band_hz = (np.arange(_BANDS) + 0.5) * SAMPLE_RATE / 2 / _BANDS
    coherence = np.sinc(2 * band_hz[:, None, None] * cdist(mics, mics) / SPEED_OF_SOUND)
    mixing = np.linalg.cholesky(coherence + 1e-6 * np.eye(len(mics))).astype(np.complex64)
    spectra = mixing @ white_spectrum(rng, (_BANDS, len(mics), FIELD_SAMPLES // 2 // _BANDS))
    return fft.irfft(spectra.transpose(1, 0, 2).reshape(len(mics), -1), FIELD_SAMPLES, norm="ortho")


class Background:
    """The noise of one room, from which its examples take their pieces."""

    def __init__(self, rng: np.random.Generator, diffuse: Floats) -> None:
        """`diffuse` is the room's field [mic, FIELD_SAMPLES]."""
        sensor = colouring(rng, FIELD_SAMPLES, tilt_db=rng.uniform(-4.5, 0), ripple_db=1.5)
        ambient = colouring(rng, FIELD_SAMPLES, tilt_db=rng.uniform(-7, -1), ripple_db=3)
        self._sensor = unit_level(fft.irfft(white_spectrum(rng, (len(diffuse), len(sensor))) * sensor))
        self._ambient = unit_level(filtered(diffuse, ambient))
        if rng.random() < 0.15:
            self._ambient = unit_level(self._ambient * rng.random() ** 2 + _hum(rng))

    def piece(self, rng: np.random.Generator, *, diffuse: bool) -> Floats:
        """One window [mic, sample] of about unit level: the microphones' own noise, or mostly the room's."""
        first, second = rng.integers(FIELD_SAMPLES - WINDOW_SAMPLES, size=2)
        sensor = self._sensor[:, first : first + WINDOW_SAMPLES]
        if not diffuse:
            return sensor
        return self._ambient[:, second : second + WINDOW_SAMPLES] + sensor * 10 ** (rng.uniform(-35, -3) / 20)


def _hum(rng: np.random.Generator) -> Floats:
    """Mains hum with its harmonics [FIELD_SAMPLES], which reaches every channel alike."""
    period = round(SAMPLE_RATE / rng.choice([50, 60]))
    partials = white_spectrum(rng, (period // 2,)) * np.arange(1, period // 2 + 1) ** -rng.uniform(0.3, 3)
    return unit_level(np.resize(fft.irfft(np.r_[0, partials], period), FIELD_SAMPLES)).astype(np.float32)
