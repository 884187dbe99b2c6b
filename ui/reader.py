"""Reads bits of a map on a thread of its own, so that a slow disk or server freezes nothing."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import QThread, pyqtSignal

from ..core.errors import CancelledError
from ..core.feedback import Feedback
from .jobs import explain

Work = Callable[[], Any]
Then = Callable[[Any], None]
Otherwise = Callable[[str], None]


class Reader(QThread):
    """Errands run one at a time, in order. Their callbacks run on the main thread."""

    _done = pyqtSignal(object, object, object)

    def __init__(self) -> None:
        super().__init__()
        self.feedback = _Stoppable()
        """Give it to what the errands will read with. `restart` cancels it, and makes another."""
        self._errands: deque[tuple[Work, Then, Otherwise, _Stoppable]] = deque()
        self._wake = threading.Condition()
        self._closed = False
        self._unanswered = 0
        self._done.connect(self._deliver)

    def ask(self, work: Work, then: Then, otherwise: Otherwise) -> None:
        with self._wake:
            self._errands.append((work, then, otherwise, self.feedback))
            self._wake.notify()
        self._unanswered += 1
        if not (self._closed or self.isRunning()):
            self.start()

    def is_idle(self) -> bool:
        return not self._unanswered

    def restart(self) -> None:
        """Drop what was asked so far."""
        with self._wake:
            self._errands.clear()
            self._unanswered = 0
            self.feedback.stopped, self.feedback = True, _Stoppable()

    def close(self) -> None:
        self.restart()
        with self._wake:
            self._closed = True
            self._wake.notify()
        self.wait()

    def run(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._errands or self._closed)
                if self._closed:
                    return
                work, then, otherwise, feedback = self._errands.popleft()
            try:
                self._done.emit(then, work(), feedback)
            except CancelledError:
                continue
            except Exception as error:
                self._done.emit(otherwise, explain(error), feedback)

    def _deliver(self, callback: Then, value: Any, feedback: Feedback) -> None:
        if not feedback.cancelled():
            self._unanswered -= 1
            callback(value)


class _Stoppable(Feedback):
    stopped = False

    def cancelled(self) -> bool:
        return self.stopped
