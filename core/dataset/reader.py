"""Opens a dataset folder in any of the formats."""

from dataclasses import replace
from pathlib import Path

from ..feedback import SILENT, Feedback
from ..raster.file import FileScan
from .formats import FORMATS
from .labels import DatasetError, SheetLabels, class_names
from .manifest import Entry, Manifest, read_manifest
from .naming import PIECE_MARK
from .sheets import Dataset, Sheet
from .transaction import recover

_ESSENTIAL = ".shp", ".shx", ".dbf", ".tif", ".png", ".jpg", ".csv", ".txt", ".xml"


def open_dataset(folder: Path | str, feedback: Feedback = SILENT) -> Dataset:
    """Reads all the labels and no pixels. Its notes go to `feedback` too."""
    folder = Path(folder)
    if not folder.is_dir():
        raise DatasetError(f"There is no folder {folder}. Choose the folder of a dataset.")
    recover(folder)
    manifest = read_manifest(folder) or Manifest(_evident_format(folder))
    if manifest.layout not in FORMATS:
        raise DatasetError(f"{folder} is in a format unknown to this version: {manifest.layout}.")
    for stem, entry in manifest.sheets.items():
        _check_whole(folder, stem, entry)
    incoming = FORMATS[manifest.layout].read(folder, feedback)
    if not incoming.sheets:
        raise DatasetError(f"The dataset {folder} has no sheets. Export one to it first.")

    sheets, left_out = [], 0
    for labels, scan in incoming.sheets:
        labels = labels.tidied()
        sheets.append(_sheet(labels, scan, manifest.sheets.get(labels.name.split(PIECE_MARK)[0])))
        left_out += len(labels.trees) - len(sheets[-1].labels.trees)
    if left_out:
        incoming.notes.append(f"Left out {left_out:,} points that are not on checked ground.")
    for note in incoming.notes:
        feedback.info(note)
    points = class_names(tree for sheet in sheets for tree in sheet.labels.trees)
    regions = class_names(wood for sheet in sheets for wood in sheet.labels.woodland)
    return Dataset(
        folder,
        manifest.layout,
        sheets,
        tuple(dict.fromkeys(incoming.point_classes + points)),
        tuple(dict.fromkeys(incoming.region_classes + regions)),
        incoming.notes,
        incoming.duplicates,
    )


def _evident_format(folder: Path) -> str:
    for name, layout in FORMATS.items():
        if any(next(folder.glob(mark), None) for mark in layout.marks):
            return name
    raise DatasetError(
        f"{folder} is not a dataset. It should hold files such as SHEET_trees.shp, as exported, "
        "or the YOLSO authors' pointclasses.txt, points, regions and tiles."
    )


def _check_whole(folder: Path, stem: str, entry: Entry) -> None:
    """A lost file would pass for ground with nothing on it. A whole sheet may be deleted."""
    needed = [f for f in entry.files if f.endswith(_ESSENTIAL) and not f.endswith(".aux.xml")]
    missing = [file for file in needed if not (folder / file).is_file()]
    if missing and missing != needed:
        raise DatasetError(
            f"{folder / missing[0]} is missing. Export {stem} again, or delete all of its files."
        )


def _sheet(labels: SheetLabels, scan: FileScan | None, entry: Entry | None) -> Sheet:
    if scan:
        sheet = Sheet(labels.within(scan.footprint()), Path(scan.path), None, scan.georeferenced)
    else:
        sheet = Sheet(labels if labels.checked is None else labels.within(labels.checked))
    if entry is None:
        return sheet
    # Someone may have added to the files since.
    unlabelled = tuple(kind for kind in entry.unlabelled if not getattr(labels, kind, None))
    labels = replace(sheet.labels, unlabelled=unlabelled)
    georeferenced = entry.georeferenced and sheet.georeferenced
    return Sheet(labels, sheet.image, entry.symbol_size, georeferenced, entry.source)
