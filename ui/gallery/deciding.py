"""Applies a decision to the selection, moves on to the next item, and shows it on the map."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsGeometry
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QInputDialog, QMenu

from ..canvas import follow
from ..review import actions
from ..review.catalogue import Change
from ..review.desk import Desk
from ..review.pacing import is_pacing
from .view import Gallery

_MOST_TO_SELECT = 500


class Deciding:
    def __init__(self, desk: Desk, gallery: Gallery, canvas: QgsMapCanvas) -> None:
        self._desk, self._gallery, self._canvas = desk, gallery, canvas
        self._frame = QgsRubberBand(canvas, Qgis.GeometryType.Polygon)
        self._frame.setStrokeColor(canvas.selectionColor())
        self._frame.setSecondaryStrokeColor(QColor("black"))
        self._frame.setFillColor(QColor(0, 0, 0, 0))
        self._frame.setWidth(2)
        gallery.picked.connect(self._follow)
        desk.travelled.connect(self._show_undone)

    def accept(self, kind: str = "") -> None:
        self._decide(actions.accept, kind)

    def reject(self) -> None:
        self._decide(actions.reject)

    def classify(self, index: int) -> None:
        if (catalogue := self._gallery.catalogue) and index < len(catalogue.classes):
            self.accept(catalogue.classes[index])

    def classify_anew(self) -> None:
        name, given = QInputDialog.getText(self._gallery, "New Class", "Name of the class")
        if given and name.strip():
            self.accept(name.strip())

    def undo(self) -> None:
        if self._desk.review and not is_pacing():
            self._desk.review.history.undo()

    def redo(self) -> None:
        if self._desk.review and not is_pacing():
            self._desk.review.history.redo()

    def fill_with_classes(self, menu: QMenu) -> None:
        for index, name in enumerate(
            self._gallery.catalogue.classes if self._gallery.catalogue else ()
        ):
            key = f"\t{index + 1}" if index < 9 else ""
            menu.addAction(name.replace("&", "&&") + key, lambda name=name: self.accept(name))
        menu.addAction("New Class…", self.classify_anew)

    def pop_up(self, place: Any) -> None:
        menu = QMenu(self._gallery)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.addAction("Accept\tA", lambda: self.accept())
        menu.addAction("Reject\tR", self.reject)
        menu.addSeparator()
        self.fill_with_classes(menu)
        menu.popup(place)

    def frame_selection(self) -> None:
        """A box round the one selected point, which shows even where its layer is hidden."""
        self._frame.reset(Qgis.GeometryType.Polygon)
        review, catalogue = self._desk.review, self._gallery.catalogue
        if not (review and catalogue is review.points and self._gallery.isVisible()):
            return
        if len(rows := catalogue.selected()) == 1:
            box = catalogue.shape(rows[0]).boundingBox().buffered(0.65 * review.around.symbol)
            self._frame.setToGeometry(QgsGeometry.fromRect(box), review.result.anchor.crs())

    def close(self) -> None:
        self._canvas.scene().removeItem(self._frame)

    def _decide(self, action: Callable[..., list[Change]], *arguments: Any) -> None:
        gallery, catalogue = self._gallery, self._gallery.catalogue
        if not catalogue or not len(rows := catalogue.selected()):
            return
        positions, shown, on_map = gallery.positions(), len(gallery.rows), self._canvas.hasFocus()
        if (changes := self._desk.act(action, catalogue, rows, *arguments)) is None:
            return
        if on_map or not len(positions):
            # The user is looking at the map, which must stay where it is.
            self._select(changes)
            return
        catalogue.select([])
        gallery.go_to(positions[0] if len(gallery.rows) < shown else positions[-1] + 1)

    def _show_undone(self, changes: list[Change]) -> None:
        if len(rows := self._select(changes)) == 1 and self._gallery.hasFocus():
            self._follow(rows[0])

    def _select(self, changes: list[Change]) -> list[int]:
        if not (catalogue := self._gallery.catalogue) or len(changes) > _MOST_TO_SELECT:
            return []
        rows = np.unique(
            [c.row for c in changes if c.role in catalogue.roles and catalogue.holds(c.row)]
        )
        if len(rows):
            catalogue.select(rows)
        return list(rows)

    def _follow(self, row: int) -> None:
        if (review := self._desk.review) and (catalogue := self._gallery.catalogue):
            with self._desk.reporting():
                follow(
                    self._canvas,
                    catalogue.shape(row),
                    review.result.anchor.crs(),
                    review.around.symbol,
                )
