"""Tunes a process that does nothing but a batch. Call it before NumPy is imported."""

import ctypes
import os
import platform
from typing import Any

_THREAD_COUNTS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    # Each core has a sheet of its own, so the libraries' threads would only get in the way.
    for name in _THREAD_COUNTS:
        os.environ.setdefault(name, "1")
    # glibc would hand each large array back to the system, and fault its pages in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 256 << 20)
        mallopt(_TRIM_THRESHOLD, 512 << 20)


def run_tuned(**arguments: Any) -> dict[str, Any]:
    """The child process's way in."""
    tune_process()
    from .fast import run_as_child

    return run_as_child(**arguments)
