"""Feedback in a terminal."""

import io
import sys
import time

from ..core.feedback import Feedback

_BAR = 24
_LOG_SECONDS = 30


class Console(Feedback):
    """Draws a progress bar on a terminal, and an occasional line into a log."""

    def __init__(self) -> None:
        self._drawn, self._logged = 0, time.monotonic()
        # Redirected on Windows, it has a code page that cannot spell every class and file name.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

    def progress(self, fraction: float, text: str = "") -> None:
        line = f"[{'#' * round(_BAR * fraction):-<{_BAR}}] {fraction:4.0%} {text}"
        if sys.stderr.isatty():
            print(f"\r{line:<{self._drawn}}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)
        elif time.monotonic() - self._logged > _LOG_SECONDS:
            print(line, file=sys.stderr, flush=True)
            self._logged = time.monotonic()

    def info(self, message: str) -> None:
        self._clear()
        print(message, flush=True)

    def warn(self, message: str) -> None:
        self._clear()
        print(message, file=sys.stderr, flush=True)

    def _clear(self) -> None:
        if self._drawn:
            print(f"\r{'':{self._drawn}}\r", end="", file=sys.stderr, flush=True)
        self._drawn = 0
