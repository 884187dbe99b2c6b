"""Keeps QGIS painting during a change to very many features, which must run on its thread."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from qgis.PyQt.QtCore import QEventLoop, Qt
from qgis.PyQt.QtWidgets import QApplication, QProgressDialog

T = TypeVar("T")
_AT_A_TIME = 1000
_open: list[QProgressDialog] = []


def paced(things: Iterable[T], count: int | None = None) -> Iterable[T]:
    sized: Any = things
    count = len(sized) if count is None else count
    return things if count <= 2 * _AT_A_TIME else _with_progress(things, count)


def is_pacing() -> bool:
    """Whether events are arriving in the middle of a change, so that another has to wait."""
    return bool(_open)


def _with_progress(things: Iterable[T], count: int) -> Iterator[T]:
    dialog = QProgressDialog(
        f"Changing {count:,} features…", "", 0, count, QApplication.activeWindow()
    )
    dialog.setWindowTitle("YOLSO")
    dialog.setCancelButton(None)
    dialog.setWindowModality(Qt.WindowModality.NonModal)
    dialog.setMinimumDuration(300)
    _open.append(dialog)
    try:
        for index, thing in enumerate(things):
            if index % _AT_A_TIME == 0:
                dialog.setValue(index)
                QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            yield thing
    finally:
        _open.remove(dialog)
        dialog.reset()
        dialog.deleteLater()
