"""The review's map tools. Woods are drawn and reshaped with QGIS's own."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QAction, QToolBar

from ..review import actions
from ..review.results import WOODLAND
from ..widgets import action
from . import parcel, points
from .base import Switch

if TYPE_CHECKING:
    from ..dock import Dock

_BORROWED = (
    (
        "mActionAddFeature",
        "mActionCapturePolygon",
        "Draw a wood",
        "Click each corner, and right-click to finish.",
    ),
    (
        "mActionVertexToolActiveLayer",
        "mActionVertexToolActiveLayer",
        "Move a wood's corners",
        "Click a corner, then its new place.",
    ),
    (
        "mActionReshapeFeatures",
        "mActionReshape",
        "Reshape a wood",
        "Draw the new edge across the old, and right-click.",
    ),
    (
        "mActionSplitFeatures",
        "mActionSplitFeatures",
        "Split a wood",
        "Draw a line across the wood, and right-click.",
    ),
)


class Tools(QToolBar):
    hinted = pyqtSignal(str)

    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self._dock, self._desk, self._canvas = dock, dock.desk, dock.iface.mapCanvas()
        self.setIconSize(dock.iface.iconSize(True))
        self.point_tool = points.PointTool(self._canvas, dock.desk)
        self.point_tool.hinted.connect(self.hinted)
        self.points = Switch(
            self, self.point_tool, "mActionCapturePoint", "Add and move points on the map"
        )
        self.points.action.setIconText("Add or Move")
        self.parcels = Switch(
            self,
            parcel.ParcelTool(dock),
            "mActionFillRing",
            "Click inside a parcel to make it a wood",
        )
        self.for_woods = [self.parcels.action]
        for name, picture, text, hint in _BORROWED:
            self.for_woods.append(
                action(self, picture, text, partial(self.borrow, name, WOODLAND, hint))
            )
        self.for_woods.append(
            action(self, "mActionMergeFeatures", "Merge the selected woods", self._merge)
        )
        self.addActions([self.points.action, *self.for_woods])
        self._canvas.mapToolSet.connect(self._tool_set)
        for switch in (self.points, self.parcels):
            switch.tool.deactivated.connect(lambda: self.hinted.emit(""))

    def offer(self, for_points: bool | None) -> None:
        """None puts all the tools away."""
        self.points.action.setVisible(for_points is not False)
        for each in self.for_woods:
            each.setVisible(for_points is False)
        for switch, wanted in ((self.points, True), (self.parcels, False)):
            if for_points is not wanted:
                switch.off()

    def is_on(self) -> bool:
        return self.points.is_on() or self.parcels.is_on()

    def borrow(self, name: str, role: str, hint: str) -> None:
        """Start one of QGIS's digitising tools on one of the review's layers."""
        if not (review := self._desk.review):
            return
        with self._desk.reporting():
            review.begin_editing()
            self._dock.iface.setActiveLayer(review.result.layers[role])
            # With a selection, they would split or reshape only that.
            review.result.layers[role].removeSelection()
            if tool := self._dock.iface.mainWindow().findChild(QAction, name):
                tool.trigger()
                self.hinted.emit(hint)

    def shut_down(self) -> None:
        self._canvas.mapToolSet.disconnect(self._tool_set)
        self.point_tool.close()
        self.points.close()
        self.parcels.close()

    def _merge(self) -> None:
        self._desk.act(actions.merge_selected_woods)

    def _tool_set(self, tool: Any, _: Any) -> None:
        hints = {self.points.tool: points.HINT, self.parcels.tool: parcel.HINT}
        self.hinted.emit(hints.get(tool, ""))
