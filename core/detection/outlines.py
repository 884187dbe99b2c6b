"""From masks to polygons, and from staircases to smooth outlines."""

from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Floats, Mask


def traced(mask: Mask, corner: tuple[int, int], size: int) -> Any:
    """The exact outline of a mask of squares of `size`, whose first is at `corner`."""
    row, edge = np.nonzero(np.diff(np.pad(mask, ((0, 0), (1, 1))), axis=1))
    x, y = corner[0] + edge * size, corner[1] + row[::2] * size
    return shapely.union_all(shapely.box(x[::2], y, x[1::2], y + size)).simplify(0)


def smoothed(outline: Any, size: int) -> Any:
    """A traced outline with its steps of `size` ironed out, and its straight runs as one edge."""

    def ring_of(ring: Any) -> Floats:
        steps = shapely.get_coordinates(ring.segmentize(size * 1.001))
        return ndimage.gaussian_filter1d((steps[:-1] + steps[1:]) / 2, 2.5, axis=0, mode="wrap")

    # Normalised first, so that the result does not depend on how the outline was put together.
    rounded = [
        shapely.Polygon(ring_of(part.exterior), [ring_of(hole) for hole in part.interiors])
        for part in polygons(outline.normalize())
    ]
    valid = [p for part in rounded for p in polygons(shapely.make_valid(part.simplify(size * 0.6)))]
    return without_slivers(shapely.union_all(valid), 50 * size**2)


def without_slivers(geometry: Any, smallest: float) -> Any:
    return shapely.MultiPolygon([part for part in polygons(geometry) if part.area >= smallest])


def polygons(geometry: Any) -> list[Any]:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
