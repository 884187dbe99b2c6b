"""The pages that the bundled models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.random import Generator

from ..core.drawing.family import Family
from ..core.drawing.page import RURAL_CLUTTER, draw_detail, draw_sheet, finished
from ..core.drawing.parcels import lay_out
from ..core.drawing.pen import chance, pick
from ..core.drawing.sheet import Sheet
from ..core.drawing.six_inch.page import draw_six_inch_sheet
from ..core.drawing.streets import draw_streets
from ..core.drawing.town import draw_town
from ..core.drawing.washes import washed
from ..core.network.model import Model
from ..core.training.drawn import PAGE_SIDE, page_from
from ..core.training.pages import Page, PageSource
from .mistakes import Mistakes
from .real_maps import RealMap
from .real_pages import SIX_INCH_SYMBOL_PX, six_inch_family
from .scanning import scanned
from .true_layouts import TrueLayout
from .typeset import typeset

TRUE_LAYOUT_SHARE = 0.3
BLANK_SHARE, WASHED_SHARE = 0.01, 0.15
_SCRAPS = 40
SIX_INCH_SIDE = 2048


@dataclass(frozen=True)
class Pages:
    """Drawn pages of the 1:2500 series, some on true layouts or with scraps of real tiles."""

    model: Model
    mistakes: Mistakes
    real: Sequence[RealMap] = ()
    layouts: Sequence[TrueLayout] = ()
    searched_share: float = 0.3
    """The chance that a treeless page is tried first. It is used if the model finds a tree."""

    def __call__(self, rng: Generator) -> Page:
        family = Family(rng)
        family.typeset = typeset
        if chance(rng, BLANK_SHARE):
            page = page_from(Sheet(rng, PAGE_SIDE, family), self.model)
            return replace(page, lightness=washed(rng, page.lightness))
        page = self.mistakes.printed_on(rng, self._drawn(rng, family))
        if chance(rng, WASHED_SHARE):
            return replace(page, lightness=washed(rng, page.lightness))
        if chance(rng, 0.3):
            return replace(page, lightness=scanned(rng, page, rng.uniform(11, 30)))
        return page

    def _drawn(self, rng: Generator, family: Family) -> Page:
        if self.mistakes.wanted and chance(rng, self.searched_share):
            sheet = _treeless(rng, family)
            for spot in rng.uniform(0, PAGE_SIDE, (_SCRAPS if self.real else 0, 2)):
                sheet.plate.press(pick(rng, list(self.real)).scrap(rng), spot)
                sheet.unsure_lines.append(shapely.Point(spot).buffer(90, 3))
            page = page_from(sheet, self.model)
            if self.mistakes.collect(rng, page):
                return page
        if self.layouts and chance(rng, TRUE_LAYOUT_SHARE):
            sheet = pick(rng, list(self.layouts)).draw_part(rng, PAGE_SIDE, family)
        else:
            clutter = pick(rng, [RURAL_CLUTTER, 0.5, 1])
            sheet = draw_sheet(rng, PAGE_SIDE, family, clutter, intricate=chance(rng, 0.7))
        return page_from(sheet, self.model, self.model.symbol_px * np.exp(rng.normal(0, 0.05)))


def _treeless(rng: Generator, family: Family) -> Sheet:
    if chance(rng, 0.75):
        return draw_town(rng, PAGE_SIDE, family)
    sheet, layout = Sheet(rng, PAGE_SIDE, family), lay_out(rng, PAGE_SIDE)
    uses = [(parcel, pick(rng, ["rough", "rough", "crags", "built"])) for parcel in layout.parcels]
    return finished(sheet, uses, draw_detail(sheet, layout, uses))


@dataclass(frozen=True)
class StreetPages:
    """Drawn towns, which have no trees to tell their series by."""

    model: Model
    six_inch: bool

    def __call__(self, rng: Generator) -> Page:
        family = six_inch_family(rng, ()) if self.six_inch else Family(rng)
        family.typeset = typeset
        page = page_from(draw_streets(rng, PAGE_SIDE, family), self.model)
        if self.six_inch or chance(rng, 0.75):
            size = rng.uniform(7, 19) if self.six_inch else rng.uniform(16, 48)
            return replace(page, lightness=scanned(rng, page, size))
        return page


@dataclass(frozen=True)
class SixInchPages:
    """Drawn six-inch pages, with stamps and scraps of any real scans."""

    model: Model
    real: Sequence[RealMap] = ()

    def __call__(self, rng: Generator) -> Page:
        family = six_inch_family(rng, self.real)
        family.typeset = typeset
        sheet = draw_six_inch_sheet(rng, SIX_INCH_SIDE, family)
        for spot in rng.uniform(0, SIX_INCH_SIDE, (_SCRAPS if self.real else 0, 2)):
            crowded = any(wood.distance(shapely.Point(spot)) < 60 for wood, _ in sheet.woods)
            if not crowded and sheet.plate.around(spot, 70).mean() < 9:
                sheet.plate.press(pick(rng, list(self.real)).scrap(rng), spot)
                sheet.unsure_lines.append(shapely.Point(spot).buffer(90, 3))
        page = page_from(sheet, self.model, SIX_INCH_SYMBOL_PX * np.exp(rng.normal(0.05, 0.19)))
        return replace(page, lightness=scanned(rng, page, rng.uniform(7, 19)))


@dataclass(frozen=True)
class Mixture:
    """Takes each page from one of several sources, with the given odds."""

    odds: Sequence[tuple[PageSource, float]]

    def __call__(self, rng: Generator) -> Page:
        sources, odds = zip(*self.odds, strict=True)
        return sources[rng.choice(len(odds), p=np.divide(odds, sum(odds)))](rng)
