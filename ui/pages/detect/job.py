"""Runs a detection in the background, into a new result or into the one under review."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import QTimer

from ....core.detection.choice import Choice
from ....core.errors import ScaleError, YolsoError
from ....core.feedback import Feedback
from ....core.network.model import Model
from ....core.raster.face import MARGIN_LEFT_OUT
from ....core.results.description import DOCK, Description
from ....core.results.finds import Finds
from ....core.results.schema import TREES, WOODLAND
from ....core.results.words import counted
from ....qgis_io import storage
from ....qgis_io.detecting import detect_on
from ....qgis_io.geometry import from_shapely, reprojected
from ....qgis_io.map_source import MapSource
from ....qgis_io.maps import on_map
from ....qgis_io.project import project
from ...jobs import Job
from ...progress import is_busy
from ...review import edits
from ...review.review import Review
from ...workspace import Workspace


def start_detection(
    workspace: Workspace, area: Any, confidence: float | None, keep_margins: bool
) -> Job:
    """`area` is in the map's CRS, or None for all of it."""
    source, model = MapSource(workspace.raster()), workspace.model(reread=True)
    model_path = workspace.model_path
    about, review = on_map(Description(DOCK), workspace.raster()), workspace.review
    if sheet := review and review.sheets and review.sheets.in_hand:
        outline = reprojected(review.ground, review.result.anchor.crs(), source.crs)
        area = outline if area is None else area & outline
    options = replace(
        workspace.symbol_size(), confidence=confidence, area=area, keep_margins=keep_margins
    )
    joined = review.result.anchor.id() if review and _is_for(review, model) else ""
    folder, events = storage.home_folder(), set[str]()

    def write(found: Finds) -> Path:
        found.save(path := storage.fresh_file(source.name, folder))
        return path

    def work(feedback: Feedback) -> tuple[Finds, Choice, Path | None]:
        try:
            found, choice = detect_on(source, model_path, options, about, feedback)
        except ScaleError as error:
            advice = "Or, with the button beside Symbol size, drag a box round one symbol."
            raise ScaleError(f"{error} {advice}") from error
        return found, choice, None if joined else write(found)

    def deliver(outcome: tuple[Finds, Choice, Path | None]) -> None:
        if is_busy():
            QTimer.singleShot(200, workspace.reporting()(lambda: deliver(outcome)))
            return
        (found, choice, path), raster = outcome, project().mapLayer(source.layer_id)
        if not isinstance(raster, QgsRasterLayer):
            raise YolsoError(
                f"{source.name} was closed during the detection, so its result is not shown."
            )
        trees, woods = (len(found.features(role)) for role in (TREES, WOODLAND))
        both = f"{counted(trees, 'tree')} and {counted(woods, 'wood')}"
        finds = both if model.region_classes else counted(trees, "point")
        words = f"Found {finds} on {source.name}. {choice.describe()}"
        if MARGIN_LEFT_OUT in events:
            words += " The sheet's margin was left out."
        if not _return_to(workspace, joined, sheet or ""):
            workspace.open_record(storage.record_for(path or write(found)), raster)
            workspace.tell(words)
        elif workspace.act(edits.take_in, found) is not None:
            workspace.tell(f"{words} Your corrections and checked ground are as they were.")
            workspace.page_wanted.emit("review")

    job = workspace.run_job(f"Detecting on {source.name}", work, deliver)
    job.reported.connect(lambda name, _: events.add(name))
    return job


def _is_for(review: Review, model: Model) -> bool:
    """Not if it is of other symbols, or of some other place."""
    if not (
        {*review.points.classes} & {*model.point_classes}
        or {*review.woods.classes} & {*model.region_classes}
    ):
        return False
    extents = [layer.extent() for layer in review.edited_layers() if layer.featureCount()]
    if review.result.raster() or review.ground is None:
        return True
    return any(from_shapely(review.ground).intersects(extent) for extent in extents)


def _return_to(workspace: Workspace, anchor_id: str, sheet: str) -> bool:
    """The user may have turned to another review meanwhile, or removed this one."""
    if not (result := next((r for r in workspace.results if r.anchor.id() == anchor_id), None)):
        return False
    if not workspace.review or workspace.review.result.anchor is not result.anchor:
        workspace.open(result)
    if workspace.review and workspace.review.sheets and workspace.review.sheets.in_hand != sheet:
        workspace.turn_to(sheet)
    return True
