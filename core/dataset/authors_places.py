"""Puts the rows of the YOLSO authors' layout on the map, with their tile or without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats, Mask
from ..raster.crs import identified
from ..raster.file import FileScan
from . import national_grid
from .authors_files import PointRow
from .labels import DatasetError

_AGREE_WITHIN_PX = 4
"""The authors' pixels and eastings differ by up to 2 px."""
_SQUARE_SLACK_METRES = 20


@dataclass(frozen=True)
class Placement:
    points: Floats
    from_fractions: Callable[[Floats], Floats] | None
    """From fractions of the image to the map, if the image's extent is known."""
    crs: str


def on_tile(path: Path, rows: Sequence[PointRow], scan: FileScan) -> Placement:
    """Pixels place the points. They are whole numbers, so eastings that agree refine them."""
    pixels, places, given = _columns(rows)
    off = np.abs(scan.from_map(places) - pixels).max(axis=1)
    if scan.georeferenced:
        _refuse(path, rows, given & (off > _AGREE_WITHIN_PX), "on its tile. Was the tile resized?")
    points = np.where((given & (off <= 0.501))[:, None], places, scan.to_map(pixels))
    size = scan.pixels.width, scan.pixels.height
    return Placement(points, lambda fractions: scan.to_map(fractions * size), scan.crs)


def without_tile(path: Path, rows: Sequence[PointRow]) -> Placement:
    """Eastings place the points, and the grid square in the tile's name gives its extent."""
    pixels, places, given = _columns(rows)
    if len(rows) and not given.any():
        return Placement(pixels * (1, -1), None, "")
    if not given.all():
        raise DatasetError(
            f"{path}, line {rows[int(given.argmin())].line}: it has no easting and northing, "
            f"and there is no tiles/{path.stem}.tif to place it by."
        )
    _check_agreement(path, rows, pixels, places)
    if not (corner := national_grid.square_of(path.stem)):
        return Placement(places, None, "")
    extent = np.array([national_grid.SIDE, -national_grid.SIDE])
    astray = np.abs(places - (corner + extent / 2)) > national_grid.SIDE / 2 + _SQUARE_SLACK_METRES
    if astray.any():
        return Placement(places, None, "")
    crs = identified(national_grid.CRS)
    return Placement(places, lambda fractions: corner + fractions * extent, crs)


def _check_agreement(path: Path, rows: Sequence[PointRow], pixels: Floats, places: Floats) -> None:
    """Each place is given twice, so a mangled number or swapped columns show."""
    if len(np.unique(pixels, axis=0)) < 4:
        return
    terms = np.c_[places - np.median(places, axis=0), np.ones(len(places))]
    fit = np.linalg.lstsq(terms, pixels, rcond=None)[0]
    off = np.abs(terms @ fit - pixels).max(axis=1)
    # A wild easting drags the fit to itself, so the worst row is sought the other way round.
    terms = np.c_[pixels, np.ones(len(pixels))]
    back = np.abs(terms @ np.linalg.lstsq(terms, places, rcond=None)[0] - places).max(axis=1)
    if off.max() > _AGREE_WITHIN_PX:
        _refuse(
            path, rows, back == back.max(), "going by the other rows. Is a number cut or wrong?"
        )
    if np.linalg.norm(pixels - pixels.mean(axis=0), -2) > 50 and np.linalg.det(fit[:2]) > 0:
        raise DatasetError(
            f"{path} is a mirror image: are its x and y, or easting and northing, swapped?"
        )


def _columns(rows: Sequence[PointRow]) -> tuple[Floats, Floats, Mask]:
    pixels = np.reshape([row.pixel for row in rows], (-1, 2))
    places = np.reshape([row.place or (0.0, 0.0) for row in rows], (-1, 2))
    return pixels, places, np.array([row.place is not None for row in rows], bool)


def _refuse(path: Path, rows: Sequence[PointRow], wrong: Mask, ending: str) -> None:
    if wrong.any():
        row = rows[int(wrong.argmax())]
        raise DatasetError(
            f"{path}, line {row.line}: the pixel {row.pixel} is not at the easting and northing "
            f"{row.place}, {ending}"
        )
