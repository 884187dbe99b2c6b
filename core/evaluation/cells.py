"""Region average precision by cell: each cell has the class of the ground at its centre."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ..dataset.labels import class_names
from ..detection.sweep import cell_grids
from ..features import Feature
from ..feedback import Feedback
from ..network.engine import Engine
from ..raster.mosaic import Mosaic
from .ranking import Ranking
from .woodland import covered

_DECIMALS = 4
"""Probabilities are rounded, so that a ranking stays small however many cells there are."""


def score_cells(
    mosaic: Mosaic, engine: Engine, labelled: Sequence[Feature], ground: Any, feedback: Feedback
) -> dict[str, Ranking]:
    """A ranking for each class. `labelled` and `ground` are in lattice pixels."""
    model = engine.model
    names = dict.fromkeys((*model.region_classes, *class_names(labelled)))
    truths = {name: covered(labelled, name) for name in names}
    shapely.prepare([ground, *truths.values()])
    rankings = {name: Ranking.pooled([]) for name in names}
    for window, outer, cells in cell_grids(mosaic, engine, ground, feedback):
        x, y = np.meshgrid(
            np.arange(window.left, window.right, model.cell) + model.cell / 2,
            np.arange(window.top, window.bottom, model.cell) + model.cell / 2,
        )
        checked = shapely.contains_xy(ground, x, y)
        x, y = x[checked], y[checked]
        row, column = (np.array([y - outer.top, x - outer.left]) // model.cell).astype(int)
        for index, name in enumerate(names):
            right = shapely.contains_xy(truths[name], x, y)
            known = index < len(model.region_classes)
            chance = cells.regions[index, row, column].round(_DECIMALS) if known else 0 * x
            said = chance > 0
            part = Ranking.of(chance[said], right[said], ~right[said], int(right.sum()))
            rankings[name] = Ranking.pooled([rankings[name], part])
    return rankings
