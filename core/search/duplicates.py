"""Finds pages, and examples, that are copies of one another."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

import cv2
import imagehash
import numpy as np
import shapely
from PIL import Image

from ..arrays import Bytes, Ints
from ..errors import RasterError
from ..feedback import SILENT, Feedback
from ..raster.crs import transform_geometry
from ..raster.lattice import lattice_at
from ..raster.mosaic import Mosaic
from ..raster.window import Window
from .examples import Example, ink_of
from .pages import Page

HASH_SIDE, NEAR = 16, 0.25
"""256 bits, of which this share may differ."""
_CHECKED = 4
"""The nearest hashes that are looked at closely. Nearly blank sheets all have near hashes."""
_PAGE_PX, _EXAMPLE_PX = 768, 96
_INK, _TRACE = 120, 24
_STRAY_PX = 6
_SAME_GROUND = 0.8


def duplicate_pages(pages: Sequence[Page], feedback: Feedback = SILENT) -> dict[int, int]:
    """For each page to skip, the index of its copy that has more pixels."""
    if len(pages) < 2:
        return {}
    areas, outlines, crs = [], [], pages[0].open().crs
    for scan in map(Page.open, pages):
        areas.append(scan.pixels.width * scan.pixels.height)
        outline = transform_geometry(scan.footprint(), scan.crs, crs)
        outlines.append(outline if scan.georeferenced else None)
    places = shapely.STRtree(outlines)

    def rivals(index: int) -> Ints:
        if (own := outlines[index]) is None:
            return np.arange(len(pages))
        near = places.query(own, "intersects")
        shared = shapely.area(own & places.geometries[near]) / own.area
        return near[shared > _SAME_GROUND]

    return _duplicates(areas, lambda index: _thumbnail(pages[index]), rivals, feedback)


def duplicate_examples(examples: Sequence[Example], feedback: Feedback = SILENT) -> dict[int, int]:
    """Only within a class, and only if their surroundings are the same too."""
    names = np.array([example.name for example in examples])

    def picture(index: int) -> Bytes:
        example = examples[index]
        grey = example.middle(example.picture, 2).min(axis=0)
        return cv2.resize(grey, (_EXAMPLE_PX, _EXAMPLE_PX), interpolation=cv2.INTER_AREA)

    def rivals(index: int) -> Ints:
        return np.flatnonzero(names == names[index])

    return _duplicates([example.size for example in examples], picture, rivals, feedback)


def _duplicates(
    resolutions: Sequence[float],
    picture_of: Callable[[int], Bytes],
    rivals_of: Callable[[int], Ints],
    feedback: Feedback,
) -> dict[int, int]:
    picture_of = lru_cache(2 * _CHECKED)(picture_of)
    hashes = np.zeros((len(resolutions), HASH_SIDE**2), np.float32)
    kept, copies = np.zeros(len(resolutions), bool), {}
    for index in np.argsort(np.negative(resolutions), kind="stable").tolist():
        feedback.check()
        if len(rivals := rivals_of(index)) < 2:
            continue
        bits = imagehash.dhash(Image.fromarray(picture_of(index)), HASH_SIDE).hash.ravel()
        hashes[index] = np.where(bits, 1, -1)
        others = rivals[kept[rivals]]
        distances = (1 - (hashes @ hashes[index])[others] / len(bits)) / 2
        nearest = distances.argsort(kind="stable")[:_CHECKED]
        for other in others[nearest[distances[nearest] <= NEAR]].tolist():
            if _same_ink(picture_of(index), picture_of(other)):
                copies[index] = other
                break
        else:
            kept[index] = True
    return copies


def _thumbnail(page: Page) -> Bytes:
    """Blank for a page that cannot be read, or is too thin to compare."""
    scan = page.open()
    lattice = lattice_at(scan, max(scan.pixels.width, scan.pixels.height) / _PAGE_PX)
    window = Window.covering(lattice.place(scan.footprint()).bounds).grown(-1)
    if min(window.width, window.height) >= HASH_SIDE:
        with suppress(RasterError):  # The search will say what is wrong with it.
            return Mosaic([scan], lattice, 3).lightness(window).min(axis=0)
    return np.full((HASH_SIDE, HASH_SIDE), 255, np.uint8)


def _same_ink(first: Bytes, second: Bytes) -> bool:
    """Once they are aligned, neither has a mark that the other lacks. Blank is like nothing."""
    second = cv2.resize(second, first.shape[::-1], interpolation=cv2.INTER_LINEAR)
    one, other = (ink_of(picture[None], 12)[0] for picture in (first, second))
    if min((one > _INK).sum(), (other > _INK).sum()) < _STRAY_PX:
        return False
    warp = np.eye(2, 3, dtype=np.float32)
    for shrink in (8, 2) if len(one) > _EXAMPLE_PX else (2,):
        small = [
            cv2.resize(ink, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            for ink in (one, other)
        ]
        warp[:, 2] /= shrink
        try:
            warp = cv2.findTransformECC(*small, warp, cv2.MOTION_AFFINE)[1]
        except cv2.error:
            return False
        warp[:, 2] *= shrink
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    other, shared = (
        cv2.warpAffine(plane, warp, one.shape[::-1], flags=flags)
        for plane in (other, np.ones_like(other))
    )
    if shared.mean() < _SAME_GROUND:
        return False
    square = np.ones((3, 3), np.uint8)
    inside = cv2.erode(shared, square, iterations=3, borderValue=0) > 0
    stray = sum(
        ((mine > _INK) & (cv2.dilate(theirs, square) < _TRACE) & inside).sum()
        for mine, theirs in ((one, other), (other, one))
    )
    return bool(stray < _STRAY_PX)
