"""Time and memory of a call, or of a command with all its processes."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def command(verb: str, *switches: str, stdin: Any = None, exit_codes: tuple[int, ...] = (0,), **flags: Any) -> Cost:
    """From a cold start. Memory is the highest sum of its processes' resident sizes."""
    arguments = [sys.executable, "-m", f"tfssl.{verb}", *switches, *(f"--{name}={flags[name]}" for name in flags)]
    start, most = time.perf_counter(), 0
    process = psutil.Popen(arguments, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            most = max(most, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode not in exit_codes:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return Cost(time.perf_counter() - start, most / 1e6)
