"""The rasters that are searched, and their ink in windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from ..arrays import Bytes, Floats
from ..batch.sources import find_sources
from ..dataset.pixels import save_ground
from ..detection.detect import searchable_ground, unread_ground
from ..errors import LimitError, RasterError
from ..feedback import SILENT, Feedback
from ..raster.file import FileScan
from ..raster.lattice import lattice_at
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window
from .binarise import best_level, binarised, five_thresholds, previews
from .options import SearchError, SearchOptions

MAX_PAGES = 20_000
_SURVEYED_BLOCKS, _SURVEY_SIDE = 9, 256
_WEB_BORDER_PX = 256
_PREVIEW_SPAN, _PREVIEW_WIDTH, _PREVIEW_HEIGHT = 24, 240, 160


@dataclass(frozen=True)
class Page:
    path: str
    name: str
    crs: str = ""
    """Overrides the file's."""

    def open(self) -> FileScan:
        return FileScan(self.path, self.crs)


def pages_in(inputs: Sequence[str], feedback: Feedback = SILENT) -> list[Page]:
    """The rasters among these files, folders and zips, less any that cannot share one result."""
    sources = find_sources(inputs)
    if len(sources) > MAX_PAGES:
        raise LimitError(f"That is {len(sources):,} pages, and the limit is {MAX_PAGES:,}.")
    placed: dict[Page, bool] = {}
    for source in sources:
        feedback.check()
        try:
            if source.error:
                raise RasterError(source.error)
            page = Page(source.path, source.name)
            placed[page] = page.open().georeferenced
        except RasterError as error:
            if len(sources) == 1:
                raise
            feedback.warn(f"Skipped {source.name}. {error}")
    if not placed:
        raise SearchError(f"There is no raster to search in {', '.join(inputs)}.")
    if not any(placed.values()):
        return list(placed)
    # Downloads of sheets also hold legends and previews, often more of them than sheets.
    for page in (page for page in placed if not placed[page]):
        feedback.warn(f"Skipped {page.name}, which is not georeferenced. Search it alone.")
    return [page for page in placed if placed[page]]


def pages_within(pages: Sequence[Page], options: SearchOptions) -> Sequence[Page]:
    if not options.area:
        return pages
    scans = zip(pages, map(Page.open, pages), strict=True)
    if not (
        kept := [p for p, scan in scans if (scan.footprint() & options.area_in(scan.crs)).area]
    ):
        raise RasterError(
            f"The extent does not overlap {pages[0].name if len(pages) == 1 else 'any page'}."
        )
    return kept


def saved_page(scan: Scan, area: shapely.Geometry, folder: Path, feedback: Feedback) -> Page:
    """Copy part of a web map, which only QGIS can read, to a file that the child process can."""
    lattice = lattice_at(scan)
    limit = searchable_ground(scan, lattice, area)
    ground = shapely.transform(area & scan.footprint(), scan.from_map)
    scan.take_unread()
    save_ground(path := folder / "web.tif", scan, ground.buffer(_WEB_BORDER_PX), feedback)
    if (lost := unread_ground(scan, lattice, limit).area / limit.area) > 0.999:
        raise RasterError(f"Nothing could be read from {scan.name} here. Is the server down?")
    if lost:
        feedback.warn(f"{lost:.1%} of the area could not be read from {scan.name}, nor searched.")
    return Page(str(path), scan.name, scan.crs)


class PageInk:
    """A page on the lattice where a symbol of `size` of its pixels is `span` pixels across."""

    def __init__(
        self, scan: Scan, size: float, span: float, options: SearchOptions | None = None
    ) -> None:
        self.scan, self._span, self._options = scan, span, options or SearchOptions()
        self.lattice = lattice_at(scan, size / span)
        self.ground = searchable_ground(scan, self.lattice, self._options.area_in(scan.crs))
        shapely.prepare(self.ground)
        self._mosaic = Mosaic([scan], self.lattice, 3)

    def blocks(self, side: int) -> list[Window]:
        blocks = Window.covering(self.ground.bounds).blocks(side)
        return [b for b in blocks if self.ground.intersects(shapely.box(*b.bounds).buffer(-0.5))]

    def shades(self, window: Window) -> Bytes:
        """Ink as (colour, row, column)."""
        return self._mosaic.ink(window, self._span)

    def ink(self, window: Window) -> Bytes:
        """The same, binarised if the options say so."""
        shades, level = self.shades(window), self._options.threshold
        return binarised(shades, self._thresholds[level - 1]) if level else shades

    @cached_property
    def sample(self) -> Bytes:
        """Shades from all over the page, as (colour, pixel)."""
        blocks, page = self.blocks(_SURVEY_SIDE), Window.covering(self.ground.bounds)
        chosen = np.random.default_rng(0).permutation(len(blocks))[:_SURVEYED_BLOCKS]
        parts = [self.shades(blocks[index] & page).reshape(3, -1) for index in chosen]
        return np.hstack([np.zeros((3, 1), np.uint8), *parts])

    @cached_property
    def _thresholds(self) -> Floats:
        return five_thresholds(self.sample)


def threshold_previews(
    scan: Scan, view: shapely.Geometry, size: float, options: SearchOptions
) -> tuple[list[Bytes], int]:
    """The middle of a view without a threshold and at each, and which the search would use."""
    page = PageInk(scan, size, min(size, _PREVIEW_SPAN), options)
    shown = view & scan.footprint()
    middle = page.ground.centroid if shown.is_empty else page.lattice.place(shown.centroid)
    left, top = round(middle.x) - _PREVIEW_WIDTH // 2, round(middle.y) - _PREVIEW_HEIGHT // 2
    window = Window(left, top, left + _PREVIEW_WIDTH, top + _PREVIEW_HEIGHT)
    best = best_level(page.sample, options.is_document(scan.georeferenced))
    pictures = previews(page.shades(window), page.sample)
    return pictures, best if options.threshold is None else options.threshold
