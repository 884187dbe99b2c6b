"""How the pieces of one parcel find each other, within a window and across its edge.

Each piece keeps a few places on its edge across which its window saw the same parcel.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints

_ONE_A_SQUARE_OF = 16
"""In grains."""


def runs_of(values: Ints) -> tuple[Ints, Ints]:
    """The flat index and the length of each run of one value along a row."""
    changes = np.ones(values.shape, bool)
    np.not_equal(values[:, 1:], values[:, :-1], out=changes[:, 1:])
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=values.size)


def connected_parts(values: Ints) -> Ints:
    """A number for each connected part of one value. The value 0 keeps the number 0."""
    flat, width, (starts, lengths) = values.ravel(), values.shape[1], runs_of(values)
    upper = np.r_[starts[starts >= width] - width, starts[starts < flat.size - width]]
    upper = upper[flat[upper] == flat[upper + width]]
    runs = np.searchsorted(starts, [upper, upper + width], "right") - 1
    numbers = (components(len(starts), *runs) + 1) * (flat[starts] > 0)
    return numbers.repeat(lengths).reshape(values.shape)


def contacts(pieces: Ints, parcels: Ints) -> tuple[Ints, Ints]:
    """The grains of pieces, and those beside them of the same parcel, as flat indices."""
    flat, parcel, width = pieces.ravel(), parcels.ravel(), pieces.shape[1]
    across, down = (np.flatnonzero(flat[:-step] != flat[step:]) for step in (1, width))
    across = across[(across + 1) % width > 0]
    own, beside = (
        np.r_[across, across + 1, down, down + width],
        np.r_[across + 1, across, down + width, down],
    )
    kept = (flat[own] > 0) & (parcel[own] == parcel[beside])
    return own[kept], beside[kept]


def link_places(
    pieces: Ints, own: Ints, beside: Ints, corner: tuple[int, int], size: int
) -> dict[int, Floats]:
    """For each piece, the middles of a few of the edges between contacts, in pixels."""
    row, column = np.divmod([own, beside], pieces.shape[1])
    places = np.c_[column.mean(axis=0), row.mean(axis=0)] + 0.5
    numbers, count = pieces.ravel()[own].astype(np.int64), int(pieces.max(initial=0)) + 1
    x, y = (places // _ONE_A_SQUARE_OF).astype(int).T
    keys = ((numbers * count + pieces.ravel()[beside]) * pieces.shape[1] + x) * len(pieces) + y
    kept = np.unique(keys, return_index=True)[1]
    return by_owner(numbers[kept], places[kept] * size + corner)


def by_owner(owners: Ints, rows: Any) -> dict[int, Any]:
    """Each owner's slice of `rows`, which are in the owners' order."""
    edges = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
    return {int(owners[start]): rows[start:end] for start, end in pairwise(edges)}


def linked_pairs(outlines: Sequence[Any], links: Sequence[Floats]) -> tuple[Ints, Ints]:
    places = shapely.points(np.concatenate([np.empty((0, 2)), *links]))
    owners = np.repeat(np.arange(len(links)), [len(each) for each in links])
    # Asked this way round, each outline is indexed once, however many places it holds.
    other, place = shapely.STRtree(places).query(np.array(outlines, object), "intersects")
    return owners[place], other


def groups_of(count: int, first: Ints, second: Ints) -> list[Ints]:
    """The sets of indices that pairs connect."""
    labels = components(count, first, second)
    order = np.argsort(labels, kind="stable")
    return list(by_owner(labels[order], order).values())


def components(count: int, first: Ints, second: Ints) -> Ints:
    graph = sparse.coo_matrix((np.ones(len(first)), (first, second)), (count, count))
    return connected_components(graph, directed=False)[1]


def touching_pairs(outlines: Sequence[Any]) -> tuple[Ints, Ints]:
    shapes = np.array(outlines, object)
    # The larger of each pair is indexed, or a forest would be walked once for each patch in it.
    near, sizes = shapely.STRtree(shapes).query(shapes), shapely.get_num_coordinates(shapes)
    near = near[:, (near[0] != near[1]) & (sizes[near[0]] >= sizes[near[1]])]
    shapely.prepare(shapes)
    first, second = near[:, shapely.intersects(*shapes[near])]
    shapely.destroy_prepared(shapes)
    return first, second
