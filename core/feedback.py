"""How long jobs talk to whoever started them."""

from typing import Any

from .errors import CancelledError


class Feedback:
    """Silent and never cancelled. Each interface overrides what it can show."""

    def progress(self, fraction: float, text: str = "") -> None:
        """Report the share of the job that is done, from 0 to 1."""

    def info(self, message: str) -> None:
        """Add a line to the log."""

    def warn(self, message: str) -> None:
        """Add a line to the log that the user must not miss."""

    def event(self, name: str, values: dict[str, Any]) -> None:
        """Pass on figures that only some interfaces show, such as a point of a training curve."""

    def cancelled(self) -> bool:
        return False

    def check(self) -> None:
        if self.cancelled():
            raise CancelledError


class Stage(Feedback):
    """One part of a job, whose progress runs from `start` to `end` of the whole."""

    def __init__(self, whole: Feedback, start: float, end: float, text: str = "") -> None:
        self._whole, self._start, self._end, self._text = whole, start, end, text

    def progress(self, fraction: float, text: str = "") -> None:
        self._whole.progress(self._start + fraction * (self._end - self._start), text or self._text)

    def warn(self, message: str) -> None:
        self._whole.warn(message)

    def cancelled(self) -> bool:
        return self._whole.cancelled()


SILENT = Feedback()
