"""Places each sheet on the lattice, opening only the files that are new or have changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import shapely

from ..detection.advice import advise_on_model
from ..detection.detect import Options, searchable_ground
from ..errors import LimitError, RasterError, YolsoError
from ..feedback import Feedback
from ..network.model import Model
from ..raster.crs import plane_unit
from ..raster.file import FileScan
from ..raster.lattice import Lattice, check_scale, lattice_for
from ..raster.window import Window
from .overlaps import shared_ground
from .plan import Sheet, as_footprint
from .sources import Source, still_exists

MAX_WEB_SQUARES = 50_000


@dataclass(frozen=True)
class Catalogue:
    sheets: list[Sheet]
    changed: list[Sheet]
    removed: list[Sheet]
    away: set[str]
    """Sheets of earlier runs whose files cannot be reached now. Their results stand."""


def choose_lattice(
    sources: Sequence[Source], model: Model, options: Options, crs: str, feedback: Feedback
) -> Lattice:
    """That of the first usable sheet, preferring one that says what its CRS is."""
    without_crs: list[Lattice] = []
    errors = []
    for source in sources:
        try:
            scan = _opened(source, crs, alone=len(sources) == 1)
            lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
        except YolsoError as error:
            errors.append(error)
            continue
        if not without_crs:
            advise_on_model(scan, lattice, model, feedback)
        if lattice.crs:
            return lattice
        without_crs = without_crs or [lattice]
    if without_crs:
        return without_crs[0]
    raise errors[0] if len(errors) == 1 else RasterError(f"No sheet can be used. {errors[0]}")


def catalogue_files(
    sources: Sequence[Source],
    stored: Sequence[Sheet],
    roots: Sequence[str],
    lattice: Lattice,
    model: Model,
    crs: str,
    feedback: Feedback,
) -> Catalogue:
    """`roots` are the folders and zips searched: a sheet that has gone from those is removed."""
    by_path = {sheet.source.path: sheet for sheet in stored}
    given = {source.path for source in sources}
    absent = {s.source.name: s for s in stored if s.source.path not in given}
    gone = {name for name, sheet in absent.items() if not still_exists(sheet.source.path)}
    names = {sheet.source.name for sheet in stored}
    sheets, changed = [], []
    for index, source in enumerate(sources):
        feedback.check()
        if index % 100 == 99:
            feedback.progress(0, f"Listing sheets: {index + 1:,} of {len(sources):,}")
        old = by_path.get(source.path)
        if old is None and source.name in gone and source.name in absent:
            old = absent.pop(source.name)  # The download has moved.
        source = replace(source, name=old.source.name if old else _unused(source.name, names))
        if (
            old
            and old.footprint is not None
            and (old.source.stamp, old.source.crs) == (source.stamp, source.crs)
        ):
            sheet: Sheet | None = old if old.source == source else Sheet(source, old.footprint)
        else:
            sheet = _placed(source, lattice, model, crs, len(sources) + len(absent) == 1, feedback)
        if sheet:
            sheets.append(sheet)
            changed += [sheet] * (sheet is not old)

    present = shapely.STRtree([sheet.footprint for sheet in sheets])
    removed = [
        sheet
        for name, sheet in absent.items()
        if name in gone and (_is_under(sheet.source, roots) or _is_covered(sheet, present))
    ]
    for sheet in removed:
        del absent[sheet.source.name]
    return Catalogue([*sheets, *absent.values()], changed, removed, gone & set(absent))


def catalogue_squares(area: Any, stored: Sequence[Sheet], lattice: Lattice) -> Catalogue:
    """The kilometre squares of a web map that meet `area`, which is in lattice pixels."""
    hectares = lattice.hectares(area) or 0
    if hectares / 100 > MAX_WEB_SQUARES:
        raise LimitError(
            f"The area is {hectares / 100:,.0f} km², and the limit for a web map is "
            f"{MAX_WEB_SQUARES:,} km²."
        )
    known = {sheet.source.name for sheet in stored}
    sheets = list(_squares(area, round(1000 / (lattice.step * plane_unit(lattice.plane)))))
    return Catalogue(sheets, [s for s in sheets if s.source.name not in known], [], set())


def _squares(area: Any, side: int) -> Iterator[Sheet]:
    shapely.prepare(area)
    blocks = {
        b for part in shapely.get_parts(area) for b in Window.covering(part.bounds).blocks(side)
    }
    for block in blocks:
        if area.intersects(square := shapely.box(*block.bounds)):
            name = f"{block.left // side}E {-block.bottom // side}N"
            yield Sheet(Source("", name, ""), as_footprint(square))


def _opened(source: Source, crs: str, alone: bool) -> FileScan:
    if source.error:
        raise RasterError(source.error)
    scan = FileScan(source.path, source.crs, crs, source.siblings)
    if not scan.georeferenced and not alone:
        raise _NotASheetError(f"{source.path} is not georeferenced. Is its world file missing?")
    return scan


class _NotASheetError(RasterError):
    pass


def _placed(
    source: Source, lattice: Lattice, model: Model, crs: str, alone: bool, feedback: Feedback
) -> Sheet | None:
    try:
        scan = _opened(source, crs or lattice.crs, alone)
        if scan.georeferenced != lattice.georeferenced or (scan.crs and not lattice.crs):
            raise RasterError(
                f"{source.path} has a CRS or a place, and the earlier sheets have none."
            )
        check_scale(scan, lattice, model)
        return Sheet(source, as_footprint(searchable_ground(scan, lattice)))
    except YolsoError as error:
        is_database = source.path.lower().endswith((".gpkg", ".mbtiles"))
        if source.optional and (
            isinstance(error, _NotASheetError) or (is_database and isinstance(error, RasterError))
        ):
            feedback.info(f"Ignored {source.name}: it is not a georeferenced picture.")
            return None
        return Sheet(replace(source, error=str(error)), None)


def _unused(name: str, names: set[str]) -> str:
    candidate, copy = name, 1
    while candidate in names:
        copy += 1
        candidate = f"{name} ({copy})"
    names.add(candidate)
    return candidate


def _is_under(source: Source, roots: Sequence[str]) -> bool:
    path = PurePath(source.path.removeprefix("/vsizip/"))
    return any(path.is_relative_to(root) for root in roots)


def _is_covered(sheet: Sheet, present: Any) -> bool:
    if sheet.footprint is None:
        return True
    near = present.geometries[present.query(sheet.footprint)]
    return any(shared_ground(sheet.footprint, other) is not None for other in near)
