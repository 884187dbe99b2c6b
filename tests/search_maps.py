"""Small drawn maps with wells and kilns among lines and look-alikes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely
from osgeo import gdal
from scipy.spatial import KDTree

from yolso.core.features import Feature, Table
from yolso.core.raster.crs import identified
from yolso.core.vectors import write_tables

SIZE, CRS = 22, identified("EPSG:27700")
BLACK, RED = (30, 30, 30), (205, 40, 40)


@dataclass
class DrawnMap:
    path: Path
    places: dict
    """By kind, in map coordinates. A pixel is 2 m."""

    def marks(self, kind="well", count=3):
        return [Feature(shapely.Point(xy), {"class": kind}) for xy in self.places[kind][:count]]

    def save_marks(self, path, marks):
        write_tables(path, [Table("examples", "Point", {"class": str}, marks)], CRS)
        return str(path)

    def share_found(self, kind, xy):
        return (KDTree(np.reshape(xy, (-1, 2))).query(self.places[kind])[0] < 10).mean()


def stamp(picture, kind, x, y):
    ink, r = RED if kind == "red well" else BLACK, SIZE // 2 - 1
    if kind == "kiln":
        corners = np.array([(x - r, y + r), (x + r, y + r), (x, y - r)])
        cv2.polylines(picture, [corners], True, ink, 2, cv2.LINE_AA)
    else:
        cv2.circle(picture, (x, y), r, ink, 2, cv2.LINE_AA)
    if kind.endswith("well"):
        cv2.line(picture, (x - r, y), (x + r, y), ink, 2)
        cv2.line(picture, (x, y - r), (x, y + r), ink, 2)
    else:
        cv2.circle(picture, (x, y), 2, ink, -1)


def write_picture(path, picture, corner=None, metres=2):
    options = ["TILED=YES"] if path.suffix == ".tif" else []
    memory = gdal.GetDriverByName("MEM").Create("", picture.shape[1], picture.shape[0], 3)
    memory.WriteArray(np.moveaxis(picture, -1, 0))
    if corner:
        memory.SetGeoTransform((corner[0], metres, 0, corner[1], 0, -metres))
        memory.SetProjection(CRS)
    gdal.Translate(str(path), memory, creationOptions=options)
    return path


def draw_map(path, seed=0, kinds=("well", "kiln", "ring"), corner=(450_000, 451_000), side=700):
    """The strip along the bottom is blank."""
    rng, picture = np.random.default_rng(seed), np.full((side + 80, side, 3), 240, np.uint8)
    for start, end in rng.integers(0, side, (8, 2, 2)).tolist():
        cv2.line(picture, start, end, BLACK, 1, cv2.LINE_AA)
    grid = np.mgrid[45 : side - 30 : 68, 45 : side - 30 : 68].reshape(2, -1).T
    grid = rng.permutation(grid + rng.integers(-14, 15, grid.shape))
    places = {}
    for kind, own in zip((*kinds, "word"), np.array_split(grid, len(kinds) + 1), strict=True):
        for x, y in own.tolist():
            if kind == "word":
                word = "".join(rng.choice(list("BarnFmCot"), 3))
                cv2.putText(picture, word, (x - 18, y + 6), 0, 0.7, BLACK, 2, cv2.LINE_AA)
            else:
                stamp(picture, kind, x, y)
        places[kind] = corner + (own + 0.5) * (2, -2)
    grain = rng.normal(0, 2, picture.shape[:2])[..., None]
    write_picture(path, (picture + grain).clip(0, 255).astype(np.uint8), corner)
    return DrawnMap(path, places)
