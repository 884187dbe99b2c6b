"""Woods and orchards: parcels filled with ornament, round their names and rides."""

from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes, Floats
from . import lettering, lines
from .pen import bearing, chance, direction, long_side, parts, pick, scatter, wobbly
from .sheet import Sheet

_FEWEST_SYMBOLS = 4


def wood(sheet: Sheet, parcel: Any, kind: str) -> None:
    rng, family = sheet.rng, sheet.family
    ground = _ground_left_for_ornament(sheet, parcel)
    ornament: list[tuple[Bytes, Floats, str]] = []
    taken = sheet.points
    if chance(rng, 0.75):
        clump = family.clump(rng, kind)
        size = np.array(clump.shape[::-1])
        spacing = max(size.max() * rng.uniform(1.05, 1.5), 75)
        spots = scatter(rng, ground.buffer(-size.mean() * 0.42), spacing, 0.2)
        for spot in sheet.clear_of_trees(spots, size.max() / 2 + 8):
            ornament.append((clump, spot, kind))
            taken = np.vstack([taken, spot + size * 0.25 * direction(np.arange(4) * np.pi / 2)])

    # Engravers filled the gaps and margins with single trees, close up to the fence.
    gap = rng.uniform(42, 74)
    firs = {"deciduous": 0, "coniferous": 1, "mixed": rng.uniform(0.25, 0.65)}[kind]
    for spot in rng.permutation(scatter(rng, ground.buffer(-rng.uniform(4, 22)), gap * 0.5, 0.5)):
        if not len(taken) or np.square(taken - spot).sum(axis=1).min() > gap**2:
            taken = np.vstack([taken, spot])
            if chance(rng, firs):
                ornament.append((pick(rng, family.firs), spot, "coniferous"))
            else:
                stamps = [*family.broadleaves * 3, family.sapling]
                ornament.append((pick(rng, stamps), spot, "deciduous"))
    if len(taken) < len(sheet.points) + _FEWEST_SYMBOLS:
        return
    for stamp, spot, _ in ornament:
        sheet.plate.press(stamp, spot)
    if chance(rng, 0.3):
        _undergrowth(sheet, ground)
    # The label is what the page shows: the kinds of tree drawn, and no long, bare limb.
    kinds = {drawn for _, _, drawn in ornament}
    shown = shapely.MultiPoint(taken[len(sheet.points) :]).buffer(170, quad_segs=3)
    outline = parcel if shown.contains(parcel) else parcel & shown
    sheet.woods.append((outline, kinds.pop() if len(kinds) == 1 else "mixed"))


def orchard(sheet: Sheet, parcel: Any) -> None:
    rng = sheet.rng
    ground = _ground_left_for_ornament(sheet, parcel).buffer(-rng.uniform(0, 14))
    rows = bearing(long_side(parcel)) if chance(rng, 0.7) else None
    spots = scatter(rng, ground, rng.uniform(36, 76), pick(rng, [0.02, 0.05, 0.1, 0.18]), rows)
    spots = sheet.clear_of_trees(spots, 26)
    if len(spots) > _FEWEST_SYMBOLS:
        for spot in spots:
            sheet.plate.press(sheet.family.orchard, spot)
        sheet.woods.append((parcel, "orchard"))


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
