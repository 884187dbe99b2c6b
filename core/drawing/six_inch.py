"""The six-inch series: small trees cut one by one, under heavier lines and larger names."""

import cv2
import numpy as np
from numpy.random import Generator

from ..arrays import Bytes
from .family import Family
from .firs import fir
from .page import draw_sheet
from .pen import Plate, arc, chance, direction, pick, turned
from .sheet import Sheet

_CENTRE = np.array([50.0, 40.0])


class SixInchFamily(Family):
    def __init__(self, rng: Generator) -> None:
        super().__init__(rng)
        self.weight, self.lettering = rng.uniform(2.2, 4.2), rng.uniform(1.2, 1.8)
        self.stray = pick(rng, [3, 8, 15])
        height, smallest = rng.uniform(38, 50), pick(rng, [0.6, 0.7, 0.9])
        # Width, stroke, shading, trunk and the side of the shadow: the engraver's own hand.
        hand = rng.uniform((0.8, 1.8, 0, 0.12, -1), (1.25, 3.4, 1, 0.35, 1))
        own = [_round_tree(rng, height * rng.uniform(smallest, 1.05), *hand) for _ in range(8)]
        self.trees["deciduous"] = own if chance(rng, 0.8) else self.trees["deciduous"]
        self.trees["conifer"] = [cv2.dilate(fir(rng, height), np.ones((2, 2), np.uint8))]
        if chance(rng, 0.6):
            self.broadleaves = own[:3]
        self.orchard = turned(self.orchard, 0, rng.uniform(0.8, 1.6))

    def tree(self, rng: Generator, kind: str) -> tuple[Bytes, str]:
        """The series has no sign for a single fruit tree, and few single firs."""
        kind = kind if kind == "conifer" and chance(rng, 0.4) else "deciduous"
        return pick(rng, self.trees[kind]), kind


def draw_six_inch_sheet(rng: Generator, side: int, family: SixInchFamily) -> Sheet:
    sheet = draw_sheet(rng, side, family)
    # These maps are scanned at under 20 px a symbol.
    sheet.plate.ink = cv2.GaussianBlur(sheet.plate.ink, (0, 0), rng.uniform(1, 2.4))
    return sheet


def _round_tree(
    rng: Generator,
    height: float,
    width: float,
    weight: float,
    shading: float,
    trunk: float,
    side: float,
) -> Bytes:
    plate = Plate(110, 100, zoom=3)
    radius = height * (1 - trunk) / 2 * np.array([width * rng.uniform(0.85, 1.1), 1])
    angles = np.linspace(rng.uniform(1.6, 2.3), rng.uniform(7.3, 7.9), 16)
    crown = _CENTRE + direction(angles) * radius * rng.uniform(0.88, 1.06, (16, 1))
    plate.line(crown, weight * (1 - 0.35 * shading))
    plate.line(crown[9:], weight * (1 + 0.5 * shading))
    for _ in range(rng.poisson(0.8 + 4 * shading)):
        facing = rng.normal(0.2, 1.1)
        curl = arc(_CENTRE, radius * rng.uniform(0.15, 0.75), facing - 1, facing + 1)
        plate.line(curl, weight)
    foot = _CENTRE + (rng.normal(0, 1.5), radius[1] + height * trunk)
    plate.line([_CENTRE + (0, radius[1] * rng.uniform(0, 0.8)), foot], weight * 1.1)
    if chance(rng, 0.85):
        left, right = rng.uniform(0.4, 1.1, 2) * radius[0] * (1 - side, 1 + side)
        plate.line(
            [foot - (left, rng.normal(0, 1)), foot + (right, rng.normal(0, 1))], weight * 0.7
        )
    if chance(rng, 0.25):
        bush = foot + (np.sign(-side) * radius[0] * rng.uniform(0.8, 1.3), -6)
        plate.line(arc(bush, rng.uniform(3, 5.5, 2), 2.5, 7.5), weight * 0.7)
    return plate.cut_out()
