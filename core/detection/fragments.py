"""Woodland as it leaves a window: exact outlines of grains, with their votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats
from .boundaries import Grains
from .outlines import traced


@dataclass(frozen=True)
class Fragment:
    outline: Any
    """In whole lattice pixels, so that fragments from different windows meet exactly."""
    kind: int
    """The region class that the network favours there."""
    votes: Floats
    """For each region class, its probability summed over the pixels."""
    unfenced: Floats
    """For each other class, the pixels of edge on which the two meet with no line between."""


def merged(fragments: Sequence[Fragment]) -> Fragment:
    """One fragment, of the first one's class."""
    outlines = [fragment.outline for fragment in fragments]
    return Fragment(
        shapely.union_all(outlines) if outlines[1:] else outlines[0],
        fragments[0].kind,
        np.sum([fragment.votes for fragment in fragments], axis=0),
        np.sum([fragment.unfenced for fragment in fragments], axis=0),
    )


def touching(fragments: Sequence[Fragment]) -> list[list[Fragment]]:
    """The groups that touch through one another."""
    outlines = np.array([fragment.outline for fragment in fragments], object)
    # The larger of each pair is indexed, or a forest would be walked once for each patch in it.
    near, sizes = shapely.STRtree(outlines).query(outlines), shapely.get_num_coordinates(outlines)
    near = near[:, (near[0] != near[1]) & (sizes[near[0]] >= sizes[near[1]])]
    shapely.prepare(outlines)
    first, second = near[:, shapely.intersects(*outlines[near])]
    shapely.destroy_prepared(outlines)
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (len(outlines),) * 2)
    count, labels = connected_components(links, directed=False)
    groups: list[list[Fragment]] = [[] for _ in range(count)]
    for fragment, label in zip(fragments, labels, strict=True):
        groups[label].append(fragment)
    return groups


def find_fragments(
    regions: Floats, grains: Grains, corner: tuple[int, int], grain: int
) -> list[Fragment]:
    """`regions` holds probabilities by cell, and `grains` the same ground, more finely."""
    factor = len(grains.kinds) // regions.shape[1]
    cells = grains.kinds.reshape(-1, factor, grains.kinds.shape[1]).any(axis=1)
    clusters, _ = ndimage.label(np.logical_or.reduce([cells[:, i::factor] for i in range(factor)]))
    fragments: list[Fragment] = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(clusters), 1):
        near = grains[
            rows.start * factor : rows.stop * factor, columns.start * factor : columns.stop * factor
        ]
        kinds = near.kinds * (clusters[rows, columns] == label).repeat(factor, 0).repeat(factor, 1)
        origin = corner[0] + columns.start * factor * grain, corner[1] + rows.start * factor * grain
        fragments += _of_a_cluster(
            regions[:, rows, columns], Grains(kinds, near.facing), origin, grain
        )
    return fragments


def _of_a_cluster(
    shares: Floats, grains: Grains, corner: tuple[int, int], grain: int
) -> Iterator[Fragment]:
    factor = len(grains.kinds) // shares.shape[1]
    for kind in range(len(shares)):
        if not (alike := grains.kinds == kind + 1).any():
            continue
        labels, _ = ndimage.label(alike)
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            inside = labels[rows, columns] == label
            origin = corner[0] + columns.start * grain, corner[1] + rows.start * grain
            row, column = np.nonzero(inside)
            under = shares[:, (row + rows.start) // factor, (column + columns.start) // factor]
            faced = np.bincount(grains.facing[rows, columns][inside], minlength=len(shares) + 1)
            yield Fragment(
                traced(inside, origin, grain),
                kind,
                under.sum(axis=1, dtype=float) * grain**2,
                faced[1:] * float(grain),
            )
