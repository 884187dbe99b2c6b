"""Reads bits of a map on a thread of its own, so that a slow disk or server freezes nothing."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from qgis.PyQt.QtCore import QThread, pyqtSignal

from ..core.errors import CancelledError
from ..core.feedback import Feedback
from .jobs import explain

Work = Callable[[], Any]
Then = Callable[[Any], None]
Otherwise = Callable[[str], None]


def _ignore(_: Any) -> None:
    pass


class Reader(QThread):
    """Errands run one at a time, in order. Their callbacks run on the main thread."""

    _done = pyqtSignal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self.feedback = _Stoppable()
        """Give it to what the errands will read with. `restart` cancels it, and makes another."""
        self._errands: SimpleQueue[tuple[Work, Then, Otherwise, _Stoppable] | None] = SimpleQueue()
        self._closed = False
        self._unanswered = 0
        self._done.connect(self._deliver)

    def ask(self, work: Work, then: Then = _ignore, otherwise: Otherwise = _ignore) -> None:
        self._errands.put((work, then, otherwise, self.feedback))
        self._unanswered += 1
        if not (self._closed or self.isRunning()):
            self.start()

    def is_idle(self) -> bool:
        return not self._unanswered

    def restart(self) -> None:
        """Drop what was asked so far."""
        self._unanswered = 0
        self.feedback.stopped, self.feedback = True, _Stoppable()

    def close(self) -> None:
        self.restart()
        self._closed = True
        self._errands.put(None)
        self.wait()

    def run(self) -> None:
        for work, then, otherwise, feedback in iter(self._errands.get, None):
            try:
                feedback.check()
                self._done.emit(then, work(), feedback)
            except Exception as error:
                if not isinstance(error, CancelledError):
                    self._done.emit(otherwise, explain(error), feedback)
            del work, then, otherwise  # They would keep a map open until the next errand.

    def _deliver(self, callback: Then, value: Any, feedback: Feedback) -> None:
        if not feedback.cancelled():
            self._unanswered -= 1
            callback(value)


class _Stoppable(Feedback):
    stopped = False

    def cancelled(self) -> bool:
        return self.stopped
