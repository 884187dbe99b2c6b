"""Tunes a process that does nothing but a batch. Call it before NumPy is imported."""

import os
from typing import Any

from ..memory import keep_freed_memory

_THREAD_COUNTS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


def tune_process() -> None:
    # Each core has a sheet of its own, so the libraries' threads would only get in the way.
    for name in _THREAD_COUNTS:
        os.environ.setdefault(name, "1")
    keep_freed_memory()


def run_tuned(**arguments: Any) -> dict[str, Any]:
    """The child process's way in."""
    tune_process()
    from .fast import run_as_child

    return run_as_child(**arguments)
