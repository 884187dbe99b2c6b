"""Crops: small squares of ink as (row, column, channel), in which every symbol has one size."""

from functools import cache

import cv2
import numpy as np

from ..arrays import Array, Bytes, Floats

SYMBOL, SIDE = 20, 40
SEEN = 28
"""The side of the part that is judged. The rest is for turning and shifting it in training."""
_FINE, _COARSE = 0.7, 2.5
_FOCUS = 0.3
"""The spread of the weights round a symbol's centre, in symbols."""
_LONG_LINE = 31


def cut(ink: Array, xy: Floats, size: float, side: int = SIDE, symbol: float = SYMBOL) -> Array:
    """The symbol of `size` pixels at `xy`, scaled to `symbol` pixels in a square of `side`."""
    reach = max(round(side * size / symbol), 2)
    part = cv2.getRectSubPix(ink, (reach, reach), (float(xy[0]) - 0.5, float(xy[1]) - 0.5))
    how = cv2.INTER_AREA if reach > side else cv2.INTER_CUBIC
    return cv2.resize(part, (side, side), interpolation=how).reshape(side, side, -1)


def middle(crops: Array, side: int = SEEN) -> Array:
    spare = (crops.shape[1] - side) // 2
    return crops[:, spare : spare + side, spare : spare + side]


def strokes(ink: Array, size: float = SYMBOL) -> Floats:
    """Band-passed, so that neither grain nor the mere amount of ink counts."""
    plain, scale = ink.astype(np.float32), max(1, size / SYMBOL)
    fine, coarse = (cv2.GaussianBlur(plain, (0, 0), sigma * scale) for sigma in (_FINE, _COARSE))
    return (fine - coarse).reshape(ink.shape)


def focus(size: float) -> Floats:
    """Weights along one axis that fade towards a symbol's edge, where the clutter is."""
    return cv2.getGaussianKernel(int(size * 1.1) | 1, _FOCUS * size, cv2.CV_32F)


def patterns(crops: Bytes) -> Floats:
    """Unit vectors whose products are the scores that template matching gives."""
    weights = cv2.getGaussianKernel(SYMBOL + 2, _FOCUS * SYMBOL, cv2.CV_32F)
    bands = middle(np.stack([strokes(crop) for crop in middle(crops, 32)]), SYMBOL + 2)
    return unit(bands * np.sqrt(weights @ weights.T)[..., None])


def gradients(crops: Bytes) -> Floats:
    """Histograms of oriented gradients, as unit vectors less their mean."""
    hog = cv2.HOGDescriptor((24, 24), (12, 12), (6, 6), (6, 6), 9)
    rows = np.stack([hog.compute(np.ascontiguousarray(crop)) for crop in middle(crops, 24)])
    return unit(rows - rows.mean(axis=1, keepdims=True))


def unit(rows: Floats) -> Floats:
    flat = rows.reshape(len(rows), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + np.float32(1e-6))


def without_lines(crop: Bytes) -> Bytes:
    """Less the roads, streams and boundaries that run right through it."""
    lines = np.maximum.reduce(
        [cv2.morphologyEx(crop, cv2.MORPH_OPEN, line, borderValue=0) for line in _lines()]
    )
    return crop - lines.reshape(crop.shape)


@cache
def _lines() -> list[Array]:
    reach, lines = _LONG_LINE // 2, []
    for angle in np.linspace(0, np.pi, 32, endpoint=False):
        x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
        blank = np.zeros((_LONG_LINE, _LONG_LINE), np.uint8)
        lines.append(cv2.line(blank, (reach - x, reach - y), (reach + x, reach + y), 1))
    return lines
