"""Tells long lines from the symbols and lettering between them, and bridges their gaps."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats, Mask

_DIRECTIONS = 48
# In grains. The ruler is built by doubling, and is between two and three symbols long.
_DOUBLINGS, _BESIDE = 5, 3
RULER = 2**_DOUBLINGS
"""Strength is unreliable this near the edge of the picture."""


def fence_strength(ink: Mask) -> Floats:
    """From 0 to 1: the most that a ruler through each grain can cover of ink with paper by it."""
    strongest = np.zeros(ink.shape, np.uint8)
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        along = np.array([np.sin(angle), np.cos(angle)])
        inked = ink.view(np.uint8)
        for ahead, behind in _halves(along):
            inked = _moved(inked, ahead) + _moved(inked, behind)
        # Dense ornament has ink on both sides, and a line has paper on at least one.
        aside = along[::-1] * (_BESIDE, -_BESIDE)
        inked -= np.minimum(np.minimum(_moved(inked, aside), _moved(inked, -aside)) // 2, inked)
        for ahead, behind in _halves(along):
            inked = np.maximum(_moved(inked, ahead), _moved(inked, behind))
        np.maximum(strongest, inked, out=strongest)
    return strongest / np.float32(RULER)


def _halves(along: Floats) -> Iterator[tuple[Floats, Floats]]:
    for doubling in range(_DOUBLINGS):
        step = np.rint(along * 2**doubling)
        yield step // 2, step // 2 - step


def _moved(image: Array, by: Floats) -> Array:
    return np.roll(image, np.rint(by).astype(int).tolist(), (0, 1))
