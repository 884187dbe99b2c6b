"""Woods and orchards: parcels filled with ornament, round their names and rides."""

from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes, Floats
from . import lettering, lines
from .pen import bearing, chance, direction, long_side, parts, pick, scatter, wobbly
from .sheet import Sheet


def wood(sheet: Sheet, parcel: Any, kind: str) -> None:
    rng, family = sheet.rng, sheet.family
    ground = _ground_left_for_ornament(sheet, parcel)
    singles = {
        "deciduous": [*family.broadleaves * 2, family.sapling],
        "coniferous": family.firs,
        "mixed": family.broadleaves + family.firs,
    }[kind]
    taken = sheet.points
    if chance(rng, 0.8):
        clump = family.clump(rng, kind)
        size = np.array(clump.shape[::-1])
        spacing = max(size.max() * rng.uniform(1.05, 1.6), 75)
        spots = scatter(rng, ground.buffer(-size.mean() * 0.42), spacing, 0.2)
        for spot in sheet.clear_of_trees(spots, size.max() / 2 + 8):
            sheet.plate.press(clump, spot)
            taken = np.vstack([taken, spot + size * 0.25 * direction(np.arange(4) * np.pi / 2)])
    gap = rng.uniform(42, 80)
    # Engravers filled the margins with single trees, close up to the fence.
    spots = rng.permutation(scatter(rng, ground.buffer(-rng.uniform(2, 22)), gap * 0.5, 0.5))
    taken = _fill(sheet, singles, spots, taken, gap)
    if chance(rng, 0.3):
        _undergrowth(sheet, ground)
    if len(ornament := taken[len(sheet.points) :]):
        # A long, bare limb of the parcel has nothing to show that it is a wood.
        shown = shapely.MultiPoint(ornament).buffer(170, quad_segs=3)
        sheet.woods.append((parcel if shown.contains(parcel) else parcel & shown, kind))


def orchard(sheet: Sheet, parcel: Any) -> None:
    rng = sheet.rng
    ground = _ground_left_for_ornament(sheet, parcel).buffer(-rng.uniform(0, 14))
    rows = bearing(long_side(parcel)) if chance(rng, 0.7) else None
    spots = scatter(rng, ground, rng.uniform(36, 76), pick(rng, [0.02, 0.05, 0.1, 0.18]), rows)
    spots = sheet.clear_of_trees(spots, 26)
    if len(spots) >= 5:
        for spot in spots:
            sheet.plate.press(sheet.family.orchard, spot)
        sheet.woods.append((parcel, "orchard"))


def _fill(sheet: Sheet, stamps: list[Bytes], spots: Floats, taken: Floats, gap: float) -> Floats:
    for spot in spots:
        if not len(taken) or np.square(taken - spot).sum(axis=1).min() > gap**2:
            sheet.plate.press(pick(sheet.rng, stamps), spot)
            taken = np.vstack([taken, spot])
    return taken


def _undergrowth(sheet: Sheet, ground: Any) -> None:
    tufts = scatter(sheet.rng, ground.buffer(-8), sheet.rng.uniform(35, 80), 0.5)
    for lean in (-3, 3):
        sheet.plate.strokes(tufts, tufts + (lean, 3), sheet.family.weight)


def _ground_left_for_ornament(sheet: Sheet, parcel: Any) -> Any:
    rng, ground = sheet.rng, parcel
    middle = pick(rng, [*scatter(rng, parcel.buffer(-50), 120), *parcel.point_on_surface().coords])
    if parcel.area > 20_000 and chance(rng, 0.7):
        ground -= lettering.parcel_number(sheet, np.array(middle))
    if parcel.area > 70_000 and chance(rng, 0.55):
        for line in range(1, rng.integers(2, 4)):
            ground -= lettering.name(
                sheet, np.array(middle) - (0, 25 + 55 * line), rng.normal(0, 9)
            )
    if parcel.area > 50_000 and chance(rng, 0.5):
        reach = direction(rng.uniform(0, 7)) * 900
        ride = wobbly(rng, middle - reach, middle + reach, 0.03).intersection(parcel)
        for stretch in parts(ride, "LineString"):
            if chance(rng, 0.5):
                lines.path(sheet, stretch)
            else:
                sheet.plate.line(stretch.coords, sheet.family.weight)
        if chance(rng, 0.5):
            ground -= shapely.buffer(ride, 4)
    return ground
