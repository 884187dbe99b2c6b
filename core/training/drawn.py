"""Drawn sheets as training pages."""

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ..drawing.page import draw_sheet
from ..drawing.sheet import Sheet
from ..network.model import Model
from .pages import Page, paint_ground

DRAWN_SYMBOL_PX = 48
PAGE_SIDE = 1536


def drawn_page(model: Model, rng: Generator) -> Page:
    return page_from(draw_sheet(rng, PAGE_SIDE), model)


def page_from(sheet: Sheet, model: Model) -> Page:
    scale = model.symbol_px / DRAWN_SYMBOL_PX
    ink = cv2.resize(sheet.plate.ink, None, None, scale, scale, cv2.INTER_AREA)
    woods = [
        (shapely.transform(wood, lambda xy: xy * scale), model.region_classes.index(kind) + 1)
        for wood, kind in sheet.woods
    ]
    classes = np.array([model.point_classes.index(kind) for kind in sheet.point_classes], int)
    lightness = np.repeat(255 - ink[None], model.channels, axis=0)
    return Page(lightness, sheet.points * scale, classes, paint_ground(ink.shape, woods))
