"""Whole utterances from one place, labelled block by block as in Takeda's tests (section 4.1)."""

import numpy as np
from scipy import signal

from tfssl.audio.windows import WindowCutter
from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.simulation.sounds import voice_activity, window_levels
from tfssl.simulation.spectra import unit_level


def heard_blocks(
    rng: np.random.Generator, clean: Floats, response: Floats, *, hop: int, snr_db: float = 40
) -> tuple[Floats, np.ndarray]:
    """Windows [window, mic, sample] of a sound through a response [mic, sample], and the voice activity mid-window."""
    heard = unit_level(signal.fftconvolve(clean[None], response)[:, : len(clean)])
    noisy = heard + 10 ** (-snr_db / 20) * rng.standard_normal(heard.shape)
    blocks = WindowCutter(hop).cut(noisy.T.astype(np.float32))[1]
    return blocks, voice_activity(window_levels(clean, np.arange(len(blocks)) * hop + (WINDOW_SAMPLES - hop) // 2, hop))
