"""Measures the symbol under a click."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import Floats, Ints
from ..errors import ScaleError
from ..raster.lattice import lattice_at
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window

_RADII = np.unique(np.rint(4 * 2 ** (np.arange(40) / 8)).astype(int))
_RINGS = np.rint(_RADII * 1.4 + 1).astype(int)
_WIDEST_BLOT = 64
_FAVOUR_LARGE = 0.25
"""Without it, a dot or a crossing at a symbol's centre would stand out more than the symbol."""
_TRUSTED = 3
_LEEWAY = 1.5


def measure(scan: Scan, xy: Floats) -> float:
    """The diameter, in the scan's pixels, of the disc that is inkiest against its surroundings."""
    lattice = lattice_at(scan)
    x, y = np.rint(lattice.from_map(xy[None])[0]).astype(int).tolist()
    window = Window(x, y, x, y).grown(int(_RINGS[-1]))
    ink = Mosaic([scan], lattice, 3).ink(window, _WIDEST_BLOT).max(axis=0)
    total, area = (np.bincount(_distances(), w).cumsum() for w in (ink.ravel(), None))
    inner, outer = _RADII - 1, _RINGS - 1
    around = (total[outer] - total[inner]) / (area[outer] - area[inner])
    contrast = (total[inner] / area[inner] - around) * _RADII**_FAVOUR_LARGE
    return float(2 * _RADII[contrast.argmax()])


def agreed(sizes: Sequence[float], classes: Sequence[str], alike: bool = True) -> list[float]:
    """Clutter can spoil one measurement, so each is checked against the others.

    If `alike`, as printed symbols are, a class has one size.
    """
    measured, names = np.array(sizes), np.array(classes)
    result = measured.copy()
    for name in set(classes):
        own = measured[names == name]
        usual = np.percentile(own if len(own) >= _TRUSTED else measured, 50, method="lower")
        wanted = np.percentile(own, 50, method="lower") if alike else own
        wanted = np.where(np.abs(np.log2(wanted / usual)) > 1, usual, wanted)
        result[names == name] = np.clip(wanted, usual / _LEEWAY, usual * _LEEWAY)
    return list(map(float, result))


def pixel_metres(scan: Scan) -> float:
    return float(lattice_at(scan).pixel_square_metres(scan) ** 0.5)


def in_pixels(scan: Scan, pixels: float | None, metres: float | None) -> float | None:
    """A size that may have been given either way, or not at all."""
    if pixels or not metres:
        return pixels or None
    if not scan.georeferenced:
        raise ScaleError(f"{scan.name} is not georeferenced. Give the size in pixels, not metres.")
    return metres / pixel_metres(scan)


@cache
def _distances() -> Ints:
    steps = np.arange(-_RINGS[-1], _RINGS[-1]) + 0.5
    return np.hypot(steps, steps[:, None]).astype(int).ravel()
