"""Drawn sheets on which the trees and woods stand where the YOLSO authors labelled real ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from ..benchmarks.common import SHARED
from ..core.arrays import Floats
from ..core.dataset.labels import SheetLabels, shapes
from ..core.dataset.reader import open_dataset
from ..core.drawing.family import Family
from ..core.drawing.page import RURAL_CLUTTER, draw_detail, finished, land_use
from ..core.drawing.parcels import Layout, lay_out
from ..core.drawing.pen import PIXELS_PER_METRE, chance, parts, pick
from ..core.drawing.sheet import Sheet

TRUE_LAYOUTS = SHARED / "data" / "OS_trees"
TILE_SIDE = 4724
_LONGEST_HEDGE_GAP = 170
_CLASSES = "deciduous", "coniferous", "mixed", "orchard"


@dataclass(frozen=True)
class TrueLayout:
    """One 1 km tile, in drawing pixels."""

    points: Floats
    point_classes: list[str]
    woods: list[tuple[Any, str]]

    def draw_part(self, rng: Generator, side: int, family: Family) -> Sheet:
        """Most of a real tile is open fields, so the part is near a wood or a rarer tree."""
        rare = self.points[np.array(self.point_classes) != "deciduous"]
        middles = shapely.get_coordinates([wood.point_on_surface() for wood, _ in self.woods])
        middle = pick(rng, [*self.points[::20], *rare[::4], *middles])
        middle = middle + rng.normal(0, 200, 2)
        return self.draw(rng, side, family, (middle - side / 2).clip(0, TILE_SIDE - side))

    def draw(
        self, rng: Generator, side: int = TILE_SIDE, family: Family | None = None, corner: Any = 0
    ) -> Sheet:
        """The labels hold no lines, so hedges are drawn through rows of trees, and the rest of
        the ground is made up."""
        sheet = Sheet(rng, side, family, RURAL_CLUTTER)
        view = shapely.box(-120, -120, side + 120, side + 120)
        woods = [
            (part, kind)
            for wood, kind in self.woods
            for part in parts(shapely.transform(wood, lambda xy: xy - corner) & view, "Polygon")
        ]
        points = self.points - corner
        seen = np.flatnonzero(shapely.contains_xy(view, *points.T))
        wooded = shapely.union_all([shapely.Polygon(), *(wood for wood, _ in woods)])
        made_up = lay_out(rng, side)
        layout = Layout(
            roads=_outside(made_up.roads, wooded),
            fences=_outside(made_up.fences + _hedges(rng, points[seen]), wooded.buffer(25)),
        )
        # A wood that the tile's edge cuts has no fence there.
        tile = shapely.box(*(np.array([(8, 8), (TILE_SIDE - 8,) * 2]) - corner).ravel())
        for wood, _ in woods:
            layout.fences += parts(shapely.line_merge(wood.boundary & tile), "LineString")
        uses = [
            (part, use if (use := land_use(rng, part)) not in ("wood", "orchard") else "field")
            for parcel in made_up.parcels
            for part in parts(parcel - wooded, "Polygon")
        ] + woods
        stands = draw_detail(sheet, layout, uses)
        for index in seen:
            sheet.plant(self.point_classes[index], points[index])
        return finished(sheet, uses, stands)


def read_layouts(folder: Path) -> tuple[list[TrueLayout], list[TrueLayout]]:
    """Those to train on, and every fourth to score on."""
    labelled = [sheet.labels for sheet in open_dataset(folder).sheets]
    layouts = [_layout(labels) for labels in labelled if labels.trees and not labels.unlabelled]
    return [layout for index, layout in enumerate(layouts) if index % 4], layouts[::4]


def _layout(labels: SheetLabels) -> TrueLayout:
    places = shapely.get_coordinates(shapes(labels.trees))
    west, south = np.median(places, axis=0) // 1000 * 1000

    def to_pixels(xy: Floats) -> Floats:
        return (xy - (west, south + 1000)) * (PIXELS_PER_METRE, -PIXELS_PER_METRE)

    woods, covered = [], shapely.Polygon()
    for wood in labels.woodland:
        if wood.fields["class"] in _CLASSES:
            outline = shapely.transform(wood.geometry, to_pixels).buffer(0)
            woods.append((outline - covered, wood.fields["class"]))
            covered |= outline
    kinds = [tree.fields["class"] for tree in labels.trees]
    return TrueLayout(to_pixels(places), kinds, [(w, kind) for w, kind in woods if w.area > 2500])


def _hedges(rng: Generator, points: Floats) -> list[Any]:
    """Lines through the nearly straight runs of neighbouring trees, or through their feet."""
    index = KDTree(points)
    first, second = minimum_spanning_tree(
        index.sparse_distance_matrix(index, _LONGEST_HEDGE_GAP)
    ).nonzero()
    links = shapely.MultiLineString(list(np.stack([points[first], points[second]], axis=1)))
    runs = [run.simplify(12) for run in parts(shapely.line_merge(links), "LineString")]
    return [
        shapely.affinity.translate(run, 0, 18 if chance(rng, 0.5) else 0)
        for run in runs
        if run.length > 100 * (len(run.coords) - 1)
    ]


def _outside(lines: list[Any], ground: Any) -> list[Any]:
    return [part for line in lines for part in parts(line - ground, "LineString")]
