"""Woodland as it leaves a window: exact outlines of grains, with their votes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Mask
from .outlines import traced


@dataclass(frozen=True)
class Fragment:
    outline: Any
    """In whole lattice pixels, so that fragments from different windows meet exactly."""
    kind: int
    """The region class that each of its cells favours."""
    votes: Floats
    """For each region class, its probability summed over the pixels."""


def find_fragments(
    regions: Floats, wooded: Mask, corner: tuple[int, int], grain: int
) -> list[Fragment]:
    """`regions` holds probabilities by cell, and `wooded` the same ground in finer grains."""
    factor = len(wooded) // regions.shape[1]
    cells = wooded.reshape(-1, factor, wooded.shape[1]).any(axis=1)
    clusters, _ = ndimage.label(np.logical_or.reduce([cells[:, i::factor] for i in range(factor)]))
    fragments: list[Fragment] = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(clusters), 1):
        shares = regions[:, rows, columns]
        kinds = np.where(clusters[rows, columns] == label, shares.argmax(axis=0), -1).astype(
            np.int16
        )
        grains = wooded[
            rows.start * factor : rows.stop * factor, columns.start * factor : columns.stop * factor
        ]
        favoured = kinds.repeat(factor, 0).repeat(factor, 1)
        origin = corner[0] + columns.start * factor * grain, corner[1] + rows.start * factor * grain
        for kind in np.unique(kinds[kinds >= 0]).tolist():
            fragments += _of_one_kind(kind, shares, grains & (favoured == kind), origin, grain)
    return fragments


def _of_one_kind(
    kind: int, shares: Floats, grains: Mask, corner: tuple[int, int], grain: int
) -> Iterator[Fragment]:
    factor = len(grains) // shares.shape[1]
    labels, _ = ndimage.label(grains)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[rows, columns] == label
        origin = corner[0] + columns.start * grain, corner[1] + rows.start * grain
        row, column = np.nonzero(inside)
        under = shares[:, (row + rows.start) // factor, (column + columns.start) // factor]
        yield Fragment(
            traced(inside, origin, grain), kind, under.sum(axis=1, dtype=float) * grain**2
        )
