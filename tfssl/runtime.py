"""Settings of the process that must be made before TensorFlow loads."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
"""How many this process may use, which in a container can be far fewer than the machine has."""

WORKERS = min(4, CORES)
"""How many runs of windows a detector looks at side by side."""


def pool_tensors() -> None:
    """Has TensorFlow reuse its tensors' memory. Fresh pages from the system can take half of a step's time."""
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")


def share_cores() -> None:
    """Gives each of TensorFlow's operations one worker's share of the cores, unless the program has loaded it already.

    Workers whose operations each spread over every core spend a third of their time waiting for one another.
    """
    if "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(CORES // WORKERS))


def own_process() -> None:
    """What a command may do, and a library may not: silences TensorFlow, and has glibc keep freed memory too."""
    pool_tensors()
    # Without both, TensorFlow fills the terminal before our first word.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
