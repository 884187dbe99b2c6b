"""Click to add a point, click one to select it, drag one to move it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from qgis.core import QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent
from qgis.PyQt.QtCore import QPoint, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication

from ...core.errors import YolsoError
from ...core.results.schema import CANDIDATE
from ...core.review.snap import Match
from ..canvas import place_in
from ..review import edits
from ..review.index import Change
from ..workspace import Workspace
from .sketch import SketchTool
from .snapping import Snapping

_GRAB_PX, _REST_MS = 8, 80
_CONTROL = "⌘" if sys.platform == "darwin" else "Ctrl"
HINT = f"Click to add, drag to move. Hold {_CONTROL} to place a point exactly."
_UNSNAPPED = "No symbol matched there, so the point is just where you put it."


class PointTool(SketchTool):
    menu_wanted = pyqtSignal(QPoint)

    def __init__(self, canvas: QgsMapCanvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace, self._snapping = canvas, workspace, Snapping(workspace)
        self._held: int | None = None
        self._is_dragging = False
        self._resting = QTimer(self, singleShot=True, interval=_REST_MS, timeout=self._aim)

    def look_ahead(self) -> None:
        """Cut the templates while the user is still aiming."""
        self._snapping.prepare(middle := self._place(self._canvas.center()))
        self._snapping.look_ahead(middle)

    def close(self) -> None:
        self._snapping.close()

    def is_idle(self) -> bool:
        return self._snapping.is_idle()

    def canvasPressEvent(self, event: Any) -> None:
        self.let_go()
        if self._workspace.review:
            with self._workspace.reporting():
                self._held, self._is_dragging = self._point_at(event.pixelPoint()), False
                self.corners = [event.pixelPoint()]

    def canvasMoveEvent(self, event: Any) -> None:
        self._resting.start()
        if self._held is not None and self._has_dragged(event):
            self._is_dragging = True
            self.band.draw(QgsGeometry.fromPointXY(event.mapPoint()))

    def canvasReleaseEvent(self, event: Any) -> None:
        held, dragged, review = self._held, self._has_dragged(event), self._workspace.review
        if not (self.let_go() and review and (held is None or review.points.holds(held))):
            return
        exact = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if event.button() == Qt.MouseButton.RightButton:
            if held is not None:
                if held not in review.points.selected():
                    review.points.select([held])
                self.menu_wanted.emit(self._canvas.mapToGlobal(event.pixelPoint()))
        elif event.button() != Qt.MouseButton.LeftButton:
            return
        elif held is not None and dragged:
            start = review.points.item(held)[:2]
            self._put(
                event, exact, lambda match: self._workspace.act(edits.move_point, start, match.xy)
            )
        elif held is not None and self._is_missed(held) and not event.modifiers():
            place = review.points.item(held)[:2]
            self._workspace.act(edits.add_point, place)
            if (row := review.points.nearest(*place, 0)) is not None:
                review.points.select([row])
        elif held is not None and not exact:
            adding = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            review.points.select(list({held} ^ set(review.points.selected() if adding else ())))
        elif not dragged:
            self._put(event, exact, self._add)

    def _is_missed(self, row: int) -> bool:
        """A near miss may not be drawn, so a click on it means what it would on bare map."""
        review: Any = self._workspace.review
        return review.points.item(row).status == CANDIDATE and not review.is_search()

    def _aim(self) -> None:
        with suppress(YolsoError):
            self._snapping.look_ahead(
                self._place(self.toMapCoordinates(self._canvas.mouseLastXY()))
            )

    def _add(self, match: Match) -> list[Change] | None:
        return self._workspace.act(edits.add_point, match.xy, match.kind if match.good else "")

    def _put(
        self, event: QgsMapMouseEvent, exact: bool, edit: Callable[[Match], list[Change] | None]
    ) -> None:
        def finish(match: Match) -> None:
            if (changes := edit(match)) and (review := self._workspace.review):
                row = review.points.nearest(*match.xy, review.around.symbol)
                review.points.select([changes[0].row if row is None else row])
            self._workspace.hinted.emit(HINT if match.good or exact else _UNSNAPPED)

        with self._workspace.reporting():
            xy = self._place(event.mapPoint())
            if exact:
                finish(Match(xy, 0, "", False))
            else:
                self._snapping.snap(xy, finish)

    def _point_at(self, pixel: QPoint) -> int | None:
        (x, y), (far_x, far_y) = (
            self._place(self.toMapCoordinates(pixel + QPoint(across, 0)))
            for across in (0, _GRAB_PX)
        )
        review = self._workspace.review
        return review.points.nearest(x, y, abs(complex(far_x - x, far_y - y))) if review else None

    def _place(self, point: QgsPointXY) -> tuple[float, float]:
        if not (review := self._workspace.review):
            return point.x(), point.y()
        return place_in(self._canvas, point, review.result.anchor.crs())

    def _has_dragged(self, event: QgsMapMouseEvent) -> bool:
        if not self.corners:
            return False
        moved = (event.pixelPoint() - self.corners[0]).manhattanLength()
        return self._is_dragging or moved >= QApplication.startDragDistance() / 2
