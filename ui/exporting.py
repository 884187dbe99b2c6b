"""Adds the open review's checked ground to the dataset, for the pages that export and retrain."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..core.dataset.export import Exported, export_sheet, refuse_mixed_sheets
from ..core.dataset.labels import SheetLabels
from ..core.dataset.manifest import read_manifest
from ..core.errors import YolsoError
from ..core.feedback import Feedback
from ..core.results.schema import CHECKED, TREE_STATUSES, UNREAD
from ..core.review.view import view_of
from ..qgis_io.geometry import crs_text, reprojected
from ..qgis_io.label_layers import refuse_unsaved_edits, reload_layers
from ..qgis_io.map_source import MapSource, open_near
from ..qgis_io.project import project
from .jobs import Job
from .review.reading import whole_features
from .review.review import Review
from .workspace import Workspace

NO_REVIEW = "There is nothing to export yet. Detect and review a map first."
UNCHECKED = (
    "No ground is checked yet. Mark the ground on which every tree and wood is right. Only that "
    "is exported, so that a missed tree is never taught as background."
)


def exportable_ground(review: Review | None) -> Any:
    """Checked, on the sheet in hand, and searched: ground that a server withheld is not."""
    if not review:
        return None
    ground = review.checked_ground()
    if ground.area and review.ground is not None:
        ground = ground & review.ground
    if ground.area:
        ground = (ground - review.result.ground(UNREAD)).buffer(0)
    return ground if ground.area else None


def can_export(workspace: Workspace) -> bool:
    return bool(workspace.raster()) and exportable_ground(workspace.review) is not None


def start_export(workspace: Workspace, then: Callable[[Path], None] | None = None) -> Job | None:
    """On success `then` gets the folder. Returns None, having told the user why, if it cannot."""
    dataset, layers = workspace.dataset, set(project().mapLayers())
    folder, subjects = dataset.folder(), dataset.subjects()

    def finish(_: Exported) -> None:
        reload_layers(project(), folder)
        if layers & project().mapLayers().keys():  # Otherwise another project is open.
            dataset.choose(str(folder), subjects)
        if then:
            then(folder)

    with workspace.reporting():
        if dataset.job is not None:
            raise YolsoError("An export is running already.")
        dataset.job = workspace.run_job("Exporting labels", _work(workspace, folder), finish)
        dataset.job.ended.connect(lambda: setattr(dataset, "job", None))
        dataset.exporting.emit(dataset.job)
        return dataset.job
    return None


def _work(workspace: Workspace, folder: Path) -> Callable[[Feedback], Exported]:
    """Takes all that the export needs of the layers now, since it runs on another thread."""
    if not (review := workspace.review):
        raise YolsoError(NO_REVIEW)
    refuse_unsaved_edits(project(), folder)
    review.attach()
    if (checked := exportable_ground(review)) is None:
        raise YolsoError(UNCHECKED)
    review.refuse_filters()
    crs, manifest = review.result.anchor.crs(), read_manifest(folder)
    if not review.sheets:
        fields = ((layer, layer.fields().indexOf("sheet")) for layer in review.edited_layers())
        names = {name for layer, at in fields if at >= 0 for name in layer.uniqueValues(at) if name}
        claims = whole_features(review.result.layers[CHECKED], checked.bounds).values()
        refuse_mixed_sheets(names, claims, checked, crs.isValid())
    source, model, size = MapSource(workspace.raster()), workspace.model(), workspace.symbol_size()
    format_name = manifest.layout if manifest else workspace.dataset.format
    trees, woods = (
        index.features_later(np.flatnonzero(index.having(TREE_STATUSES)))
        for index in (review.points, review.woods)
    )
    near, labels_crs = reprojected(checked, crs, source.crs), crs_text(crs)
    is_sized = size.symbol_metres or (workspace.model_path and model.metres_per_px)

    def work(feedback: Feedback) -> Exported:
        scan, pixels = open_near(source, model, size, near, feedback), size.symbol_size
        if is_sized and not pixels and scan.georeferenced:
            pixels = float(1 / view_of(scan, model, size).symbols.scan_pixel(scan)[1])
        labels = SheetLabels(scan.name, trees(), woods(), checked, labels_crs)
        return export_sheet(folder, scan, labels, format_name, pixels, feedback, source.address)

    return work
