"""Runs a job from `core` in QGIS's task manager."""

import traceback
from collections.abc import Callable
from typing import Any, cast

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsTask
from qgis.PyQt.QtCore import QTimer, pyqtSignal

from ..core.addresses import without_secrets
from ..core.errors import CancelledError, YolsoError
from ..core.feedback import Feedback


class Job(QgsTask):
    """Its signals arrive on the main thread. `ended` always comes, and comes last."""

    succeeded = pyqtSignal(object)
    failed = pyqtSignal(str)
    ended = pyqtSignal()
    progressed = pyqtSignal(float, str)
    warned = pyqtSignal(str)
    reported = pyqtSignal(str, object)
    """The name and values of a `Feedback.event`."""

    def __init__(self, title: str, work: Callable[[Feedback], Any]) -> None:
        super().__init__(title, cast(Any, QgsTask.Flag.CanCancel | QgsTask.Flag.Silent))
        self._work = work
        self._result: Any = None
        self._problem = ""
        self._abandoned = False

    def submit(self) -> None:
        """Deferred, so that the caller can connect to the signals before any is sent."""
        manager: Any = QgsApplication.taskManager()
        QTimer.singleShot(0, lambda: manager.addTask(self))

    def abandon(self) -> None:
        """Cancel, and deliver nothing: whoever asked is going away."""
        self._abandoned = True
        if self.receivers(self.progressed):
            self.progressed.disconnect()
        self.cancel()

    def run(self) -> bool:
        try:
            self._result = self._work(_JobFeedback(self))
        except CancelledError:
            return False
        except Exception as error:
            self._problem = explain(error)
            return False
        return True

    def finished(self, result: bool) -> None:
        if self._abandoned:
            return
        if result:
            self.succeeded.emit(self._result)
        elif self._problem:
            self.failed.emit(self._problem)
        self.ended.emit()


def explain(error: Exception) -> str:
    """The words for the user. A bug also leaves its traceback in the log."""
    if isinstance(error, YolsoError):
        return str(error)
    log("".join(traceback.format_exception(error)), Qgis.MessageLevel.Critical)
    cause = without_secrets(str(error))
    return f"Unexpected {type(error).__name__}: {cause}. The YOLSO log has the details."


def log(message: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
    QgsMessageLog.logMessage(without_secrets(message), "YOLSO", level, False)


class _JobFeedback(Feedback):
    def __init__(self, job: Job) -> None:
        self._job = job

    def progress(self, fraction: float, text: str = "") -> None:
        self._job.setProgress(100 * fraction)
        self._job.progressed.emit(float(fraction), text)

    def info(self, message: str) -> None:
        log(message)

    def warn(self, message: str) -> None:
        self._job.warned.emit(message)

    def event(self, name: str, values: dict[str, Any]) -> None:
        self._job.reported.emit(name, values)

    def cancelled(self) -> bool:
        return self._job.isCanceled()
