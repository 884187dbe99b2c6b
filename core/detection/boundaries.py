"""Moves the network's outline of a wood onto the fence, hedge or stream that is drawn there.

Wood and open ground each flood a short way from where they are certain, and lines stop them.
Ground that only one reaches is settled. Where both do there is no line, and the network's
outline stands. Woods of different classes settle their common edge in the same way. Each flood
has a fixed reach, so the result does not depend on the window.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ..arrays import Array, Bytes, Floats, Mask
from ..network.model import Model

LINE_INK = 70
# All in grains, of which a symbol is about 12 across.
_SURE_INSIDE, _SURE_OUTSIDE, _FLOOD, _INTO_LINES = 3, 7, 16, 3
_SURE_OF_CLASS = 8
_REACH = max(_SURE_OUTSIDE + 1, _SURE_OF_CLASS) + _FLOOD + _INTO_LINES + 1


@dataclass(frozen=True)
class Grains:
    """Each holds 0, or one more than the index of a region class."""

    kinds: Bytes
    facing: Bytes
    """The other class that a grain meets across bare paper, with no line between them."""

    def __getitem__(self, place: Any) -> Grains:
        return Grains(self.kinds[place], self.facing[place])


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


def wooded_grains(regions: Floats, ink: Bytes, model: Model) -> Grains:
    """From each cell's probabilities of the region classes, and the ink under those cells."""
    size, factor = grain(model), model.cell // grain(model)
    wood = regions.sum(axis=0)
    kinds, facing = np.zeros((2, *np.multiply(wood.shape, factor)), np.uint8)
    if not (likely := wood >= 0.5).any():
        return Grains(kinds, facing)
    spare = math.ceil(margin(model) / model.cell)
    clusters, _ = ndimage.label(ndimage.maximum_filter(likely, 2 * spare + 1))
    for label, cells in enumerate(ndimage.find_objects(clusters), 1):
        pixels, grains = (
            tuple(slice(axis.start * scale, axis.stop * scale) for axis in cells)
            for scale in (model.cell, factor)
        )
        own = np.where(clusters[cells] == label, wood[cells], 0)
        paper = ~spread(drawn_lines(ink[:, pixels[0], pixels[1]], size), 1)  # Bridges small gaps.
        favoured = np.where(own >= 0.5, regions[(..., *cells)].argmax(axis=0) + 1, 0)
        wooded = _wooded(_enlarged(own, factor), paper)
        if len(present := np.unique(favoured[favoured > 0]).tolist()) == 1:
            kinds[grains][wooded] = present[0]
        else:
            classes = _classes(favoured.astype(np.uint8), present, paper) * wooded
            kinds[grains] |= classes
            facing[grains] |= _facing(classes * paper)
    return Grains(kinds, facing)


def _wooded(wood: Floats, paper: Mask) -> Mask:
    likely = wood >= 0.5
    inside = (wood > 0.9) & ~spread(~likely, _SURE_INSIDE)
    outside = ~spread(likely, _SURE_OUTSIDE)
    return _settled(likely.view(np.uint8), {0: outside, 1: inside}, paper, _FLOOD).view(bool)


def _classes(favoured: Bytes, present: list[int], paper: Mask) -> Bytes:
    """A class for every grain that could be wooded, from the one that each wooded cell favours."""
    factor = len(paper) // len(favoured)

    def as_grains(cells: Array) -> Array:
        return cells.repeat(factor, 0).repeat(factor, 1)

    nearest = favoured.copy()
    for _ in range(2 * (_SURE_OUTSIDE + _INTO_LINES) // factor + 1):
        for kind in present:
            nearest[spread(nearest == kind, 1) & (nearest == 0)] = kind
    apart = _SURE_OF_CLASS // factor
    sure = {
        kind: as_grains((favoured == kind) & ~spread((favoured > 0) & (favoured != kind), apart))
        for kind in present
    }
    return _settled(as_grains(nearest), sure, paper, _FLOOD)


def _settled(labels: Bytes, sure: dict[int, Mask], paper: Mask, flood: int) -> Bytes:
    """Paper that one label's flood alone reaches takes that label. So does its half of a line."""
    labels = labels.copy()
    _claim(labels, {label: spread(paper & s, flood, paper) for label, s in sure.items()}, paper)
    done = paper.copy()
    for _ in range(_INTO_LINES):
        done |= _claim(
            labels, {label: spread(done & (labels == label), 1) for label in sure}, ~done
        )
    return labels


def _claim(labels: Bytes, reached: dict[int, Mask], free: Mask) -> Mask:
    claimed: Mask = free & (sum(each.view(np.uint8) for each in reached.values()) == 1)
    for label, each in reached.items():
        labels[claimed & each] = label
    return claimed


def _facing(classes: Bytes) -> Bytes:
    facing, padded = np.zeros_like(classes), np.pad(classes, 1)
    for beside in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]):
        np.maximum(facing, beside * (beside != classes), out=facing)
    return facing * (classes > 0)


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
