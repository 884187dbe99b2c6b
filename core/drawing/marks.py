"""Surveyors' marks that are about the size of a tree."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ..arrays import Bytes
from .pen import Plate, arc, chance, direction, pick, turned

_MIDDLE = np.array([60.0, 60.0])


def survey_mark(rng: Generator) -> Bytes:
    plate, weight, size = Plate(120, 120, zoom=2), rng.uniform(1.4, 3), rng.uniform(9, 20)
    kind = pick(
        rng,
        [
            "bench",
            "bench",
            "trig",
            "brace",
            "brace",
            "ring",
            "cross",
            "cross",
            "scribble",
            "scribble",
            "flow",
            "mere",
            "blot",
        ],
    )
    shapes: dict[str, list[Any]] = {
        "bench": [[(0, 1), (0, -1)], [(-0.7, 0.6), (0, -1), (0.7, 0.6)]],
        "trig": [[(-1, 0.7), (0, -1), (1, 0.7), (-1, 0.7)], [(0, 0.1), (0.05, 0.1)]],
        "brace": [np.vstack([arc((0.3, -1.2), 0.3, 0, -np.pi), arc((-0.3, 1.2), 0.3, 0, np.pi)])],
        "ring": [arc((0, 0), radius) for radius in rng.uniform(0.2, 1.2, rng.integers(1, 3))],
        "cross": [[(-0.9, 0), (0.9, 0)], [(0, -0.7), (0, 0.7)]],
        "flow": [
            *([(0, -2.8), (0, 2.4)], [(-0.3, -2.2), (0, -2.8), (0.3, -2.2)]),
            *([(-0.4, y + 0.4), (0, y), (0.4, y + 0.4)] for y in np.arange(1.2, 2.4, 0.28)),
        ],
        "mere": [arc((0, -1.6), 0.3), [(0, -1.3), (0, 1.5)]],
        "scribble": list(rng.normal(0, 0.6, (rng.integers(2, 6), 3, 2))),
        "blot": [direction(rng.uniform(0, 7, 9)) * rng.uniform(0.1, 0.7)],
    }
    for stroke in shapes[kind]:
        plate.line(_MIDDLE + np.asarray(stroke) * size, weight)
    upright = kind == "trig" or chance(rng, 0.2)
    return turned(plate.cut_out(), 0 if upright else rng.uniform(0, 360))
