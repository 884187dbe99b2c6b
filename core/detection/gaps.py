"""Closes the gaps in boundary lines, as a reader's eye does."""

import numpy as np

from ..arrays import Array, Ints, Mask
from .grains import spread

# In grains.
BEHIND, LONGEST_GAP, FOLLOWED = 14, 24, 7
_NEAR, _DIRECTIONS = 4, 48
_FAN = 3
"""A line may bend by this many of the directions as it crosses a gap."""
LEAST_BEHIND = 0.8
REACH = BEHIND + LONGEST_GAP
_ASIDE = np.arange(_DIRECTIONS // 8, _DIRECTIONS * 3 // 8 + 1)
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS


def bridged(walls: Mask, lines: Mask, sure: Mask, faint: Mask) -> Mask:
    """`walls`, among which are the `lines`, with the gaps in those closed.

    A line goes on a little along whatever is `faint`, and further, straight on, if it is `sure`.
    """
    spare = LONGEST_GAP + 2
    walls, lines, sure, faint = (np.pad(each, spare) for each in (walls, lines, sure, faint))
    ends, heading = _ends(lines)
    crossed = _straight_on(ends, heading, sure, lines, walls)
    walls.ravel()[np.r_[crossed, _followed(ends, faint & ~lines)]] = True
    return walls[spare:-spare, spare:-spare]


def _straight_on(ends: Ints, heading: Ints, sure: Mask, lines: Mask, walls: Mask) -> Ints:
    width, turns = walls.shape[1], np.arange(-2 * _FAN, 2 * _FAN + 1)
    ways = (heading[:, None] + turns) % _DIRECTIONS
    behind = _rays(width, -np.arange(1, BEHIND + 1))[ways] + ends[:, None, None]
    support = np.add(sure, spread(sure, 1), dtype=np.uint8).take(behind).mean(axis=2) / 2
    best = (support - 0.002 * abs(turns)).argmax(axis=1)
    kept = support.max(axis=1, initial=0) >= LEAST_BEHIND
    ends, heading = ends[kept], (heading + turns[best])[kept]
    # A second arm makes it a corner.
    ways = (heading[:, None] + np.r_[_ASIDE, -_ASIDE]) % _DIRECTIONS
    aside = _rays(width, np.arange(_NEAR, BEHIND))[ways] + ends[:, None, None]
    kept = ~spread(lines, 1).ravel()[aside].all(axis=2).any(axis=1)
    ends, heading = ends[kept], heading[kept]

    turns = np.arange(-_FAN, _FAN + 1)
    ways = (heading[:, None] + turns) % _DIRECTIONS
    ahead = _rays(width, np.arange(LONGEST_GAP + 1))[ways] + ends[:, None, None]
    met = spread(walls, 1).ravel()[ahead[..., _NEAR:]]
    lengths = np.where(met.any(axis=2), met.argmax(axis=2) + _NEAR, np.inf)
    costs = lengths * (1 + 0.12 * turns**2)
    each, way = np.arange(len(ends)), costs.argmin(axis=1)
    wanted = np.arange(LONGEST_GAP + 1) <= lengths[each, way, None]
    return ahead[each, way][wanted & (costs[each, way, None] <= LONGEST_GAP)]


def _followed(ends: Ints, faint: Mask) -> Ints:
    """The faint grains that lead on from the ends. It uses `faint` up."""
    flat, width = faint.ravel(), faint.shape[1]
    found = [ends]
    for _ in range(FOLLOWED):
        reached = []
        for step in (-1, 1, -width, width):
            beside = found[-1] + step
            reached.append(beside[flat[beside]])
            flat[reached[-1]] = False
        found.append(np.concatenate(reached))
    return np.concatenate(found)


def _ends(lines: Mask) -> tuple[Ints, Ints]:
    """The grains at which a line stops, and roughly which way it was heading."""
    steps = np.arange(-_NEAR, _NEAR + 1)
    down, across = (steps[i] for i in np.nonzero(np.hypot(steps, steps[:, None]) <= _NEAR + 0.2))
    places = np.flatnonzero(lines)
    count, y, x = np.zeros((3, len(places)), np.int16)
    for row, column in zip(down.tolist(), across.tolist(), strict=True):
        there = lines.ravel().take(places + (row * lines.shape[1] + column))
        count += there
        y += there * np.int16(row)
        x += there * np.int16(column)
    ends = np.hypot(x, y) > 0.4 * _NEAR * count
    heading = np.rint(np.arctan2(-y[ends], -x[ends]) / _ANGLES[1]).astype(int)
    return places[ends], heading


def _rays(width: int, distances: Array) -> Ints:
    """For each direction, the steps through a flattened picture."""
    down, across = (np.rint(np.outer(f(_ANGLES), distances)).astype(int) for f in (np.sin, np.cos))
    return down * width + across
