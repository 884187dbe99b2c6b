"""A sheet of a town's streets: terraces, with their yards behind."""

from itertools import pairwise, product
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator

from ..arrays import Bytes
from . import lettering
from .buildings import box
from .family import Family
from .pen import chance, direction, parts, scatter
from .sheet import Sheet
from .six_inch.family import SixInchFamily
from .wear import worn


def draw_streets(rng: Generator, side: int, family: Family) -> Sheet:
    """A six-inch family draws less detail, and more boldly."""
    sheet, whole = Sheet(rng, side, family), shapely.box(0, 0, side, side)
    angle, width = rng.uniform(0, np.pi), rng.uniform(40, 95)
    axes = direction([angle, angle + rng.normal(np.pi / 2, 0.12)])
    cuts = [np.cumsum(rng.uniform(230, most, 12)) - side for most in (450, 900)]
    roofs = _roofs(rng, isinstance(family, SixInchFamily)), rng.uniform(0, 180)
    for across, down in product(*map(pairwise, cuts)):
        middle, size = np.mean([across, down], axis=1), np.ptp([across, down], axis=1) - width
        if (block := box(side / 2 + middle @ axes, axes, size)).intersects(whole):
            _block(sheet, block, *roofs)
    for axis, places in enumerate(cuts):
        for place in places:
            ends = side / 2 + place * axes[axis] + np.outer((-side, side), axes[1 - axis])
            street = shapely.LineString(ends[ends[:, 0].argsort()]) & whole
            if street.length > side / 4:
                lettering.along_line(
                    sheet,
                    street,
                    rng.uniform(20, 34) * family.lettering**0.5,
                    rng.uniform(0.95, 1.5),
                )
    for spot in scatter(rng, whole, 420, 0.4):
        lettering.stray_text(sheet, spot)
    sheet.plate.ink = worn(rng, sheet.plate.ink, 0.5)
    return sheet


def _roofs(rng: Generator, bold: bool) -> Bytes:
    """A tile of hatching, of solid ink, or of the wash on a coloured sheet."""
    if chance(rng, 0.4):
        return np.full((8, 8), rng.integers(150, 256) if bold else rng.integers(25, 75), np.uint8)
    tile = np.zeros((rng.integers(5, 10) + 4 * bold,) * 2, np.uint8)
    tile[: 1 + 2 * bold], tile[-1] = 255, rng.integers(0, 255)
    return tile


def _block(sheet: Sheet, block: Any, roofs: Bytes, degrees: float) -> None:
    rng, weight = sheet.rng, sheet.family.weight
    fine = not isinstance(sheet.family, SixInchFamily)
    if fine and chance(rng, 0.7):
        kerb = block.buffer(rng.uniform(8, 14)).exterior
        sheet.plate.dashes(kerb, weight, rng.uniform(4, 7), rng.uniform(4, 6))
    front = block.buffer(-rng.uniform(12, 30) * chance(rng, 0.4), join_style="mitre")
    yards = front.buffer(-rng.uniform(35, 70), join_style="mitre")
    houses, frontage = front - yards, rng.uniform(22, 60) if fine else rng.uniform(60, 200)
    for start, end in pairwise(shapely.get_coordinates(block)):
        length = np.hypot(*(end - start))
        axes = np.array([end - start, (start - end)[::-1] * (1, -1)]) / length
        axes[1] *= np.sign(axes[1] @ (np.array(block.centroid.coords[0]) - start))
        for step in np.arange(70, length - 70, frontage):
            door, depth = start + axes[0] * step, rng.uniform(90, 150)
            for wall in parts(
                shapely.LineString([door, door + axes[1] * depth]) & block, "LineString"
            ):
                sheet.divide(wall, weight)
            if chance(rng, 0.6):
                houses |= box(door + axes[1] * depth * 0.7, axes, rng.uniform(10, (25, 45))) & block
    sheet.plate.repeat(roofs, houses, degrees)
    middle = block.buffer(-rng.uniform(85, 120), join_style="mitre")
    for area in (block, houses, middle):
        for ring in shapely.get_rings(list(parts(area, "Polygon"))):
            sheet.divide(ring, weight)
