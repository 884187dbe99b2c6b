"""Streams the windows of some ground through the network."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes, Mask
from ..feedback import SILENT, Feedback
from ..network.engine import Engine
from ..network.model import Model
from ..raster.ink import BLOCK, ink_border
from ..raster.mosaic import Mosaic
from ..raster.window import Window
from . import boundaries
from .boundaries import grain, wooded_grains
from .cells import Cells, read_cells
from .fragments import Fragment, find_fragments
from .points import LOWEST_CONFIDENCE, Points, find_points, margin

_ORNAMENT_DEPTH = 0.85
"""In symbols. A hedgerow tree on a wood's boundary is never further inside than this."""
_VALUES_A_WINDOW = 14_000_000
"""In the first layer's output, which is the largest. For the bundled model that is over 1 km²."""


@dataclass(frozen=True)
class Findings:
    """In lattice pixels."""

    points: Points
    fragments: list[Fragment]


def reach(model: Model) -> int:
    """How far from some ground, in lattice pixels, ink can change what is found on it."""
    return _margin(model) + model.border + ink_border(model.symbol_px) + model.period + 2 * BLOCK


def cell_grids(
    mosaic: Mosaic,
    engine: Engine,
    ground: Any,
    feedback: Feedback = SILENT,
    side: int | None = None,
) -> Iterator[tuple[Window, Window, Cells]]:
    """Each window that meets `ground`, the same with a margin, and the cells of the latter."""
    model = engine.model
    parts = Window.covering(ground.bounds).divided(side or _window_side(model), model.period)
    windows = [window for window in parts if ground.intersects(shapely.box(*window.bounds))]

    def read(window: Window) -> Bytes:
        return mosaic.ink(window.grown(_margin(model) + model.border), model.symbol_px, feedback)

    # The next window is read while the network works on this one.
    with ThreadPoolExecutor(1, "yolso-read") as reader:
        upcoming = None
        for index, window in enumerate(windows):
            ink = upcoming.result() if upcoming else read(window)
            more = index + 1 < len(windows) and all(scan.any_thread for scan in mosaic.scans)
            upcoming = reader.submit(read, windows[index + 1]) if more else None
            feedback.progress((index + 0.4) / len(windows))
            yield (
                window,
                window.grown(_margin(model)),
                read_cells(model, engine.run(ink, feedback), ink),
            )
            feedback.progress((index + 1) / len(windows))


def sweep(
    mosaic: Mosaic,
    engine: Engine,
    ground: Any,
    lowest: float = LOWEST_CONFIDENCE,
    feedback: Feedback = SILENT,
    side: int | None = None,
) -> Findings:
    """The points, and the woodland cells, whose centres lie on the polygon `ground`."""
    if ground.is_empty:
        return Findings(Points(), [])
    shapely.prepare(ground)
    model = engine.model
    points, fragments = [], []
    for window, outer, cells in cell_grids(mosaic, engine, ground, feedback, side):
        wood = cells.regions.sum(axis=0)
        found = find_points(model, cells, (outer.left, outer.top), lowest)
        inside = ((found.xy >= window.bounds[:2]) & (found.xy < window.bounds[2:])).all(axis=1)
        found = found[inside & shapely.contains_xy(ground, *found.xy.T)]
        found = _doubted_inside_woods(found, wood >= 0.5, outer, model)
        points.append(found[found.confidence >= lowest])

        size, spare = grain(model), _margin(model)
        regions = cells.regions[_inner(spare // model.cell)]
        wooded = wooded_grains(cells.regions, cells.ink, model)[_inner(spare // size)]
        for block in window.blocks(32 * model.period):
            part = block & window
            if not ground.contains(shapely.box(*part.bounds)):
                rows, columns = (
                    slice(s.start // size, s.stop // size) for s in part.within(window)
                )
                row, column = np.nonzero(view := wooded.kinds[rows, columns])
                x, y = part.left + (column + 0.5) * size, part.top + (row + 0.5) * size
                view[row, column] *= shapely.contains_xy(ground, x, y)
        fragments += find_fragments(regions, wooded, (window.left, window.top), size)
    return Findings(Points.joined(points), fragments)


def _doubted_inside_woods(points: Points, wooded: Mask, window: Window, model: Model) -> Points:
    """A symbol with woodland all round it is ornament, unless the network is very sure."""
    angles = np.arange(8) * np.pi / 4
    ring = np.c_[np.cos(angles), np.sin(angles)] * _ORNAMENT_DEPTH * model.symbol_px
    probes = (points.xy[:, None] + ring - (window.left, window.top)) // model.cell
    column, row = np.moveaxis(probes.astype(int), -1, 0)
    confidence = np.where(wooded[row, column].all(axis=1), points.confidence**3, points.confidence)
    return Points(points.xy, points.classes, confidence)


def _inner(spare: int) -> Any:
    return np.s_[..., spare:-spare, spare:-spare]


def _margin(model: Model) -> int:
    return (
        math.ceil(max(margin(model), boundaries.margin(model), model.symbol_px) / model.period)
        * model.period
    )


def _window_side(model: Model) -> int:
    stride = getattr(model.layers[0], "stride", 1)
    return int(stride * math.sqrt(_VALUES_A_WINDOW / model.kernel_shapes()[0][-1]))
