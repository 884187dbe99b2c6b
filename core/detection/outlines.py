"""From masks to polygons, and from staircases to smooth outlines."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Floats, Ints


def traced(labels: Ints, corner: tuple[int, int], size: int) -> tuple[Any, Ints]:
    """The exact outline and the number of each label but 0. Each must be one connected part.

    The squares have the side `size`, and the first is at `corner`. This is ten times as quick as
    Shapely's `polygonize`, which must search for the owner of each hole.
    """
    runs, sides = label_edges(labels)
    edges, owners = np.r_[runs, runs[:, ::-1]], sides.T.ravel()
    edges, owners = edges[owners > 0], owners[owners > 0]
    if not len(edges):
        return np.empty(0, object), owners
    across, down = np.sign(edges[:, 1] - edges[:, 0]).T
    heading = np.where(across, 1 - across, 2 - down)
    height, width = np.add(labels.shape, 1)
    start, end = ((owners[:, None] * height + edges[..., 1]) * width + edges[..., 0]).T * 4
    # Where a part touches itself at a corner its outline turns left, which keeps rings simple.
    leaving, following = np.argsort(start + heading), np.empty(len(edges), int)
    following[np.argsort(end + (heading - 1) % 4)] = leaving
    order, rings = _cycles(following, leaving)
    turns = heading[order] != heading[following[order]]
    order, rings = order[turns], rings[turns]
    # A label's first ring starts at its top left, so it is the outer one.
    numbers, parts = np.unique(owners[order[np.diff(rings, prepend=-1) > 0]], return_inverse=True)
    outlines = shapely.linearrings(edges[order, 1] * size + corner, indices=rings)
    return shapely.polygons(outlines, indices=parts), numbers


def _cycles(following: Ints, firsts: Ints) -> tuple[Ints, Ints]:
    """Every index, cycle by cycle, and the number of its cycle."""
    steps, order, ends = following.tolist(), list[int](), [0]
    for index in firsts.tolist():
        if steps[index] >= 0:
            while (step := steps[index]) >= 0:
                order.append(index)
                steps[index], index = -1, step
            ends.append(len(order))
    return np.array(order), np.arange(len(ends) - 1).repeat(np.diff(ends))


def label_edges(labels: Ints) -> tuple[Ints, Ints]:
    """The straight runs between labels as (run, end, x or y), and the labels right and left."""
    padded = np.pad(labels, 1)
    (across, beside), (down, other) = _runs(padded), _runs(np.ascontiguousarray(padded.T))
    return np.r_[across, down[..., ::-1]], np.r_[beside[:, ::-1], other]


def _runs(padded: Ints) -> tuple[Ints, Ints]:
    flat, width = padded.ravel(), padded.shape[1]
    places = np.flatnonzero(flat[:-width] != flat[width:])
    above, below = flat[places], flat[places + width]
    goes_on = (np.diff(places) == 1) & (np.diff(above) == 0) & (np.diff(below) == 0)
    starts, ends = (np.r_[edge][: len(places)] for edge in ((True, ~goes_on), (~goes_on, True)))
    row, column = np.divmod([places[starts] - 1, places[ends]], width)
    return np.stack([column.T, row.T], axis=-1), np.c_[above, below][starts].astype(np.int64)


def merged(outlines: Iterable[Any]) -> Any:
    """The union of traced outlines. On whole numbers a buffer is as exact, and far quicker."""
    return shapely.GeometryCollection(list(outlines)).buffer(0)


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
