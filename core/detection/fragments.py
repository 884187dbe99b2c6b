"""Woodland as it leaves a window: exact outlines of cells, with their votes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Floats, Mask


@dataclass(frozen=True)
class Fragment:
    outline: Any
    """In whole lattice pixels, so that fragments from different windows meet exactly."""
    kind: int
    """The region class that each of its cells favours."""
    votes: Floats
    """For each region class, its probability summed over the cells."""


def find_fragments(
    regions: Floats, wooded: Mask, corner: tuple[int, int], cell: int
) -> list[Fragment]:
    if not wooded.any():
        return []
    favoured = np.full(wooded.shape, -1)
    favoured[wooded] = regions[:, wooded].argmax(axis=0)
    fragments = []
    for kind in np.unique(favoured[wooded]):
        labels, _ = ndimage.label(favoured == kind)
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            inside = labels[rows, columns] == label
            row, edge = np.nonzero(np.diff(np.pad(inside, ((0, 0), (1, 1))), axis=1))
            x, y = (
                corner[0] + (edge + columns.start) * cell,
                corner[1] + (row[::2] + rows.start) * cell,
            )
            outline = shapely.union_all(shapely.box(x[::2], y, x[1::2], y + cell)).simplify(0)
            votes = regions[:, rows, columns][:, inside].sum(axis=1, dtype=float)
            fragments.append(Fragment(outline, int(kind), votes))
    return fragments
