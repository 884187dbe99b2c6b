"""The review's keys, in the gallery and on the map."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from qgis.PyQt.QtCore import QEvent, QObject, Qt
from qgis.PyQt.QtGui import QKeySequence

_ACCEPT = Qt.Key.Key_A, Qt.Key.Key_Return, Qt.Key.Key_Enter
_REJECT = Qt.Key.Key_R, Qt.Key.Key_Delete, Qt.Key.Key_Backspace
_COMMANDS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


class Decider(Protocol):
    def accept(self, kind: str = "") -> None: ...
    def reject(self) -> None: ...
    def classify(self, index: int) -> None: ...
    def undo(self) -> None: ...
    def redo(self) -> None: ...


class Keys(QObject):
    """An event filter. It claims its keys, some of which are also shortcuts of QGIS's."""

    def __init__(
        self, parent: QObject, decider: Decider, active: Callable[[], bool] = lambda: True
    ) -> None:
        super().__init__(parent)
        self._decider, self._active = decider, active

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            return False
        if not (self._active() and (command := self._command(event))):
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            command()
        return True

    def _command(self, event: Any) -> Callable[[], None] | None:
        key, modifiers = event.key(), event.modifiers()
        shifted = (
            modifiers == Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
        )
        if event.matches(QKeySequence.StandardKey.Redo) or (shifted and key == Qt.Key.Key_Z):
            return self._decider.redo
        if event.matches(QKeySequence.StandardKey.Undo):
            return self._decider.undo
        if modifiers & _COMMANDS:
            return None
        if Qt.Key.Key_1 <= key <= Qt.Key.Key_9:
            return partial(self._decider.classify, key - Qt.Key.Key_1)
        return (
            self._decider.accept
            if key in _ACCEPT
            else self._decider.reject
            if key in _REJECT
            else None
        )
