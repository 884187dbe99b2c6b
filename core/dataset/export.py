"""Adds one sheet to a dataset folder, or replaces some of its ground there, all or nothing."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from ..errors import RasterError, ScaleError
from ..features import Feature
from ..feedback import SILENT, Feedback
from ..files import SHAPEFILE_INDEXES
from ..network.model import load_model
from ..raster.lattice import LARGEST_SYMBOL_PX, lattice_for
from ..raster.scan import Scan
from ..raster.web import WebScan
from .earlier import is_ground, recorded_ground, refuse_losses, with_earlier_ground
from .formats import FORMATS, SHAPEFILES, manifest_of
from .labels import DatasetError, SheetLabels, area_of
from .layout import Layout, Outgoing
from .manifest import Entry, Manifest, write_manifest
from .naming import PIECE_MARK, free_stem, next_split
from .origin import Origin, origin_of
from .pixels import save_ground
from .tables import with_standard_fields
from .transaction import changing, files_in, recover

BORDER_SYMBOLS = 16
LEAST_BORDER_PX = 512
_EDITIONS = 1.25
"""Sheets that together claim so many times the ground are editions of it, not neighbours."""
_STALE_BESIDE = *SHAPEFILE_INDEXES, ".tif.aux.xml", ".tif.ovr"


@dataclass(frozen=True)
class Exported:
    name: str
    """What the sheet's files are called."""
    trees: int
    woods: int
    replaced: bool
    sheets: int
    """In the dataset now."""

    def summary(self) -> str:
        return (
            f"{'Replaced' if self.replaced else 'Added'} {self.name}: {self.trees:,} points and "
            f"{self.woods:,} woods. Sheets in the dataset: {self.sheets:,}."
        )


def export_sheet(
    folder: Path | str,
    scan: Scan,
    labels: SheetLabels,
    format: str = SHAPEFILES,
    symbol_size: float | None = None,
    feedback: Feedback = SILENT,
    address: str = "",
) -> Exported:
    """Export the labels on checked ground, less rejections and near misses, with its pixels.

    `symbol_size` is a symbol's height in the scan's pixels; None means that of whichever model
    reads the dataset. `address` tells web maps of the same name apart.

    What the dataset has of this map on other ground is kept.
    """
    folder = Path(folder)
    if symbol_size is not None and not 0 < symbol_size <= LARGEST_SYMBOL_PX:
        raise ScaleError(f"The symbol size must be above 0 and at most {LARGEST_SYMBOL_PX:,} px.")
    origin = origin_of(scan, labels.name, address)
    labels = _on_checked_ground(scan, labels, origin, feedback)
    recover(folder)
    known, *neighbours = _sheets_under(_manifest_for(folder, format), folder, origin, labels)
    export = partial(_export, folder, scan, origin, format, symbol_size, feedback)
    for stem in filter(None, neighbours):
        # Each keeps its ground, so that no label is in two sheets.
        ground = recorded_ground(_manifest_for(folder, format).sheets[stem])
        if is_ground((shared := labels.within(ground)).checked, scan):
            done = export(shared, stem)
            if not is_ground((labels := labels.within(labels.checked - ground)).checked, scan):
                return done
    return export(labels, known)


def _sheets_under(
    manifest: Manifest, folder: Path, origin: Origin, labels: SheetLabels
) -> list[str | None]:
    """The one that the export is of, or None if it is new. Then others that share ground."""
    if origin.dataset == folder.resolve():
        return [origin.name]
    of_map = {s: e for s, e in manifest.sheets.items() if e.source in origin.sources}
    if not origin.is_web:
        return [next((stem for stem, entry in of_map.items() if entry.name == origin.name), None)]
    # A web map has no sheets, so there it takes much the same ground as well as the same map.
    grounds = {stem: recorded_ground(entry) for stem, entry in of_map.items()}
    shares = {
        stem: (ground & labels.checked).area / min(ground.area, labels.checked.area)
        for stem, ground in grounds.items()
        if ground.area
    }
    same = max((s for s in shares if shares[s] > 0.5), key=shares.__getitem__, default=None)
    return [same, *(stem for stem in shares if shares[stem] and stem != same)]


def _export(
    folder: Path,
    scan: Scan,
    origin: Origin,
    format: str,
    symbol_size: float | None,
    feedback: Feedback,
    labels: SheetLabels,
    known: str | None,
) -> Exported:
    layout = FORMATS[format]
    with changing(folder) as change:
        manifest, earlier = _manifest_for(folder, format), shapely.Polygon()
        known = known if known in manifest.sheets else None
        if known:
            refuse_losses(labels, folder, manifest, known)
        if known and origin.dataset == folder.resolve():
            labels = _still_unlabelled(labels, manifest.sheets[known])
        elif known:
            labels, earlier = with_earlier_ground(labels, folder, manifest, known, scan)
        old = manifest.sheets[known] if known else None
        stem = known or free_stem(manifest, folder, layout, origin.name)
        symbol_size = symbol_size or origin.symbol_size
        if old and _is_file(scan):
            symbol_size = symbol_size or old.symbol_size
        symbol = symbol_size or _usual_symbol_size(scan, origin.georeferenced, layout)

        cutout = change.scratch / "cutout.tif"
        labels = _save_pixels(cutout, scan, labels, earlier, symbol or 0, feedback)
        labels = with_standard_fields(replace(labels, name=stem), origin.georeferenced)
        split = old.split if old else next_split(manifest)
        layout.write(Outgoing(labels, cutout, symbol, split, folder, change.staging, feedback))

        manifest.sheets[stem] = Entry(
            name=old.name if old else origin.name,
            source=origin.sources[0],
            symbol_size=symbol_size,
            georeferenced=origin.georeferenced,
            ground=labels.checked.wkt,
            split=split,
            files=[file for file in files_in(change.staging) if _belongs(file, stem, layout)],
            unlabelled=list(labels.unlabelled),
        )
        write_manifest(change.staging, manifest)
        feedback.check()
        change.commit(_with_side_files(old.files) if old else ())
    feedback.progress(1)
    return Exported(stem, len(labels.trees), len(labels.woodland), bool(old), len(manifest.sheets))


def refuse_mixed_sheets(
    names: Collection[str], checked: Iterable[Feature], ground: Any, has_crs: bool
) -> None:
    """Plain pages lie on top of each other, and so do editions. Place cannot tell them apart.

    `names` are those in the labels' field `sheet`, and `ground` is what is to be exported.
    """
    claims = (area_of(part.geometry) & ground for part in checked if part.fields.get("sheet"))
    if (not has_crs and len(names) > 1) or sum(c.area for c in claims) > _EDITIONS * ground.area:
        raise DatasetError(
            "These layers hold several sheets that lie on top of each other, so their labels would "
            "be mixed. Import or search one sheet at a time."
        )


def _is_file(scan: Scan) -> bool:
    return not isinstance(scan, WebScan)


def _still_unlabelled(labels: SheetLabels, old: Entry) -> SheetLabels:
    """An import gives an empty layer for what nobody labelled, which must not come to mean none."""
    empty = (kind for kind in old.unlabelled if not getattr(labels, kind))
    return replace(labels, unlabelled=tuple(dict.fromkeys([*labels.unlabelled, *empty])))


def _on_checked_ground(
    scan: Scan, labels: SheetLabels, origin: Origin, feedback: Feedback
) -> SheetLabels:
    if labels.checked is None and not _is_file(scan):
        raise DatasetError(f"{scan.name} is a web map, with no edge. Say what ground is checked.")
    labels = labels.tidied().in_crs(scan.crs).tidied()
    if labels.checked is None:
        labels = replace(labels, checked=origin.checked)
    if labels.checked is not None and labels.checked.is_empty:
        raise DatasetError(f"No ground of {scan.name} is checked, so there is nothing to export.")
    on_sheet = replace(labels, checked=None).within(scan.footprint())
    if (labels.trees or labels.woodland) and not (on_sheet.trees or on_sheet.woodland):
        raise DatasetError(
            f"None of the labels lie on {scan.name}. Are they of this map, and is their CRS right?"
        )
    kept = labels.within(scan.footprint())
    if kept.checked.is_empty:
        raise DatasetError(f"The checked ground does not overlap {scan.name}.")
    if outside := len(labels.trees) - len(kept.trees):
        feedback.info(f"Left out {outside:,} points that are not on checked ground.")
    return kept


def _manifest_for(folder: Path, format: str) -> Manifest:
    manifest = manifest_of(folder) or Manifest(format)
    if manifest.layout != format:
        held = FORMATS[manifest.layout].title if manifest.layout in FORMATS else manifest.layout
        raise DatasetError(
            f"{folder} holds a dataset in another format ({held}). "
            "Choose that format, or another folder."
        )
    undeleted = {
        stem: entry
        for stem, entry in manifest.sheets.items()
        if any((folder / file).exists() for file in entry.essential_files())
    }
    return Manifest(format, undeleted)


def _usual_symbol_size(scan: Scan, georeferenced: bool, layout: Layout) -> float | None:
    """That of the bundled model's symbols, if the map could be of its series."""
    model = load_model()
    try:
        if not georeferenced:
            raise ScaleError(f"{scan.name} is not georeferenced.")
        return float(model.symbol_px / lattice_for(scan, model).scan_pixel(scan)[1])
    except ScaleError as error:
        if layout.has_boxes:
            raise ScaleError(
                f"{layout.title} needs a box for each symbol, and their size on {scan.name} is "
                "unknown. Set SYMBOL_SIZE to the height of one symbol in the image's pixels."
            ) from error
        return None


def _save_pixels(
    path: Path, scan: Scan, labels: SheetLabels, earlier: Any, symbol: float, feedback: Feedback
) -> SheetLabels:
    """Returns the labels, less those on ground that could not be read.

    `earlier` is the ground that the dataset has already, none of which may be lost.
    """
    ground = area_of(shapely.transform(labels.checked, scan.from_map))
    border = max(LEAST_BORDER_PX, BORDER_SYMBOLS * symbol)
    scan.take_unread()
    save_ground(path, scan, ground.buffer(border, cap_style="square", join_style="mitre"), feedback)
    unread = scan.take_unread()
    # A symbol beside a hole in the map may be cut by it.
    unread = unread.buffer(symbol * abs(scan.geotransform[1]), join_style="mitre")
    if not (unread & labels.checked).area:
        return labels
    if (unread & earlier).area:
        raise RasterError(
            f"{scan.name} did not deliver all the ground that the dataset has of it here, so "
            "nothing was changed. Export again once the server delivers it."
        )
    kept = labels.within(labels.checked - unread)
    if kept.checked.is_empty:
        raise RasterError(
            f"None of the checked ground could be read from {scan.name}. The server may be down."
        )
    feedback.warn(
        f"{1 - kept.checked.area / labels.checked.area:.0%} of the checked ground could not be "
        f"read from {scan.name}, and is left out with its {len(labels.trees) - len(kept.trees):,} "
        "points. Export again once the server delivers it."
    )
    return kept


def _belongs(file: str, stem: str, layout: Layout) -> bool:
    """Whether a file is one sheet's, and not an index of the whole dataset."""
    starts = (pattern.rpartition(".")[0].format(stem) for pattern in layout.sheet_files)
    return any(file.startswith((f"{start}.", start + PIECE_MARK)) for start in starts)


def _with_side_files(files: list[str]) -> list[str]:
    """QGIS leaves indexes and statistics beside the files, which would be wrong for new ones."""
    stems = {file.rpartition(".")[0] for file in files}
    return [*files, *({stem + end for stem in stems for end in _STALE_BESIDE} - set(files))]
