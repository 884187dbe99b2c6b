"""Woodland as it leaves a window: exact outlines of grains, with their votes."""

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
    if not wooded.any():
        return []
    factor = len(wooded) // regions.shape[1]
    favoured = regions.argmax(axis=0).astype(np.uint8).repeat(factor, 0).repeat(factor, 1)
    fragments = []
    for kind in np.flatnonzero(np.bincount(favoured[wooded])):
        labels, _ = ndimage.label(wooded & (favoured == kind))
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            inside = labels[rows, columns] == label
            origin = corner[0] + columns.start * grain, corner[1] + rows.start * grain
            row, column = np.nonzero(inside)
            shares = regions[:, (row + rows.start) // factor, (column + columns.start) // factor]
            votes = shares.sum(axis=1, dtype=float) * grain**2
            fragments.append(Fragment(traced(inside, origin, grain), int(kind), votes))
    return fragments
