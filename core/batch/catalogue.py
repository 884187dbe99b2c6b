"""Places each sheet on the lattice, opening only the files that are new or have changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import PurePath
from typing import Any, TypeVar

import shapely

from ..detection.detect import searchable_ground
from ..detection.sweep import reach
from ..errors import CancelledError, LimitError, RasterError, YolsoError
from ..feedback import Feedback
from ..network.model import Model
from ..raster.address import file_and_page
from ..raster.crs import plane_unit
from ..raster.face import HOW_TO_KEEP, FaceScan, find_face
from ..raster.file import FileScan
from ..raster.lattice import Lattice, check_scale
from ..raster.window import Window
from ..threads import in_threads
from .plan import PlacedSheet, as_footprint
from .resuming import Earlier
from .sources import Source, lasting_path, still_exists
from .store import FAILED

MAX_WEB_SQUARES = 50_000
T = TypeVar("T")
_NAMED = 3
_SAME_PLACE = 0.9


@dataclass(frozen=True)
class Listing:
    sources: Sequence[Source]
    roots: Sequence[str]
    """The folders and zips that were searched for them."""
    crs: str
    """For sheets that have none."""


@dataclass(frozen=True)
class Catalogue:
    sheets: list[PlacedSheet]
    changed: list[PlacedSheet]
    removed: list[PlacedSheet]
    not_given: set[str] = field(default_factory=set)
    """Sheets of earlier runs that are not among this one's inputs. Their results stand."""
    away: set[str] = field(default_factory=set)
    """Sheets that cannot be read now. Their results stand too."""

    def announce(self, feedback: Feedback, redo: bool) -> None:
        if trimmed := {s.source.name for s in self.sheets if s.source.face} - self.not_given:
            feedback.info(f"Left out the margin of {_some(trimmed)}. {HOW_TO_KEEP}")
        if pruned := [s.source.name for s in self.removed if s.status != FAILED]:
            feedback.info(f"Removed what the model found on {_some(pruned)}.")
        if self.not_given:
            feedback.warn(
                f"The output also has results for {_some(self.not_given)}, not among the inputs "
                "of this run. They are kept. To remove them, set PRUNE (--prune)."
            )
        if redo and self.away:
            feedback.warn(
                f"The earlier finds stay on {_some(self.away)}, which cannot be read now. "
                "Run again once that is mended."
            )


def first_usable(listing: Listing, use: Callable[[FileScan], T]) -> T:
    """What `use` makes of the first sheet that it can, preferring one that says what its CRS is."""
    errors, without_crs = [], list[T]()
    for source in listing.sources:
        try:
            scan = _opened(source, listing.crs, alone=len(listing.sources) == 1)
            if scan.crs:
                return use(scan)
            without_crs = without_crs or [use(scan)]
        except CancelledError:
            raise
        except YolsoError as error:
            errors.append(error)
    if without_crs:
        return without_crs[0]
    raise errors[0] if len(errors) == 1 else RasterError(f"No sheet can be used. {errors[0]}")


def catalogue_files(
    listing: Listing, earlier: Earlier, model: Model, area: Any, prune: bool, feedback: Feedback
) -> Catalogue:
    """`area` is in lattice pixels, or None."""
    given = {lasting_path(source.path) for source in listing.sources}
    known = {sheet.source.path: sheet for sheet in earlier.sheets}
    absent = {s.source.name: s for s in earlier.sheets if s.source.path not in given}
    gone = {name for name, sheet in absent.items() if not still_exists(sheet.source.path)}
    lost = _Lost([absent[name] for name in sorted(gone)])
    names = {sheet.source.name for sheet in earlier.sheets}
    alone = len(listing.sources) == 1 and not absent.keys() - gone
    sheets: list[PlacedSheet] = []

    def is_known(source: Source) -> bool:
        old = known.get(lasting_path(source.path))
        return bool(old and old.source.is_as(source) and not earlier.places_again)

    def place(source: Source) -> PlacedSheet | None:
        return _placed(source, earlier.lattice, model, area, listing.crs, alone, feedback)

    # Looking for a margin may mean decoding the whole sheet.
    placed = in_threads(place, filterfalse(is_known, listing.sources))
    for index, source in enumerate(listing.sources):
        feedback.check()
        if index % 100 == 99 or (sheets and sheets[-1].source.face):
            feedback.progress(0, f"Listing sheets: {index + 1:,} of {len(listing.sources):,}")
        old = known.get(lasting_path(source.path))
        if old and is_known(source):
            sheets.append(
                replace(old, source=replace(old.source, path=source.path, siblings=source.siblings))
            )
            continue
        if not (new := next(placed)):
            feedback.info(f"Ignored {source.name}: it is not a georeferenced picture.")
            if not (old and old.footprint):
                continue
            new = PlacedSheet(
                replace(source, error=f"{source.path} is no longer georeferenced."), None
            )
        if old and _is_displaced(old, new):
            absent[old.source.name] = replace(old, source=replace(old.source, path=""))
            gone.add(old.source.name)
            old = None
        if not old and (old := lost.take(new)):
            del absent[old.source.name]
        sheets.append(_as_successor(new, old, names))

    unread = [sheet.source.path for sheet in sheets if sheet.source.error]
    removed = [
        sheet
        for name, sheet in absent.items()
        if (prune and not _is_under(sheet.source, unread))
        or (
            name in earlier.without_results
            and (name in gone or _is_under(sheet.source, listing.roots))
        )
    ]
    for sheet in removed:
        del absent[sheet.source.name]
    sheets += absent.values()
    stored = set() if earlier.starts_again else {s for s in earlier.sheets if s.status}
    away = gone.intersection(absent) | {s.source.name for s in sheets if s.source.error}
    return Catalogue(sheets, [s for s in sheets if s not in stored], removed, set(absent), away)


class _Lost:
    """Sheets whose files have gone. One that turns up with the same name and place has moved."""

    def __init__(self, sheets: Sequence[PlacedSheet]) -> None:
        self._by_name: dict[str, list[PlacedSheet]] = defaultdict(list)
        for sheet in sheets:
            self._by_name[_file_name(sheet)].append(sheet)

    def take(self, new: PlacedSheet) -> PlacedSheet | None:
        namesakes = self._by_name[_file_name(new)]
        if found := next((old for old in namesakes if _shared(old, new) > _SAME_PLACE), None):
            namesakes.remove(found)
        return found


def _file_name(sheet: PlacedSheet) -> str:
    return re.sub(r"^.*/| \(\d+\)$", "", sheet.source.name)


def _shared(old: PlacedSheet, new: PlacedSheet) -> float:
    if old.footprint is None or new.footprint is None:
        return 0
    return float((old.footprint & new.footprint).area / (old.footprint | new.footprint).area)


def _is_displaced(old: PlacedSheet, new: PlacedSheet) -> bool:
    """Whether a sheet of some other place now has its path, as when another drive is plugged in."""
    placed = old.footprint is not None and new.footprint is not None
    return placed and old.source.stamp != new.source.stamp and _shared(old, new) < 1 - _SAME_PLACE


def _as_successor(new: PlacedSheet, old: PlacedSheet | None, names: set[str]) -> PlacedSheet:
    if old is None:
        return replace(new, source=replace(new.source, name=_unused(new.source.name, names)))
    if new.source.error and old.footprint is not None:
        return replace(old, source=replace(old.source, error=new.source.error))
    return replace(new, source=replace(new.source, name=old.source.name))


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more sheets" if len(names) > _NAMED else ""
    return ", ".join(sorted(names)[:_NAMED]) + more


def catalogue_squares(earlier: Earlier, area: Any) -> Catalogue:
    """The kilometre squares of a web map that meet `area`, which is in lattice pixels."""
    lattice = earlier.lattice
    hectares = lattice.hectares(area) or 0
    if hectares / 100 > MAX_WEB_SQUARES:
        raise LimitError(
            f"The area is {hectares / 100:,.0f} km², and the limit for a web map is "
            f"{MAX_WEB_SQUARES:,} km²."
        )
    sheets = list(_squares(area, round(1000 / (lattice.step * plane_unit(lattice.plane)))))
    names = {sheet.source.name for sheet in sheets}
    known = set() if earlier.starts_again else {s.source.name for s in earlier.sheets if s.status}
    outside = [sheet for sheet in earlier.sheets if sheet.source.name not in names]
    return Catalogue(sheets, [s for s in sheets if s.source.name not in known], outside)


def _squares(area: Any, side: int) -> Iterator[PlacedSheet]:
    shapely.prepare(area)
    blocks = {
        b for part in shapely.get_parts(area) for b in Window.covering(part.bounds).blocks(side)
    }
    for block in blocks:
        if area.intersects(square := shapely.box(*block.bounds)):
            name = f"{block.left // side}E {-block.bottom // side}N"
            yield PlacedSheet(Source("", name, ""), as_footprint(square))


def _opened(source: Source, crs: str, alone: bool) -> FileScan:
    if source.error:
        raise RasterError(source.error)
    scan = source.picture(crs)
    if not scan.georeferenced and not alone:
        raise _NotASheetError(f"{source.path} is not georeferenced. Is its world file missing?")
    return scan


class _NotASheetError(RasterError):
    pass


def _placed(
    source: Source,
    lattice: Lattice,
    model: Model,
    area: Any,
    crs: str,
    alone: bool,
    feedback: Feedback,
) -> PlacedSheet | None:
    """None for a file that is no sheet. One that is far from `area` is not read."""
    try:
        scan = _opened(source, crs, alone)
        if scan.georeferenced != lattice.georeferenced or (scan.crs and not lattice.crs):
            raise RasterError(
                f"{source.path} has a CRS or a place, and the earlier sheets have none."
            )
        if lattice.crs and not scan.crs:
            raise RasterError(
                f"{source.path} does not say what its CRS is, and other sheets do. "
                "Set CRS (--crs) to its CRS."
            )
        check_scale(scan, lattice, model)
        ground = searchable_ground(scan, lattice)
        far = area is not None and ground.distance(area.envelope) > 2 * reach(model)
        if source.keep_margins or far or not (face := find_face(scan, feedback)):
            return PlacedSheet(source, as_footprint(ground))
        ground = searchable_ground(FaceScan(scan, face), lattice)
        return PlacedSheet(replace(source, face=face.wkt), as_footprint(ground))
    except CancelledError:
        raise
    except YolsoError as error:
        unopened = isinstance(error, RasterError) and error.path
        holds_no_map = unopened and source.path.lower().endswith((".gpkg", ".mbtiles"))
        if source.optional and (isinstance(error, _NotASheetError) or holds_no_map):
            return None
        return PlacedSheet(replace(source, error=str(error)), None)


def _unused(name: str, names: set[str]) -> str:
    candidate, copy = name, 1
    while candidate in names:
        copy += 1
        candidate = f"{name} ({copy})"
    names.add(candidate)
    return candidate


def _is_under(source: Source, roots: Sequence[str]) -> bool:
    path = PurePath(file_and_page(source.path)[0].removeprefix("/vsizip/"))
    return any(path.is_relative_to(root) for root in roots)
