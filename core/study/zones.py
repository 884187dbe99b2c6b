"""What a summary has a row for: the user's polygons, the squares of a grid, or everything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..arrays import Array
from ..dataset.labels import area_of
from ..errors import YolsoError
from ..feedback import Feedback
from .grid_reference import BRITISH_GRID, grid_references
from .layers import Layer
from .pieces import Pieces
from .plane import Plane
from .reading import batches, check_text, placed_polygons
from .squares import outlines, squares_over

MOST_SQUARES = 100_000
_NAME_FIELDS = "name", r".*(name|nm)(_?\d+)?", "name.*", "parish|title|label"


@dataclass(frozen=True)
class Zones:
    shapes: Array
    """On the plane."""
    originals: Array
    crs: str
    fields: dict[str, type]
    values: Sequence[Sequence[Any]]

    def is_key(self, field: str) -> bool:
        """Whether a GeoPackage could number its rows by this field."""
        if self.fields.get(field) is not int:
            return False
        at = list(self.fields).index(field)
        return len({row[at] for row in self.values if (row[at] or 0) > 0}) == len(self.values)

    def labels(self) -> list[str]:
        texts = [name for name, kind in self.fields.items() if kind is str]
        likely = [n for pattern in _NAME_FIELDS for n in texts if re.fullmatch(pattern, n.lower())]
        at = list(self.fields).index([*likely, *texts][0]) if texts else None
        return [
            (at is not None and row[at]) or f"Zone {number}"
            for number, row in enumerate(self.values, 1)
        ]


def given_zones(layer: Layer, plane: Plane, feedback: Feedback) -> Zones:
    shapes, values = [], []
    # A zone's `status` is the user's own, and is no reason to leave it out.
    for batch, rows in batches(layer, list(layer.fields), feedback, every_status=True):
        check_text(rows, layer)
        shapes += list(shapely.force_2d(batch))
        values += rows
    if not shapes:
        raise YolsoError(f"{layer.name} has no polygons to summarise by.")
    originals = np.array(shapes, object)
    placed = placed_polygons(originals, layer, plane)
    # Clipping leaves lines among a zone's polygons, and no layer of polygons takes those.
    for at in np.flatnonzero(
        shapely.get_type_id(originals) == shapely.GeometryType.GEOMETRYCOLLECTION
    ):
        originals[at] = area_of(originals[at])
    return Zones(placed, originals, layer.crs, layer.fields, values)


def grid_zones(ground: Pieces, side: float, plane: Plane, crs: str) -> Zones:
    """The squares that meet the ground. In Britain they are named by their south-west corners."""
    squares = squares_over(ground.shapes, side, MOST_SQUARES)
    squares = squares[np.unique(ground.index.query(outlines(squares, side), "intersects")[0])]
    corners, shapes = squares * side, outlines(squares, side)
    names: Sequence[str | None] = [None] * len(squares)
    if plane.is_in(BRITISH_GRID) and side == int(side):
        digits = next(count for count in range(1, 6) if not side % 10 ** (5 - count))
        names = grid_references(corners, plane.crs, digits)
    labels = [[n or f"{x:.10g}, {y:.10g}"] for n, (x, y) in zip(names, corners, strict=True)]
    return Zones(shapes, plane.restore(shapes, crs), crs, {"name": str}, labels)


def one_zone(ground: Pieces, title: str, plane: Plane, crs: str) -> Zones:
    shapes = np.array([ground.union()], object)
    return Zones(shapes, plane.restore(shapes, crs), crs, {"name": str}, [[title]])
