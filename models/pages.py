"""The pages that the bundled models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from ..core.drawing.family import Family
from ..core.drawing.page import RURAL_CLUTTER, draw_sheet
from ..core.drawing.pen import chance, pick
from ..core.drawing.sheet import Sheet
from ..core.drawing.six_inch import SixInchFamily, draw_six_inch_sheet
from ..core.drawing.town import draw_town
from ..core.drawing.washes import washed
from ..core.network.model import Model
from ..core.training.drawn import PAGE_SIDE, page_from
from ..core.training.pages import Page
from .real_tiles import RealTile
from .true_layouts import TrueLayout
from .typeset import typeset

REAL_SHARE, TRUE_LAYOUT_SHARE = 0.2, 0.3
BLANK_SHARE, TOWN_SHARE, WASHED_SHARE = 0.01, 0.1, 0.15


@dataclass(frozen=True)
class Pages:
    """Drawn pages of the 1:2500 series, with any real tiles and true layouts mixed in."""

    model: Model
    real: Sequence[RealTile] = ()
    layouts: Sequence[TrueLayout] = ()

    def __call__(self, rng: Generator) -> Page:
        if self.real and chance(rng, REAL_SHARE):
            tile: RealTile = pick(rng, list(self.real))
            return tile.page(self.model, rng)
        family, blank = Family(rng), chance(rng, BLANK_SHARE)
        family.typeset = typeset
        if blank:
            sheet = Sheet(rng, PAGE_SIDE, family)
        elif chance(rng, TOWN_SHARE):
            sheet = draw_town(rng, PAGE_SIDE, family)
        elif self.layouts and chance(rng, TRUE_LAYOUT_SHARE):
            sheet = pick(rng, list(self.layouts)).draw_part(rng, PAGE_SIDE, family)
        else:
            sheet = draw_sheet(rng, PAGE_SIDE, family, pick(rng, [RURAL_CLUTTER, 0.5, 1]))
        page = page_from(sheet, self.model)
        if blank or chance(rng, WASHED_SHARE):
            return replace(page, lightness=washed(rng, page.lightness))
        return page


@dataclass(frozen=True)
class SixInchPages:
    model: Model

    def __call__(self, rng: Generator) -> Page:
        family = SixInchFamily(rng)
        family.typeset = typeset
        return page_from(draw_six_inch_sheet(rng, PAGE_SIDE, family), self.model)
