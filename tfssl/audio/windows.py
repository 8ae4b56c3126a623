"""Cutting a flow of samples into windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from tfssl.conventions import SAMPLE_RATE, WINDOW_SAMPLES, Floats


class WindowCutter:
    """Takes blocks [sample, mic] of any sizes, and gives a window of `size` samples every `hop`."""

    def __init__(self, hop: int = WINDOW_SAMPLES, size: int = WINDOW_SAMPLES) -> None:
        self.hop, self.size = hop, size
        self._pending: Floats = np.empty((0, 0), np.float32)
        self._pending_start = self._next_start = 0

    def cut(self, block: Floats) -> tuple[Floats, Floats]:
        """The windows that this block completes: their centres in seconds, and [window, mic, sample]."""
        pending = np.concatenate([self._pending, block]) if len(self._pending) else block
        usable, windows = pending[self._next_start - self._pending_start :], np.empty((0, 0, 0), np.float32)
        if len(usable) >= self.size:
            windows = np.lib.stride_tricks.sliding_window_view(usable, self.size, axis=0)[:: self.hop]
        times_s = (self._next_start + np.arange(len(windows)) * self.hop + self.size / 2) / SAMPLE_RATE
        self._next_start += len(windows) * self.hop
        spent = min(self._next_start - self._pending_start, len(pending))
        # A sound card's callback reuses its buffer, so what is kept is copied.
        self._pending, self._pending_start = pending[spent:].copy(), self._pending_start + spent
        return times_s, windows


def cut_windows(blocks: Iterable[Floats], hop: int = WINDOW_SAMPLES) -> Iterator[tuple[Floats, Floats]]:
    """The runs of windows that a `WindowCutter` gives. Samples after the last whole window are left out."""
    return (run for run in map(WindowCutter(hop).cut, blocks) if len(run[0]))


def middles(windows: Floats, size: int) -> Floats:
    """The middle `size` samples of windows [..., sample]."""
    start = (windows.shape[-1] - size) // 2
    return windows[..., start : start + size]
