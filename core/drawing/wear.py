"""What printing, age and a one-bit scanner do to an engraving."""

import cv2
import numpy as np
from numpy.random import Generator

from ..arrays import Array, Bytes
from .pen import chance


def worn(rng: Generator, ink: Bytes, severity: float = 1) -> Bytes:
    """Thicken the ink here and break it up there, with ragged edges and specks."""
    spread = cv2.GaussianBlur(ink, (5, 5), rng.uniform(0.6, 1.2))
    rough = cv2.add(spread, _grain(rng, ink.shape, rng.uniform(8, 30) * severity), dtype=cv2.CV_8U)
    level = rng.normal(rng.uniform(80, 135), 18 * severity, (7, 7))
    if chance(rng, 0.4 * severity):
        # The join between two sheets is often a faded band.
        level[rng.integers(7)] += rng.uniform(30, 95)
    level = level.T if chance(rng, 0.5) else level
    threshold = cv2.resize(level.clip(62, 210).astype(np.uint8), ink.shape[::-1])
    printed: Array = cv2.compare(rough, threshold, cv2.CMP_GT)
    if chance(rng, 0.3):
        printed = cv2.addWeighted(printed, 0.3, spread, 0.7, 0)
    for x, y in rng.integers(0, ink.shape[::-1], (int(rng.exponential(ink.size / 60_000)), 2)):
        cv2.circle(printed, (int(x), int(y)), int(rng.exponential(0.9)), 255, -1)
    return printed


def _grain(rng: Generator, shape: tuple[int, ...], strength: float) -> Array:
    coarseness = int(rng.integers(110, 300))
    patch = cv2.resize(rng.normal(0, strength * 1.4, (coarseness, coarseness)), (397, 397))
    patch = patch.clip(-110, 55).astype(np.int8)
    return np.tile(patch, (shape[0] // 397 + 1, shape[1] // 397 + 1))[: shape[0], : shape[1]]
