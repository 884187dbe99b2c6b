"""Moves the network's outline of a wood onto the fence, hedge or stream that is drawn there.

Wood and open ground each flood a short way from where they are certain, and lines stop them.
Ground that only one reaches is settled. Where both do there is no line, and the network's
outline stands. Each flood has a fixed reach, so the result does not depend on the window.
"""

import math

import numpy as np
from scipy import ndimage

from ..arrays import Array, Bytes, Floats, Mask
from ..network.model import Model

LINE_INK = 70
# All in grains, of which a symbol is about 12 across.
_SURE_INSIDE, _SURE_OUTSIDE, _FLOOD, _INTO_LINES = 3, 7, 14, 3
_REACH = _SURE_OUTSIDE + _FLOOD + _INTO_LINES + 1


def grain(model: Model) -> int:
    """The side, in pixels, of the squares on which outlines are traced."""
    return math.gcd(model.cell, 2 ** max(0, round(math.log2(model.symbol_px / 12))))


def margin(model: Model) -> int:
    """Pixels of cells needed round a window for the outlines inside it to be final."""
    return _REACH * grain(model) + model.cell


def drawn_lines(ink: Bytes, size: int) -> Mask:
    """The grains that hold ink, from ink as (channel, row, column)."""
    dark = ink.max(axis=0) if len(ink) > 1 else ink[0]
    for _ in range(2):
        dark = np.maximum.reduce([dark[start::size] for start in range(size)]).T
    return dark > LINE_INK


def spread(seeds: Mask, steps: int, within: Mask | None = None) -> Mask:
    """Grow by one grain a step: as an octagon in the open, and never across a corner `within`."""
    for step in range(steps):
        grown = seeds.copy()
        grown[1:] |= seeds[:-1]
        grown[:-1] |= seeds[1:]
        source = grown.copy() if within is None and step % 2 else seeds
        grown[:, 1:] |= source[:, :-1]
        grown[:, :-1] |= source[:, 1:]
        seeds = grown if within is None else grown & within
    return seeds


def wooded_grains(wood: Floats, ink: Bytes, model: Model) -> Mask:
    """From each cell's probability of woodland, and the ink under those cells."""
    size, factor = grain(model), model.cell // grain(model)
    wooded = np.zeros(np.multiply(wood.shape, factor), bool)
    if not (likely := wood >= 0.5).any():
        return wooded
    spare = math.ceil(margin(model) / model.cell)
    clusters, _ = ndimage.label(ndimage.maximum_filter(likely, 2 * spare + 1))
    for label, cells in enumerate(ndimage.find_objects(clusters), 1):
        pixels, grains = (
            tuple(slice(axis.start * scale, axis.stop * scale) for axis in cells)
            for scale in (model.cell, factor)
        )
        own = np.where(clusters[cells] == label, wood[cells], 0)
        wooded[grains] |= _snapped(
            _enlarged(own, factor), drawn_lines(ink[:, pixels[0], pixels[1]], size)
        )
    return wooded


def _snapped(wood: Floats, lines: Mask) -> Mask:
    likely = wood >= 0.5
    paper = ~spread(lines, 1)  # Thickened, to bridge small gaps.
    inside = spread(paper & (wood > 0.9) & ~spread(~likely, _SURE_INSIDE), _FLOOD, paper)
    outside = spread(paper & ~spread(likely, _SURE_OUTSIDE), _FLOOD, paper)
    wooded = np.where(inside ^ outside, inside, likely)
    # Each side then takes its half of the line.
    settled = paper.copy()
    for _ in range(_INTO_LINES):
        near_wood, near_open = spread(settled & wooded, 1), spread(settled & ~wooded, 1)
        claimed = (near_wood ^ near_open) & ~settled
        wooded[claimed] = near_wood[claimed]
        settled |= claimed
    return wooded


def _enlarged(cells: Array, factor: int) -> Array:
    """Bilinear, between the centres of the cells."""
    for _ in range(2):
        padded = np.concatenate([cells[:1], cells, cells[-1:]])
        rows = np.empty((len(cells) * factor, cells.shape[1]), np.float32)
        for part in range(factor):
            lean = (part + 0.5) / factor - 0.5
            neighbour = padded[2:] if lean > 0 else padded[:-2]
            rows[part::factor] = cells + (neighbour - cells) * np.float32(abs(lean))
        cells = rows.T
    return cells
