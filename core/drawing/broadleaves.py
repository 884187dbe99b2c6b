"""Stamps of broadleaved trees: hedgerow trees, fruit trees and the ornament of woods."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ..arrays import Bytes, Floats
from .pen import Plate, arc, chance, direction, pick

_CENTRE = np.array([50.0, 40.0])


def hedgerow_tree(rng: Generator, height: float) -> Bytes:
    """A lobed or stippled crown with some foliage inside, on a clear trunk."""
    plate, weight = Plate(110, 100, zoom=3), rng.uniform(1.3, 3.0)
    trunk = height * rng.uniform(0.1, 0.3)
    radius = (height - trunk) / 2 * np.array([rng.uniform(0.95, 1.4), 1])
    style = pick(rng, ["clover"] * 5 + ["leafy"] * 3 + ["stippled", "shaded", "plain"])
    if style == "stippled":
        _stipple(rng, plate, radius, weight)
    else:
        lobes = rng.integers(5, 9) if style == "clover" else rng.integers(6, 13)
        _crown(rng, plate, radius, lobes, weight, hooks=rng.uniform(0, 0.7))
        marks = {"clover": rng.integers(0, 5), "leafy": rng.integers(4, 12)}.get(style, 0)
        _foliage(rng, plate, radius, marks, weight)
        if style == "shaded":
            _shade(rng, plate, radius, weight)
    if chance(rng, 0.15):
        _branches(rng, plate, radius, weight)
    _shadow(rng, plate, _trunk(rng, plate, radius, trunk, weight), radius[0], weight)
    return plate.cut_out()


def fruit_tree(rng: Generator, height: float) -> Bytes:
    """A small, simple crown."""
    plate, weight = Plate(110, 100, zoom=3), rng.uniform(1.3, 2.8)
    trunk = height * rng.uniform(0.15, 0.35)
    radius = (height - trunk) / 2 * np.array([rng.uniform(1, 1.5), 1])
    if chance(rng, 0.1):
        _stipple(rng, plate, radius, weight)
    else:
        if chance(rng, 0.15):
            _shade(rng, plate, radius, weight)
        _crown(rng, plate, radius, rng.integers(5, 9), weight, 0, bulge=rng.uniform(0.15, 0.5))
        _foliage(rng, plate, radius, pick(rng, [0, 0, 0, 1, 2]), weight)
    _shadow(rng, plate, _trunk(rng, plate, radius, trunk, weight), radius[0], weight)
    return plate.cut_out()


def ornament_tree(rng: Generator, height: float) -> Bytes:
    """A billowing crown that hangs low round a forked stem, with undergrowth at its foot."""
    plate, weight = Plate(110, 100, zoom=3), rng.uniform(1.2, 2.6)
    trunk = height * rng.uniform(0.02, 0.2)
    radius = (height - trunk) / 2 * np.array([rng.uniform(0.85, 1.2), 1])
    lobes, bulge = rng.integers(7, 14), rng.uniform(0.2, 0.45)
    _crown(rng, plate, radius, lobes, weight, rng.uniform(0, 0.2), bulge, rng.uniform(0, 0.3))
    _foliage(rng, plate, radius, pick(rng, [0, 0, 1, 2, 4]), weight)
    foot = _CENTRE + (0, radius[1] + trunk)
    if chance(rng, 0.85):
        _branches(rng, plate, radius, weight)
    plate.line([_CENTRE + (0, radius[1] * 0.6), foot], weight * rng.uniform(0.9, 1.3))
    for _ in range(rng.integers(0, 6)):
        tuft = foot + (rng.uniform(-0.7, 1.3) * radius[0], rng.uniform(-3, 4))
        plate.line(arc(tuft, (rng.uniform(2, 5), rng.uniform(1, 3)), np.pi, 2 * np.pi), weight)
    return plate.cut_out()


def _crown(
    rng: Generator,
    plate: Plate,
    radius: Floats,
    lobes: int | np.integer,
    weight: float,
    hooks: float,
    bulge: float | None = None,
    taper: float = 0.08,
) -> None:
    bulge = bulge or rng.uniform(0.3, 0.6)
    opening, shading, gaps = (
        rng.uniform(0.1, 0.5),
        rng.uniform(0, 0.45),
        pick(rng, [0, 0, 0.2, 0.3]),
    )
    steps = np.r_[0, rng.uniform(0.6, 1.4, lobes).cumsum()]
    angles = np.pi / 2 + opening + steps / steps[-1] * (2 * np.pi - 2 * opening)
    unit = direction(angles) * rng.uniform(0.82, 1.14, (lobes + 1, 1)) / (1 + bulge * 5 / lobes)
    unit[:, 0] *= 1 + taper * unit[:, 1]
    for start, end in pairwise(unit):
        chord = end - start
        t = np.linspace(rng.uniform(0, gaps) * np.pi, (1 - rng.uniform(0, gaps)) * np.pi, 9)
        outward = chord[::-1] * (1, -1) * bulge * rng.uniform(0.7, 1.3)
        lobe = start + np.outer((1 - np.cos(t)) / 2, chord) + np.outer(np.sin(t), outward)
        if chance(rng, hooks):
            lobe = np.vstack([lobe, end * rng.uniform(0.5, 0.85) + rng.normal(0, 0.07, 2)])
        side = float(np.mean(lobe @ (0.8, 0.5)))
        plate.line(_CENTRE + lobe * radius, weight * (1 + shading * side) * rng.uniform(0.8, 1.2))


def _foliage(
    rng: Generator, plate: Plate, radius: Floats, marks: int | np.integer, weight: float
) -> None:
    for _ in range(marks):
        facing = rng.normal(0.4, 1.3)
        spot = _CENTRE + direction(facing) * radius * rng.uniform(0.05, 0.6)
        sweep = rng.uniform(0.5, 1.5)
        curl = arc(spot, radius * rng.uniform(0.1, 0.33), facing - sweep, facing + sweep)
        plate.line(curl, weight * rng.uniform(0.7, 1.1))


def _shade(rng: Generator, plate: Plate, radius: Floats, weight: float) -> None:
    """Short strokes that darken the side away from the light."""
    count = int(radius.prod() * rng.uniform(0.04, 0.12))
    depth = np.sqrt(rng.uniform(0.03, 0.7, (count, 1)))
    spots = _CENTRE + direction(rng.normal(0.5, 1.1, count)) * radius * depth
    flick = direction(rng.normal(rng.uniform(0, 3), 0.3, count)) * rng.uniform(1, 3)
    plate.strokes(spots - flick, spots + flick, weight * 0.9)


def _stipple(rng: Generator, plate: Plate, radius: Floats, weight: float) -> None:
    count = int(radius.prod() * rng.uniform(0.12, 0.26))
    angles = np.arange(count) * 2.4 + rng.normal(0, 0.2, count)
    spots = _CENTRE + direction(angles) * radius * (np.linspace(0.02, 1, count) ** 0.4)[:, None]
    flick = direction(angles + np.pi / 2 if chance(rng, 0.6) else rng.normal(0, 0.4, count))
    plate.strokes(spots - flick * 1.4, spots + flick * 1.4, min(weight, 2.1))


def _branches(rng: Generator, plate: Plate, radius: Floats, weight: float) -> None:
    fork = _CENTRE + (0, radius[1] * rng.uniform(0.35, 0.65))
    plate.line([fork, _CENTRE + (0, radius[1])], weight * 1.2)
    count = rng.integers(2, 5)
    for angle in np.linspace(-1, 1, count) * rng.uniform(0.5, 1.1) + rng.normal(0, 0.2, count):
        tip = fork + direction(angle - np.pi / 2) * radius[1] * rng.uniform(0.25, 0.6)
        plate.line([fork, tip], weight)


def _trunk(rng: Generator, plate: Plate, radius: Floats, length: float, weight: float) -> Floats:
    top = _CENTRE + (rng.normal(0, 1), radius[1] * rng.uniform(0.5, 0.9))
    foot = _CENTRE + (rng.normal(0, 1.2), radius[1] + length)
    if chance(rng, 0.3):
        half = np.array([rng.uniform(1.2, 2.6), 0])
        for side in (-half, half):
            plate.line([top + side, foot + side - (0, 2), foot + side * 1.7], weight * 0.8)
    else:
        plate.line([top, foot], weight * rng.uniform(1.1, 2.1))
    if chance(rng, 0.5):
        plate.line([foot - (rng.uniform(2, 7), 0), foot + (rng.uniform(1, 4), 0)], weight)
    return foot


def _shadow(rng: Generator, plate: Plate, foot: Floats, reach: float, weight: float) -> None:
    start, end = rng.uniform(0, 7), reach * rng.uniform(0.8, 1.45)
    style = pick(rng, ["dash"] * 4 + ["lines", "lines", "ticks", "ticks", "none"])
    if style == "ticks":
        ticks = foot + np.outer(np.arange(start + 2, end * 1.25, rng.uniform(3, 5.5)), (1, 0))
        rise = np.outer(rng.uniform(2, 7, len(ticks)), (rng.uniform(0, 0.5), -1))
        plate.strokes(ticks, ticks + rise, weight * 0.85)
    elif style != "none":
        for row in range(1 if style == "dash" else rng.integers(2, 4)):
            xs = np.linspace(start + rng.uniform(0, 3), end * rng.uniform(0.8, 1), 5)
            plate.line(foot + np.c_[xs, rng.normal(-3 * row, 0.9, 5)], weight)
