"""Keeps what a dataset has of a sheet outside the ground that is being exported."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from ..feedback import SILENT
from ..raster.scan import Scan
from ..results.schema import WOODLAND_FIELDS
from ..vectors import read_features
from .formats import FORMATS, SHAPEFILES
from .labels import DatasetError, SheetLabels, area_of
from .manifest import Entry, Manifest
from .naming import PIECE_MARK
from .origin import checked_in


def recorded_ground(entry: Entry) -> Any:
    return area_of(shapely.from_wkt(entry.ground or "POLYGON EMPTY"))


def is_ground(outline: Any, scan: Scan) -> bool:
    """As against the slivers that rounding leaves."""
    pixel = (scan.footprint().area / scan.pixels.width / scan.pixels.height) ** 0.5
    return not outline.buffer(-pixel).is_empty


def refuse_losses(new: SheetLabels, folder: Path, manifest: Manifest, stem: str) -> None:
    """An export writes the sheet's files anew, from the layers that it is given."""
    entry = manifest.sheets[stem]
    if not _is_whole(entry, folder):
        return
    for kind in sorted(set(new.unlabelled) - set(entry.unlabelled)):
        if any(getattr(piece, kind) for piece in _pieces(folder, manifest, stem)):
            raise DatasetError(
                f"The dataset has {kind} of {stem}, which an export without that layer would "
                "drop. Export both layers together, or choose another folder."
            )
    for file in (folder / name for name in entry.files if name.endswith(".shp")):
        rows = read_features(file)[0]
        used = {n for row in rows for n, value in row.fields.items() if value not in (None, "")}
        if added := sorted(used - {*WOODLAND_FIELDS, "id"}):
            raise DatasetError(
                f"{file} has your field {added[0]}, which an export would drop. Save a copy "
                "elsewhere and delete the field here, or choose another folder."
            )


def _is_whole(entry: Entry, folder: Path) -> bool:
    return all((folder / file).is_file() for file in entry.essential_files())


def _pieces(folder: Path, manifest: Manifest, stem: str) -> list[SheetLabels]:
    sheets = FORMATS[manifest.layout].read(folder, SILENT).sheets
    return [sheet.labels for sheet in sheets if sheet.name.split(PIECE_MARK)[0] == stem]


def with_earlier_ground(
    new: SheetLabels, folder: Path, manifest: Manifest, stem: str, scan: Scan
) -> tuple[SheetLabels, Any]:
    """The sheet's labels after the export, and all the ground that it had before."""
    entry = manifest.sheets[stem]
    before = recorded_ground(entry)
    if (is_whole := _is_whole(entry, folder)) and manifest.layout == SHAPEFILES:
        # It may have been edited since the manifest was written.
        before = checked_in(folder / f"{stem}_checked.shp")
    if not is_whole or not is_ground((before or scan.footprint()) - new.checked, scan):
        return new, before if is_whole else shapely.Polygon()
    pieces = [piece.in_crs(scan.crs) for piece in _pieces(folder, manifest, stem)]
    pictured = shapely.union_all([piece.checked for piece in pieces])
    if manifest.layout == SHAPEFILES:
        before = pictured
    elif before.is_empty and is_ground(pictured - new.checked, scan):
        raise DatasetError(
            f"{folder} does not record which ground of {stem} was checked, so it cannot keep the "
            "rest. Export ground that covers all of it, or choose another folder."
        )
    if not is_ground(rest := area_of(before - new.checked), scan):
        return new, before
    if differing := set(new.unlabelled) ^ set(entry.unlabelled):
        raise DatasetError(
            f"The dataset has other ground of {stem}, and {' and '.join(sorted(differing))} would "
            "be labelled on only some of it. Export the same layers, or choose another folder."
        )
    kept = [piece.within(rest) for piece in pieces]
    trees = (tree for piece in kept for tree in piece.trees)
    return replace(
        new,
        trees=[*new.trees, *(tree for tree in trees if not new.checked.intersects(tree.geometry))],
        woodland=[*new.woodland, *(wood for piece in kept for wood in piece.woodland)],
        checked=area_of(new.checked | before),
    ), before
