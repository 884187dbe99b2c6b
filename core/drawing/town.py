"""A sheet of buildings and lettering alone, on which anything found is a mistake."""

from collections.abc import Callable

import shapely
from numpy.random import Generator

from ..arrays import Bytes
from . import buildings, lettering, lines
from .parcels import lay_out
from .pen import chance, scatter
from .sheet import Sheet
from .wear import worn


def draw_town(
    rng: Generator, side: int, names: Callable[[Generator], Bytes] | None = None
) -> Sheet:
    """`names` may supply stamps of lettering in other types."""
    sheet, layout = Sheet(rng, side), lay_out(rng, side)
    for line in layout.fences:
        lines.fence(sheet, line)
    for parcel in layout.parcels:
        if chance(rng, 0.6):
            buildings.settlement(sheet, parcel)
    for spot in scatter(rng, shapely.box(0, 0, side, side), rng.uniform(130, 240), 0.4):
        if names and chance(rng, 0.65):
            sheet.plate.press(names(rng), spot)
        else:
            lettering.stray_text(sheet, spot)
    sheet.plate.ink = worn(rng, sheet.plate.ink)
    return sheet
