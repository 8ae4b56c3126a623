"""Random frequency responses and noises, shared by sounds, rooms and devices."""

import numpy as np
from scipy import fft

from tfssl.conventions import SAMPLE_RATE, Complexes, Floats


def hertz(length: int) -> Floats:
    """The frequencies of the real FFT of `length` samples."""
    return fft.rfftfreq(length, 1 / SAMPLE_RATE).astype(np.float32)


def smooth_curve(rng: np.random.Generator, at: Floats, knots: int) -> Floats:
    """Straight lines through standard normal values at evenly spaced knots, which span the rising axis `at`."""
    return np.interp(at, np.linspace(at[0], at[-1], knots), rng.standard_normal(knots)).astype(np.float32)


def colouring(rng: np.random.Generator, length: int, *, tilt_db: float, ripple_db: float) -> Floats:
    """Gains [frequency] that change by `tilt_db` an octave, with broad random bumps."""
    octaves = np.log2(np.maximum(hertz(length), 100) / 1000)
    return 10 ** ((tilt_db * octaves + ripple_db * smooth_curve(rng, octaves, 9)) / 20)


def white_spectrum(rng: np.random.Generator, shape: tuple[int, ...]) -> Complexes:
    """Complex normal noise of unit variance."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def filtered(sound: Floats, gains: Floats | Complexes) -> Floats:
    """Circularly filters the last axis by gains [..., frequency]."""
    return fft.irfft(fft.rfft(sound) * gains, sound.shape[-1])


def unit_level(sound: Floats) -> Floats:
    return sound / (np.sqrt(np.mean(sound**2)) + np.float32(1e-12))
