"""Click inside a parcel to make it a wood."""

from functools import partial
from typing import Any

import shapely
from qgis.core import QgsPointXY
from qgis.gui import QgsMapToolEmitPoint
from qgis.PyQt.QtCore import Qt

from ..canvas import place_in
from ..reader import Reader
from ..review import edits
from ..workspace import Workspace

HINT = "Click inside a parcel. Its drawn boundary becomes the wood's outline."


class ParcelTool(QgsMapToolEmitPoint):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.canvas)
        self._workspace, self.reader = workspace, Reader()
        self.canvasClicked.connect(self._clicked)

    def look_ahead(self) -> None:
        """Trace what is in view while the user is still aiming. A web map is not asked for more."""
        self.reader.restart()
        if self._workspace.review and self._workspace.map_is_file():
            lookup, middle = self._lookup_at(self._workspace.canvas.center())
            self.reader.ask(partial(lookup.trace_ahead, middle, self.reader.feedback))

    def _clicked(self, point: QgsPointXY, button: Qt.MouseButton) -> None:
        def add(outline: Any) -> None:
            if review and self._workspace.review is review:
                changes = self._workspace.act(edits.add_wood, outline) or []
                review.woods.select([c.row for c in changes if c.before is None][:1])

        if (review := self._workspace.review) and button == Qt.MouseButton.LeftButton:
            with self._workspace.reporting():
                lookup, place = self._lookup_at(point)
                self._workspace.run_job("Tracing a parcel", partial(lookup.parcel, place), add)

    def _lookup_at(self, point: QgsPointXY) -> tuple[Any, Any]:
        review: Any = self._workspace.review
        xy = place_in(self._workspace.canvas, point, review.result.anchor.crs())
        return review.stamps.lookup(), shapely.Point(xy)
