"""A flow of samples at any rate, brought to the working rate."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from tfssl.conventions import SAMPLE_RATE, Floats


class Resampler:
    """Takes and gives blocks [sample, mic]. The result does not depend on where the blocks are cut."""

    def __init__(self, sample_rate: float, mics: int) -> None:
        self._nothing = np.empty((0, mics), np.float32)
        self._stream = None if sample_rate == SAMPLE_RATE else soxr.ResampleStream(sample_rate, SAMPLE_RATE, mics)

    def feed(self, block: Floats) -> Floats:
        return self._stream.resample_chunk(block) if self._stream else block

    def finish(self) -> Floats:
        """The last few samples, which were waiting for what would follow them."""
        return self._stream.resample_chunk(self._nothing, last=True) if self._stream else self._nothing

    def all(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        yield from map(self.feed, blocks)
        yield self.finish()
