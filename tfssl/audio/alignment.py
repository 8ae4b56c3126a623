"""How far apart two devices' recordings of one take are in time."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from tfssl.conventions import SAMPLE_RATE, Floats

MAX_LAG_S = 10.5
LISTENED_S = 70

_FRAME = 160
_FRAME_S = _FRAME / SAMPLE_RATE
_BAND_STARTS = [2, 5, 9, 15, 25, 40]
_PEAK_FRAMES = 12
_LEAST_FRAMES = 200
_LEAST_RISE = 0.05


def onsets(blocks: Iterable[Floats]) -> Floats:
    """How much the envelope of each of a few bands rises, [frame, band], in blocks [sample, mic] of whole seconds."""
    levels = []
    for block in blocks:
        frames = block[: len(block) // _FRAME * _FRAME, :4].reshape(-1, _FRAME, min(4, block.shape[1]))
        power = np.sum(np.abs(fft.rfft(frames * np.hanning(_FRAME)[:, None], axis=1)) ** 2, axis=-1)
        levels.append(np.add.reduceat(power, _BAND_STARTS, axis=1))
    power = np.concatenate(levels)
    logs = np.log(power + 0.05 * power.mean(axis=0) + 1e-30)
    rises = np.maximum(logs[2:] - logs[:-2], 0)
    return rises - rises.mean(axis=0)


def lag_s(first: Floats, second: Floats) -> float | None:
    """How much later the same sounds come in the second of two series of `onsets`; None where that is unclear."""
    size, reach = fft.next_fast_len(len(first) + len(second) + round(MAX_LAG_S / _FRAME_S)), round(MAX_LAG_S / _FRAME_S)
    lags = np.arange(-min(reach, len(first) - _LEAST_FRAMES), min(reach, len(second) - _LEAST_FRAMES) + 1)
    if min(len(first), len(second)) <= _LEAST_FRAMES:
        return None
    spectra = fft.rfft(second, size, axis=0) * fft.rfft(first, size, axis=0).conj()
    likeness = fft.irfft(spectra.sum(axis=1), size)[lags]
    best = likeness.argmax()
    # A steady beat fits many lags, and noise fits none.
    rivals = likeness[np.abs(lags - lags[best]) > _PEAK_FRAMES]
    clear = len(rivals) > _PEAK_FRAMES and likeness[best] > max(1.2 * rivals.max(), 6 * rivals.std())
    return float(lags[best] * _FRAME_S) if clear and min(first.std(), second.std()) > _LEAST_RISE else None
