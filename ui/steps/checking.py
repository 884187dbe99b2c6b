"""Marks ground as checked, and says how much is."""

from typing import TYPE_CHECKING, Any

import shapely
from qgis.PyQt.QtWidgets import QMenu, QPushButton

from ...algorithms.geometry import from_shapely
from ...core.features import CANDIDATE, DETECTED, TREE_STATUSES
from ..canvas import view_outline
from ..review import actions
from ..review.desk import Desk
from ..review.features import checked_ground, unread_ground
from ..review.results import CHECKED
from ..review.review import Review
from ..widgets import action, button, counted
from .tally import point_noun

if TYPE_CHECKING:
    from ..dock import Dock
    from ..tools.toolbar import Tools

_TIP = "Say that every tree and wood on some ground is now right. Only checked ground is exported."


class Checking(QMenu):
    def __init__(self, dock: "Dock", tools: "Tools") -> None:
        super().__init__(dock)
        self._dock, self._desk = dock, dock.desk
        hint = "Click the corners of the checked ground, and right-click to finish."
        self.whole = action(self, "mActionZoomFullExtent", "The Whole Sheet", self._mark_whole)
        self.view = action(self, "mActionSetToCanvasExtent", "The Current View", self._mark_view)
        self.drawn = action(
            self,
            "mActionCapturePolygon",
            "Draw an Area",
            lambda: tools.borrow("mActionAddFeature", CHECKED, hint),
        )
        self.undone = action(
            self, "mActionDeselectAll", "Uncheck the Current View", self._unmark_view
        )
        self.addActions([self.whole, self.view, self.drawn])
        self.addSeparator()
        self.addAction(self.undone)
        self.aboutToShow.connect(lambda: self.whole.setEnabled(self._desk.ground is not None))

    def button(self) -> QPushButton:
        made = button("", "Mark Checked", tip=_TIP)
        made.setMenu(self)
        return made

    def _mark_whole(self) -> None:
        if self._desk.ground is not None:
            self._desk.act(actions.mark_checked, self._desk.ground)

    def _mark_view(self) -> None:
        with self._desk.reporting():
            if (view := self._view()).area:
                self._desk.act(actions.mark_checked, view)
            else:
                self._dock.warn("None of this sheet is in view.")

    def _unmark_view(self) -> None:
        with self._desk.reporting():
            self._desk.act(actions.unmark_checked, self._view())

    def _view(self) -> Any:
        review, ground = self._desk.review, self._desk.ground
        view = view_outline(self._dock.iface.mapCanvas(), review.result.anchor.crs())  # type: ignore[union-attr]
        return view if ground is None else (view & ground).buffer(0)


def exportable_ground(desk: Desk) -> Any:
    """Checked, on the sheet in hand, and searched: ground that a server withheld is not."""
    if not desk.review:
        return None
    ground = checked_ground(desk.review)
    if ground.area and desk.ground is not None:
        ground = ground & desk.ground
    if ground.area:
        ground = (ground - unread_ground(desk.review)).buffer(0)
    return ground if ground.area else None


def describe_checked(review: Review, ground: Any, sheet: Any) -> str:
    shapely.prepare(ground)
    points, woods, outline, noun = (
        review.points,
        review.woods,
        from_shapely(ground),
        point_noun(review),
    )
    inside = shapely.intersects_xy(ground, points.table["x"], points.table["y"])
    trees, unconfirmed, missed = (
        int((inside & points.having(statuses)).sum())
        for statuses in (TREE_STATUSES, [DETECTED], [CANDIDATE])
    )
    wooded = sum(outline.intersects(woods.shape(row)) for row in woods.rows(TREE_STATUSES))
    if sheet is None:
        share = f"{review.around.hectares(outline) or 0:,.1f} ha"
    else:
        share = f"{ground.area / sheet.area:.0%} of the sheet"
    words = [f"{share} is checked, with {counted(trees, noun)} and {counted(wooded, 'wood')}."]
    if unconfirmed:
        words.append(f"That includes {counted(unconfirmed, noun)} that you have not confirmed.")
    if missed:
        words.append(f"{counted(missed, 'near miss')} there will be taught as background.")
    return "\n\n".join(words)
