"""Masks on the small squares, finer than cells, on which outlines are traced."""

import math
from typing import Any

import numpy as np
import shapely

from ..arrays import Array, Bytes, Floats, Mask
from ..network.model import LINES_A_CELL, Model
from ..raster.window import Window

_LINE_INK = 70


def grain(model: Model) -> int:
    """The side of a grain in pixels. A symbol is about 12 grains across."""
    if model.detailed:
        return model.cell // LINES_A_CELL
    return math.gcd(model.cell, 2 ** max(0, round(math.log2(model.symbol_px / 12))))


def drawn_lines(ink: Bytes, size: int) -> Mask:
    """The grains that hold ink, from ink as (channel, row, column)."""
    dark = ink.max(axis=0) if len(ink) > 1 else ink[0]
    for _ in range(2):
        dark = np.maximum.reduce([dark[start::size] for start in range(size)]).T
    return dark > _LINE_INK


def spread(seeds: Mask, steps: int) -> Mask:
    """Grow by one grain a step, as an octagon."""
    for step in range(steps):
        grown = seeds.copy()
        grown[1:] |= seeds[:-1]
        grown[:-1] |= seeds[1:]
        source = grown.copy() if step % 2 else seeds
        grown[:, 1:] |= source[:, :-1]
        grown[:, :-1] |= source[:, 1:]
        seeds = grown
    return seeds


def covered(ground: Any, window: Window, size: int) -> Mask:
    """The grains of a window whose centres lie on polygons. Far quicker than asking of each."""
    height, width = window.height // size, window.width // size
    rings = shapely.get_rings(shapely.get_parts(ground))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    corners = (corners - (window.left, window.top)) / size - 0.5
    edges = np.flatnonzero(ring[1:] == ring[:-1])
    (x0, y0), (x1, y1) = corners[edges].T, corners[edges + 1].T
    first, last = np.ceil(np.sort([y0, y1], axis=0)).clip(0, height).astype(int)
    edge = np.repeat(np.arange(len(first)), last - first)
    row = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    x = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    # Each row is crossed an even number of times, so the runs alternate through the whole grid.
    crossings = np.sort(row * width + np.ceil(x).clip(0, width).astype(int))
    runs = np.diff(crossings, prepend=0, append=height * width)
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(height, width)


def as_grains(cells: Array, factor: int) -> Array:
    return cells.repeat(factor, 0).repeat(factor, 1)


def interpolated(cells: Floats, factor: int) -> Floats:
    """Bilinear, between the centres of the cells."""
    for _ in range(2):
        padded = np.concatenate([cells[:1], cells, cells[-1:]])
        rows = np.empty((len(cells) * factor, cells.shape[1]), np.float32)
        for part in range(factor):
            lean = (part + 0.5) / factor - 0.5
            neighbour = padded[2:] if lean > 0 else padded[:-2]
            rows[part::factor] = cells + (neighbour - cells) * np.float32(abs(lean))
        cells = rows.T
    return np.ascontiguousarray(cells)
