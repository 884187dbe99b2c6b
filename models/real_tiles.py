"""The labelled Ordnance Survey tiles as training pages."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ..core.arrays import Bytes
from ..core.drawing.pen import PIXELS_PER_METRE, chance, parts, pick, turned
from ..core.drawing.sheet import Sheet
from ..core.drawing.wear import worn
from ..core.network.model import Model
from ..core.raster.file import FileScan
from ..core.raster.lattice import Lattice
from ..core.raster.mosaic import Mosaic
from ..core.raster.window import Window
from ..core.training.drawn import DRAWN_SYMBOL_PX, page_from
from ..core.training.pages import UNCHECKED, Page, paint_ground
from ..core.vectors import read_features

_SIDE, _SCRAP = 1280, 75


class RealTile:
    def __init__(self, path: Path) -> None:
        scan = FileScan(path)
        lattice = Lattice(scan.crs, scan.crs, 1 / PIXELS_PER_METRE)
        window = Window.covering(lattice.place(scan.footprint()).bounds).grown(-1)
        self._ink = ~Mosaic([scan], lattice).lightness(window)[0]
        self._labels: dict[str, list[tuple[shapely.Geometry, str]]] = {
            kind: [] for kind in ("tree", "woodland", "unsure")
        }
        for label in read_features(path.with_suffix(".labels.geojson"))[0]:
            shape = _moved(lattice.place(label.geometry), window.bounds[:2])
            self._labels[label.fields["kind"]].append((shape, label.fields["class"]))
        shapes = [shape for labels in self._labels.values() for shape, _ in labels]
        taken = shapely.union_all(shapely.buffer(shapes, _SCRAP + 35, quad_segs=3))
        inner = np.s_[_SCRAP:-_SCRAP:8, _SCRAP:-_SCRAP:8]
        density = cv2.blur(self._ink, (31, 31))[inner]
        busy = np.argwhere((density > 45) & (density < 90))[:, ::-1] * 8 + _SCRAP
        self._busy = busy[~shapely.contains_xy(taken, *busy.T)]

    def scrap(self, rng: Generator) -> Bytes:
        """A round piece of real lettering or other detail with no tree, at any angle."""
        x, y = self._busy[rng.integers(len(self._busy))]
        steps = np.arange(-_SCRAP, _SCRAP)
        inside = np.hypot(steps, steps[:, None]) < _SCRAP
        piece = self._ink[y - _SCRAP : y + _SCRAP, x - _SCRAP : x + _SCRAP] * inside
        return turned(piece, rng.normal(0, 50), rng.uniform(0.7, 1.4))

    def page(self, model: Model, rng: Generator) -> Page:
        """A part of the tile, with drawn trees among the real ones so that no stamp is special."""
        subject, _ = pick(rng, self._labels["woodland" if chance(rng, 0.4) else "tree"])
        middle = pick(rng, list(shapely.get_coordinates(subject))) + rng.normal(0, 250, 2)
        left, top = corner = (
            (middle - _SIDE / 2).clip(0, np.subtract(self._ink.shape[::-1], _SIDE)).astype(int)
        )
        trees, woods, unsure = (
            [(_moved(shape, corner), kind) for shape, kind in labels]
            for labels in self._labels.values()
        )
        sheet = Sheet(rng, _SIDE)
        sheet.plate.ink = self._ink[top : top + _SIDE, left : left + _SIDE].copy()
        sheet.points = shapely.get_coordinates([shape for shape, _ in trees])
        sheet.point_classes = [kind for _, kind in trees]
        sheet.woods = [(part, kind) for shape, kind in woods for part in parts(shape, "Polygon")]

        taken = shapely.union_all([shape for shape, _ in woods + unsure]).buffer(40)
        inked = np.argwhere(sheet.plate.ink > 200)[:, ::-1]
        for spot in rng.choice(inked, rng.integers(0, 14)) if len(inked) else ():
            if not shapely.contains_xy(taken, *spot):
                kind = pick(rng, ["deciduous"] * 4 + ["conifer", "fruit"])
                sheet.plant(kind, spot.astype(float), on_foot=chance(rng, 0.5), gap=50)
        if chance(rng, 0.5):
            # A copy of the original keeps the faded trees, which wearing again would erase.
            faded = cv2.blur(sheet.plate.ink, (41, 41)) < 14
            sheet.plate.ink = np.maximum(worn(rng, sheet.plate.ink, 0.5), sheet.plate.ink * faded)

        page, scale = page_from(sheet, model), model.symbol_px / DRAWN_SYMBOL_PX
        doubts = [
            (shapely.transform(shape, lambda xy: xy * scale), UNCHECKED) for shape, _ in unsure
        ]
        return replace(
            page, ground=np.maximum(page.ground, paint_ground(page.ground.shape, doubts))
        )


def _moved(shape: shapely.Geometry, corner: object) -> shapely.Geometry:
    return shapely.transform(shape, lambda xy: xy - corner)
