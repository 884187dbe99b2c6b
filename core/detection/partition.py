"""Divides ground into parcels along the lines that the network marks.

Lines are carried across their gaps. Ground that is clear of them is a parcel's core, and cores grow
until they meet. Every step has a fixed reach, and ties go by direction, so the edges do not depend
on the window.
"""

import numpy as np
from scipy import ndimage
from scipy.special import logit

from ..arrays import Bytes, Floats, Ints, Mask
from . import gaps
from .grains import drawn_lines, spread
from .outlines import label_edges

FAINT_LINE, LEAST_LINE, SURE_LINE = 0.06, 0.16, 0.6
# In grains. A ditch or a gateway has no room for a core, and goes to the parcels beside it.
CLEARANCE, _SMALLEST_CORE, _TO_LINES, _TO_THE_END = 1, 24, 4, 5
_INTO_LINES = {LEAST_LINE: 5, 0.3: 3, 0.45: 2, SURE_LINE: 2, 0.8: 1}
"""The steps through ground under each chance of a line, so that parcels meet on its crest."""
REACH = gaps.REACH + CLEARANCE + _TO_LINES + sum(_INTO_LINES.values()) + _TO_THE_END
_SCRAP_AREA, _SCRAP_SIDE = 210, 24
"""In grains. The area is about 150 m²."""


def marked_lines(logits: Floats, least: float) -> Mask:
    """As grains, from the network's squares of boundary logits."""
    return _as_grains(logits) > np.float32(logit(least))


def _as_grains(logits: Floats) -> Floats:
    return logits.swapaxes(1, 2).reshape(len(logits) * logits.shape[2], -1)


def parcel_labels(logits: Floats, ink: Bytes, mapped: Mask) -> Ints:
    """A number for each grain. Parcels end a little beyond the mapped ground; further out is 0."""
    grains = _as_grains(logits)
    over = {least: grains > np.float32(logit(least)) for least in (FAINT_LINE, *_INTO_LINES)}
    sure, lines, faint = over[SURE_LINE], over[LEAST_LINE], over[FAINT_LINE]
    # The network can lose a fence at a tight bend, where the ink still shows the way.
    faint |= drawn_lines(ink, ink.shape[-1] // lines.shape[1])
    walls = gaps.bridged(lines | ~mapped, lines & mapped, sure, faint)
    labels, count = ndimage.label(np.pad(~spread(walls, CLEARANCE), 1))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if (
            labels[box].size < 20 * _SMALLEST_CORE
            and (core := labels[box] == number).sum() < _SMALLEST_CORE
        ):
            labels[box][core] = 0
    _grow(labels, np.pad(~walls, 1) & (labels == 0), _TO_LINES)
    for least, steps in _INTO_LINES.items():
        _grow(labels, np.pad(mapped & ~over[least], 1) & (labels == 0), steps)
    _grow(labels, np.pad(labels[1:-1, 1:-1] == 0, 1), _TO_THE_END)
    labels = labels[1:-1, 1:-1].copy()
    if (unreached := mapped & (labels == 0)).any():
        np.add(ndimage.label(unreached)[0], count, out=labels, where=unreached)
    return labels


def without_scraps(labels: Ints) -> Ints:
    """A shed, a pond or a cut-off corner goes to the parcel that is round most of it."""
    boxes = ndimage.find_objects(labels)
    narrow = [bool(box) and max(labels[box].shape) <= _SCRAP_SIDE for box in boxes]
    is_scrap = np.r_[False, narrow].astype(bool) & (np.bincount(labels.ravel()) < _SCRAP_AREA)
    runs, sides = label_edges(labels)
    pairs, lengths = np.r_[sides, sides[:, ::-1]], np.tile(np.ptp(runs, axis=1).sum(axis=1), 2)
    own = is_scrap[pairs[:, 0]]
    (scrap, host), pair = np.unique(pairs[own].T, axis=1, return_inverse=True)
    shared = np.bincount(pair.ravel(), lengths[own])
    joins = (2 * shared > np.bincount(scrap, shared)[scrap]) & (host > 0) & ~is_scrap[host]
    numbers = np.arange(len(is_scrap), dtype=labels.dtype)
    numbers[scrap[joins]] = host[joins]
    return numbers[labels]


def _grow(labels: Ints, free: Mask, steps: int) -> None:
    """One grain a step, and never across a corner. `free` must leave out the outermost grains."""
    flat, waiting, width = labels.ravel(), np.flatnonzero(free), labels.shape[1]
    for _ in range(steps):
        offered, corners = flat.take(waiting - 1), waiting - width
        for step in (width + 1, 0, 2 * width):
            offered += (offered == 0) * flat[step:].take(corners)
        if not offered.any():
            return
        flat[waiting] = offered
        waiting = waiting[offered == 0]
