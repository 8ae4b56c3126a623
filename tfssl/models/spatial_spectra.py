"""SRP-PHAT and normalised MUSIC at one array: how much sound comes from each direction."""

import numpy as np
from scipy import fft, signal, sparse

from tfssl.conventions import SAMPLE_RATE, SPEED_OF_SOUND, Complexes, Floats
from tfssl.errors import InputError

FRAME_SAMPLES = 256
HOP_SAMPLES = 128
BINS = np.arange(5, 115)
"""From 312 to 7125 Hz."""

_HERTZ = BINS * SAMPLE_RATE / FRAME_SAMPLES
_TAPER = signal.get_window("hann", FRAME_SAMPLES).astype(np.float32)
_LAGS_PER_SECOND = 16 * SAMPLE_RATE


def snapshots(windows: Floats) -> Complexes:
    """The STFT [window, bin, mic, frame] of windows [window, mic, sample]."""
    frames = np.lib.stride_tricks.sliding_window_view(windows, FRAME_SAMPLES, axis=-1)[..., ::HOP_SAMPLES, :]
    return np.ascontiguousarray(fft.rfft(frames * _TAPER)[..., BINS[0] : BINS[-1] + 1].transpose(0, 3, 1, 2))


def _covariances(snapshots: Complexes) -> Complexes:
    return snapshots @ snapshots.conj().swapaxes(-1, -2) / np.float32(snapshots.shape[-1])


class SrpPhat:
    """The steered response power with the phase transform: the mean over pairs of their cross-correlations.

    A plane wave gives 1 in its direction, and noise gives about 0.
    """

    def __init__(self, mics: Floats, directions: Floats) -> None:
        """Microphones are [mic, 3], and directions are unit vectors [direction, 3] in the same frame."""
        self._pairs = np.triu_indices(len(mics), 1)
        lags = (mics[self._pairs[0]] - mics[self._pairs[1]]) @ directions.T / SPEED_OF_SOUND * _LAGS_PER_SECOND
        reach = int(np.abs(lags).max()) + 2
        phases = 2 * np.pi * np.outer(_HERTZ, np.arange(-reach, reach) / _LAGS_PER_SECOND)
        self._to_lags = np.stack([np.cos(phases), np.sin(phases)], axis=1).reshape(-1, 2 * reach).astype(np.float32)
        # Each direction reads each pair's correlation between two neighbouring lags.
        fraction, below = np.modf(lags + reach)
        columns = (below.astype(int) + 2 * reach * np.arange(len(lags))[:, None]).ravel()
        rows = np.tile(np.arange(len(directions)), len(lags))
        shares = np.r_[1 - fraction.ravel(), fraction.ravel()] / (len(lags) * len(BINS))
        entries = (shares.astype(np.float32), (np.r_[rows, rows], np.r_[columns, columns + 1]))
        self._to_directions = sparse.csr_array(entries, (len(directions), 2 * reach * len(lags)))

    def __call__(self, snapshots: Complexes) -> Floats:
        """[window, direction]"""
        cross = _covariances(snapshots / (np.abs(snapshots) + np.float32(1e-20)))[..., *self._pairs]
        parts = np.ascontiguousarray(cross.swapaxes(1, 2)).view(np.float32)
        correlations = parts.reshape(-1, parts.shape[-1]) @ self._to_lags
        return (self._to_directions @ correlations.reshape(len(cross), -1).T).T


class NormalisedMusic:
    """Salvati's normalised MUSIC: the mean over frequency of pseudo-spectra that each peak at 1."""

    def __init__(self, mics: Floats, directions: Floats, sources: int | None = None) -> None:
        """`sources` is the size of the signal subspace: by default 2, or 1 for a pair of microphones."""
        self._sources = sources or min(2, len(mics) - 1)
        if self._sources >= len(mics):
            raise InputError(f"MUSIC needs more microphones than sources, not {len(mics)} for {self._sources}.")
        phases = 2 * np.pi / SPEED_OF_SOUND * _HERTZ[:, None, None] * (mics @ directions.T)
        self._steering = (np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(len(mics))).astype(np.float32)

    def __call__(self, snapshots: Complexes) -> Floats:
        """[window, direction]"""
        subspaces = np.linalg.eigh(_covariances(snapshots))[1][..., -self._sources :].transpose(1, 3, 0, 2)
        # Real rows that give each projection's real and imaginary part are far quicker to square than complex ones.
        real, imag = subspaces.real, subspaces.imag
        rows = np.hstack([np.concatenate(parts, axis=-1) for parts in ((real, imag), (-imag, real))])
        total = np.zeros((len(snapshots), self._steering.shape[-1]), np.float32)
        # One frequency at a time stays in the cache.
        for subspace, steering in zip(rows, self._steering, strict=True):
            projections = subspace @ steering
            residue = np.maximum(1 - np.einsum("pwd,pwd->wd", projections, projections), np.float32(1e-6))
            total += residue.min(axis=1, keepdims=True) / residue
        return total / len(BINS)
