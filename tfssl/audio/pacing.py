"""When blocks of live sound come, and when they stop."""

import contextlib
import signal
import time
from collections.abc import Iterable, Iterator

from tfssl.conventions import SAMPLE_RATE, Floats

_PIECE = SAMPLE_RATE // 50
_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP")


def in_real_time(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """A file's blocks in small pieces, each when it would have been heard."""
    due_s = time.monotonic()
    for block in blocks:
        for start in range(0, len(block), _PIECE):
            due_s += _PIECE / SAMPLE_RATE
            time.sleep(max(0, due_s - time.monotonic()))
            yield block[start : start + _PIECE]


def until_interrupted(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Ends quietly at Ctrl-C, a kill or a lost terminal, but never while a block is being handled."""
    handling = stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        if not handling:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in signal.Signals if number.name in _ENDINGS}
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        for number, handler in before.items():
            stack.callback(signal.signal, number, handler)
        for block in blocks:
            handling = True
            yield block
            handling = False
            if stopped:
                return
