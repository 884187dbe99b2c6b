"""A drawn sheet as a georeferenced file with labels, for the demo, tests and benchmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal

from ..errors import OutputError
from ..features import Feature
from ..gdal_calls import gdal_errors
from ..raster.crs import identified
from .family import Family
from .page import draw_sheet
from .pen import PIXELS_PER_METRE
from .sheet import Sheet

CRS = "EPSG:27700"
_CORNER = 450_000, 451_000


@dataclass(frozen=True)
class DrawnSheet:
    path: Path
    trees: list[Feature]
    woodland: list[Feature]
    crs: str


def write_drawn_sheet(
    path: Path,
    seed: int,
    side: int = 2362,
    corner: tuple[float, float] = _CORNER,
    family: Family | None = None,
    clutter: float = 1,
) -> DrawnSheet:
    return write_sheet(path, draw_sheet(np.random.default_rng(seed), side, family, clutter), corner)


def write_sheet(path: Path, sheet: Sheet, corner: tuple[float, float] = _CORNER) -> DrawnSheet:
    """Write an 8-bit GeoTIFF at 4724 px/km, whose top left is at `corner`."""
    side, step, crs = sheet.side, 1 / PIXELS_PER_METRE, identified(CRS)
    with gdal_errors(OutputError, f"Cannot write {path}"):
        options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1"]
        with gdal.GetDriverByName("GTiff").Create(
            str(path), side, side, 1, options=options
        ) as file:
            file.SetGeoTransform((corner[0], step, 0, corner[1], 0, -step))
            file.SetProjection(crs)
            file.WriteArray(255 - sheet.plate.ink)

    def features(labels: list[tuple[shapely.Geometry, str]]) -> list[Feature]:
        placed = shapely.transform(
            [shape for shape, _ in labels], lambda xy: corner + xy * (step, -step)
        )
        return [
            Feature(shape, {"class": kind}) for shape, (_, kind) in zip(placed, labels, strict=True)
        ]

    trees = list(zip(shapely.points(sheet.points), sheet.point_classes, strict=True))
    return DrawnSheet(path, features(trees), features(sheet.woods), crs)
