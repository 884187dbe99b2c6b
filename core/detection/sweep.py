"""Streams the windows of some ground through the network."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes
from ..feedback import SILENT, Feedback
from ..network.engine import Engine
from ..network.model import Model
from ..raster.ink import BLOCK, ink_border
from ..raster.mosaic import Mosaic
from ..raster.window import Window
from . import fragments as woods
from .cells import Cells, read_cells
from .fragments import Fragment, find_fragments
from .grains import covered, grain
from .partition import parcel_labels, without_scraps
from .pieces import Piece, find_pieces
from .points import LOWEST_CONFIDENCE, Points, find_points, margin
from .setting import on_boundary

_VALUES_A_WINDOW = 14_000_000
"""In the first layer's output, which is the largest. For the bundled model that is over 1 km²."""


@dataclass(frozen=True)
class Findings:
    """In lattice pixels."""

    points: Points
    """Those far from any wood. The others wait in the fragments until the woods are known."""
    fragments: list[Fragment]
    pieces: list[Piece]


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

    def read(window: Window) -> tuple[Window, Bytes]:
        outer = _with_margin(window, mosaic, model)
        return outer, mosaic.ink(outer.grown(model.border), model.symbol_px, feedback)

    # The next window is read while the network works on this one.
    with ThreadPoolExecutor(1, "yolso-read") as reader:
        upcoming = None
        for index, window in enumerate(windows):
            outer, ink = upcoming.result() if upcoming else read(window)
            more = index + 1 < len(windows) and all(scan.any_thread for scan in mosaic.scans)
            upcoming = reader.submit(read, windows[index + 1]) if more else None
            feedback.progress((index + 0.4) / len(windows))
            yield window, outer, read_cells(model, engine.run(ink, feedback), ink)
            feedback.progress((index + 1) / len(windows))


def sweep(
    mosaic: Mosaic,
    engine: Engine,
    ground: Any,
    lowest: float = LOWEST_CONFIDENCE,
    feedback: Feedback = SILENT,
    side: int | None = None,
    parcels: bool = False,
) -> Findings:
    """The points, and the grains, whose centres lie on the polygon `ground`."""
    if ground.is_empty:
        return Findings(Points(), [], [])
    shapely.prepare(ground)
    model = engine.model
    size, points, fragments, pieces = grain(model), [], [], []
    for window, outer, cells in cell_grids(mosaic, engine, ground, feedback, side):
        corner = outer.left, outer.top
        found = find_points(model, cells, corner, lowest)
        inside = ((found.xy >= window.bounds[:2]) & (found.xy < window.bounds[2:])).all(axis=1)
        found = found[inside & shapely.contains_xy(ground, *found.xy.T)]
        left, top, right, bottom = abs(np.array(outer.bounds) - window.bounds) // size
        own = np.pad(covered(ground, window, size), ((top, bottom), (left, right)))
        mapped = covered(mosaic.mapped(outer), outer, size)
        if details := cells.details:
            found = replace(found, on_boundary=on_boundary(model, details, found.xy - corner) * 1.0)
            if parcels:
                labels = without_scraps(parcel_labels(details.lines, cells.ink, mapped))
                pieces += find_pieces(labels, own, corner, size)
        more, found = find_fragments(model, cells, corner, own, mapped, found)
        fragments += more
        points.append(found[found.confidence >= lowest])
    return Findings(Points.joined(points), fragments, pieces)


def _with_margin(window: Window, mosaic: Mosaic, model: Model) -> Window:
    """Little of it is needed where there is no map."""
    outer = window.grown(_margin(model))
    mapped = mosaic.mapped(outer) | shapely.box(*window.bounds)
    return outer & Window.covering(mapped.bounds).grown(margin(model)).aligned(model.period)


def _margin(model: Model) -> int:
    return (
        math.ceil(max(margin(model), woods.margin(model), model.symbol_px) / model.period)
        * model.period
    )


def _window_side(model: Model) -> int:
    stride = getattr(model.layers[0], "stride", 1)
    return int(stride * math.sqrt(_VALUES_A_WINDOW / model.kernel_shapes()[0][-1]))
