"""The review's map tools. Woods are drawn and reshaped with QGIS's own."""

from contextlib import suppress
from functools import partial
from typing import Any

from qgis.PyQt.QtWidgets import QToolBar

from ...core.errors import YolsoError
from ...core.results.schema import WOODLAND
from ..review import edits
from ..widgets import action
from ..workspace import Workspace
from . import parcel, points
from .base import Switch, start_qgis_tool

_BORROWED = {
    "mActionAddFeature": ("Draw a wood", "Click each corner, and right-click to finish."),
    "mActionVertexToolActiveLayer": (
        "Move a wood's corners",
        "Click a corner, then its new place.",
    ),
    "mActionReshapeFeatures": (
        "Reshape a wood",
        "Draw the new edge across the old, and right-click.",
    ),
    "mActionSplitFeatures": ("Split a wood", "Draw a line across the wood, and right-click."),
}
"""By the name of QGIS's action, a title and a hint."""
_ICONS = {"mActionAddFeature": "mActionCapturePolygon", "mActionReshapeFeatures": "mActionReshape"}


class Tools(QToolBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._canvas = workspace, workspace.canvas
        self.setIconSize(workspace.iface.iconSize(True))
        self.point_tool = points.PointTool(self._canvas, workspace)
        self.points = Switch(
            self, self.point_tool, "mActionCapturePoint", "Add and move points on the map"
        )
        self.points.action.setIconText("Add or Move")
        text = "Click inside a parcel to make it a wood"
        self.parcel_tool = parcel.ParcelTool(workspace)
        self.parcels = Switch(self, self.parcel_tool, "mActionFillRing", text)
        self.for_woods = [self.parcels.action]
        for name, (text, hint) in _BORROWED.items():
            start = partial(start_qgis_tool, workspace, name, WOODLAND, hint)
            self.for_woods.append(action(self, _ICONS.get(name, name), text, start))
        merge = partial(workspace.act, edits.merge_selected_woods)
        self.for_woods.append(
            action(self, "mActionMergeFeatures", "Merge the selected woods", merge)
        )
        self.addActions([self.points.action, *self.for_woods])
        self._canvas.mapToolSet.connect(self._tool_set)
        self._canvas.extentsChanged.connect(self._look_ahead)
        for switch in (self.points, self.parcels):
            switch.tool.deactivated.connect(lambda: self._workspace.hinted.emit(""))

    def offer(self, for_points: bool | None) -> None:
        """None puts all the tools away."""
        self.points.action.setVisible(for_points is not False)
        for each in self.for_woods:
            each.setVisible(for_points is False)
        for switch, wanted in ((self.points, True), (self.parcels, False)):
            if for_points is not wanted:
                switch.off()

    def points_on(self) -> None:
        if self.points.action.isVisible() and not self.points.is_on():
            self.points.action.trigger()

    def is_on(self) -> bool:
        return self.points.is_on() or self.parcels.is_on()

    def shut_down(self) -> None:
        self._canvas.mapToolSet.disconnect(self._tool_set)
        self._canvas.extentsChanged.disconnect(self._look_ahead)
        self.point_tool.close()
        self.parcel_tool.reader.close()
        self.points.close()
        self.parcels.close()

    def _tool_set(self, tool: Any, _: Any) -> None:
        hints = {self.points.tool: points.HINT, self.parcels.tool: parcel.HINT}
        self._workspace.hinted.emit(hints.get(tool, ""))
        self._look_ahead()

    def _look_ahead(self) -> None:
        if self.is_on():
            with suppress(YolsoError):
                (self.point_tool if self.points.is_on() else self.parcel_tool).look_ahead()
