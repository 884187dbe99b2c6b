"""The labelled Ordnance Survey tiles as training pages."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ..core.drawing.pen import PIXELS_PER_METRE, chance, parts, pick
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

_SIDE = 1280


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
