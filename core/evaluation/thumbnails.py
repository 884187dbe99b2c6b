"""Cuts a picture of each mistake from its map, with the labels and the results drawn on."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import gdal

from ..arrays import Bytes
from ..dataset.labels import shapes
from ..errors import OutputError
from ..gdal_calls import gdal_errors
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window
from .mistakes import WOODLAND, Mistake, spot
from .points import confidences

LABELLED_COLOUR, FOUND_COLOUR = "#0072b2", "#d55e00"
POINT_SIDE, WOOD_SIDE = 132, 204
_FRAME_GREY = 200
_SYMBOLS_ACROSS = 3.2
_MOST_SYMBOLS_ACROSS = 60


def thumbnail(mistake: Mistake, scan: Scan, box: float, threshold: float) -> bytes:
    """As PNG. Labelled points are squares and found ones are circles, so colour is not needed."""
    result, wooded = mistake.result, mistake.kind == WOODLAND
    left, top, right, bottom = mistake.geometry.bounds
    span = max(right - left, bottom - top) + box * _SYMBOLS_ACROSS
    centre = np.array([left + right, top + bottom]) / 2
    if span > box * _MOST_SYMBOLS_ACROSS:
        span, centre = box * _MOST_SYMBOLS_ACROSS, np.array(spot(mistake).coords[0])
    side = WOOD_SIDE if wooded else POINT_SIDE
    zoom = side / span
    x, y = (np.round(centre * zoom) - side // 2).astype(int).tolist()
    lattice = replace(result.lattice, step=result.lattice.step / zoom)
    picture = Mosaic([scan], lattice, 3).lightness(Window(x, y, x + side, y + side))
    view = shapely.box(*(centre - span / 2 - box), *(centre + span / 2 + box))

    def near(geometry: Any) -> Any:
        return geometry[shapely.intersects(view, geometry)]

    def outline(areas: Any, colour: str) -> None:
        lines = shapely.intersection(shapely.boundary(areas), view)
        dots = shapely.get_coordinates(shapely.segmentize(lines, 0.5 / zoom)) * zoom - (x, y)
        _dot(picture, dots, colour)

    if wooded:
        _tint(picture, mistake.geometry, (x, y), zoom)
        outline(near(shapes(result.labels.woodland)), LABELLED_COLOUR)
        outline(near(shapes(result.found_woodland)), FOUND_COLOUR)
    else:
        sure = shapes(result.found_points)[confidences(result.found_points) >= threshold]
        for points, cap, colour, radius in (
            (near(shapes(result.labels.trees)), "square", LABELLED_COLOUR, box * 0.6),
            (near(sure), "round", FOUND_COLOUR, box * 0.68),
        ):
            # Neighbours get small marks, which leave the map readable.
            middle = shapely.distance(points, mistake.geometry) < box / 3
            radii = np.where(middle, radius, radius / (4 if cap == "square" else 8))
            outline(shapely.buffer(points, radii, cap_style=cap), colour)
    picture[:, [0, -1]] = picture[:, :, [0, -1]] = _FRAME_GREY
    return _png(picture)


def _dot(picture: Bytes, dots: Any, colour: str) -> None:
    pixels = (np.floor(dots - 0.5)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]).reshape(-1, 2)
    column, row = pixels[((pixels >= 0) & (pixels < picture.shape[1])).all(axis=1)].astype(int).T
    picture[:, row, column] = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)[:, None]


def _tint(picture: Bytes, patch: Any, corner: tuple[int, int], zoom: float) -> None:
    x, y = ((start + np.arange(picture.shape[1]) + 0.5) / zoom for start in corner)
    shapely.prepare(patch)
    inside = shapely.contains_xy(patch, x[None], y[:, None])
    picture[:, inside] = picture[:, inside] * np.array([[1], [0.93], [0.55]])


def _png(picture: Bytes) -> bytes:
    with (
        gdal_errors(OutputError, "Cannot draw a thumbnail"),
        tempfile.TemporaryDirectory(prefix="yolso-") as folder,
    ):
        image = gdal.GetDriverByName("MEM").Create("", picture.shape[2], picture.shape[1], 3)
        image.WriteArray(picture)
        path = Path(folder, "thumbnail.png")
        gdal.GetDriverByName("PNG").CreateCopy(str(path), image).Close()
        return path.read_bytes()
