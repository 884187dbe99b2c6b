"""Spreads NumPy's work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
THREADS = min(os.cpu_count() or 1, 8)
"""More would only wait for Python's lock."""
ONE_BLAS_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MKL_DOMAIN_NUM_THREADS": "MKL_DOMAIN_BLAS=1",  # MKL_NUM_THREADS would limit PyTorch too.
}
"""For a process that uses `in_threads`: BLAS's own threads would fight those for the cores."""


def in_threads(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like `map`, a few items ahead. The items themselves are made in the caller's thread."""
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[U]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
