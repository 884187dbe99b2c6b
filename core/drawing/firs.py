"""Stamps of conifers."""

import numpy as np
from numpy.random import Generator

from ..arrays import Bytes
from .pen import Plate, chance, pick


def fir(rng: Generator, height: float) -> Bytes:
    plate, weight = Plate(90, 90, zoom=3), rng.uniform(1.2, 2.8)
    top = np.array([40.0, 8.0])
    foot = top + (rng.normal(0, 0.7), height)
    plate.line([top, foot], weight * rng.uniform(0.9, 1.4))
    spread, droop = height * rng.uniform(0.26, 0.44), rng.uniform(-0.15, 0.65)
    curl, ragged = rng.uniform(0, 0.3), pick(rng, [0, 0, 0, 0.8])
    tiers = rng.integers(3, 5) if chance(rng, 0.65) else rng.integers(5, 8)
    weight = min(weight, max(1.2, height / tiers * 0.28))  # Or the boughs would run together.
    t = np.linspace(0, 1, 5)
    for level in np.linspace(rng.uniform(0.12, 0.38), rng.uniform(0.66, 0.84), tiers):
        for side in (-1, 1):
            length = spread * (0.15 + level * 1.1) * rng.uniform(0.75, 1.2)
            bough = np.c_[side * t, droop * t - curl * t**3] * length + rng.normal(0, 0.3, (5, 2))
            bough += top + (foot - top) * (level + rng.normal(0, 0.02))
            plate.line(bough, weight * rng.uniform(0.8, 1.2))
            if ragged:
                plate.strokes(bough[1:], bough[1:] + (0, rng.uniform(1.5, 3)), weight * ragged)
    if chance(rng, 0.8):
        plate.line([foot - (rng.uniform(0, 7), 0), foot + (rng.uniform(2, 6), 0)], weight)
    if chance(rng, 0.7):
        shadow = foot + (rng.uniform(3, 7), rng.uniform(-2, 1))
        plate.line([shadow, shadow + (spread * rng.uniform(0.5, 1.2), 0)], weight)
    return plate.cut_out()
