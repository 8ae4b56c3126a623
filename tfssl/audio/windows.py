"""Cutting a flow of samples into windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats


def cut_windows(
    blocks: Iterable[Floats], hop: int = WINDOW_SAMPLES, size: int = WINDOW_SAMPLES
) -> Iterator[tuple[Floats, Floats]]:
    """Blocks [sample, mic] of any sizes as runs of whole windows: their centres in seconds, and [window, mic, sample].

    A window starts every `hop` samples. Samples after the last whole window are left out.
    """
    pending: Floats = np.empty((0, 0), np.float32)
    pending_start = next_start = 0
    for block in blocks:
        pending = np.concatenate([pending, block]) if len(pending) else block
        usable = pending[next_start - pending_start :]
        if len(usable) >= size:
            windows = np.lib.stride_tricks.sliding_window_view(usable, size, axis=0)[::hop]
            yield (next_start + np.arange(len(windows)) * hop + size / 2) / SAMPLE_RATE, windows
            next_start += len(windows) * hop
        spent = min(next_start - pending_start, len(pending))
        pending, pending_start = pending[spent:], pending_start + spent


def middles(windows: Floats, size: int) -> Floats:
    """The middle `size` samples of windows [..., sample]."""
    start = (windows.shape[-1] - size) // 2
    return windows[..., start : start + size]
