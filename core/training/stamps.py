"""Lifts labelled symbols off the map and prints them elsewhere.

A few dozen labels show a symbol over little of the detail that it will meet. Printed across
other lines and lettering, they show it over all of it.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..arrays import Bytes, Floats, Ints

REACH = 0.9
"""From the middle of a patch to its edge, in symbols."""
CLEARANCE = 1.2
"""From a copy to any symbol that was there before, in symbols."""
_PEERS, _FULL_CLASS, _COPIES_A_CROP = 3, 8, 3
_MOST_COVERED = 0.22


class Stamps:
    def __init__(self, patches: Mapping[int, Sequence[Bytes]], symbol_px: float) -> None:
        """`patches` are lightness round the labels of each class, as (channel, row, column)."""
        self._symbol_px = symbol_px
        lifted = {kind: _lifted(found, symbol_px) for kind, found in patches.items()}
        self._stamps = {kind: stamps for kind, stamps in lifted.items() if stamps}
        shares = np.minimum([len(stamps) for stamps in self._stamps.values()], _FULL_CLASS)
        self._odds = shares / max(shares.sum(), 1)

    def print_on(
        self, rng: Generator, lightness: Bytes, free: Floats, taken: Floats
    ) -> tuple[Floats, Ints]:
        """Print a few near the places `free` and away from `taken`. Returns places and classes."""
        places: list[Floats] = []
        kinds: list[int] = []
        if self._stamps and len(free):
            far = np.linalg.norm(free[:, None] - taken, axis=-1) > CLEARANCE * self._symbol_px
            free = free[far.all(axis=1)]
            covered = self._covered(lightness, free)
            # Mostly on other ink, which is the hard case, but never where it would be lost.
            odds = np.where(covered < _MOST_COVERED, np.minimum(covered, 0.1) + 0.01, 0)
            for _ in range(rng.poisson(_COPIES_A_CROP) if odds.any() else 0):
                place = free[rng.choice(len(free), p=odds / odds.sum())]
                if places and rng.random() < 0.25:
                    apart = np.linalg.norm(free - places[-1], axis=1) / self._symbol_px
                    place = free[np.where(odds > 0, abs(apart - rng.uniform(0.6, 1)), 9).argmin()]
                if all(np.hypot(*(place - other)) > 0.5 * self._symbol_px for other in places):
                    kinds.append(int(rng.choice(list(self._stamps), p=self._odds)))
                    stamps = self._stamps[kinds[-1]]
                    _press(rng, lightness, stamps[rng.integers(len(stamps))], place)
                    places.append(place)
        return np.reshape(places, (-1, 2)), np.array(kinds, int)

    def _covered(self, lightness: Bytes, places: Floats) -> Floats:
        side = round(self._symbol_px * 0.7)
        dark = cv2.blur((lightness.min(axis=0) < 140).astype(np.float32), (side, side))
        return dark[places[:, 1].astype(int), places[:, 0].astype(int)].astype(float)


def _lifted(patches: Sequence[Bytes], symbol_px: float) -> list[Floats]:
    """The ink of each patch, from 0 to 1, that those most like it have too.

    That is the symbol without whatever happened to lie under it. Symbols that are not alike, such
    as those drawn freehand, would be left in shreds, and give none.
    """
    if len(patches) <= _PEERS:
        return []
    paper = np.percentile(patches, 90, axis=(2, 3), keepdims=True).clip(1)
    inks = (1 - np.array(patches) / paper).clip(0, 1).astype(np.float32)
    greys, slack = inks.max(axis=1), round(symbol_px / 6)
    size = greys.shape[-1] - 2 * slack
    inner, core = slice(slack, -slack), slice(size // 4, -size // 4)
    stamps = []
    for index, ink in enumerate(inks):
        own = greys[index, inner, inner]
        peers = []
        for other in np.delete(greys, index, axis=0):
            likeness = cv2.matchTemplate(other, own, cv2.TM_CCOEFF_NORMED)
            _, best, _, (x, y) = cv2.minMaxLoc(likeness)
            peers.append((best, other[y : y + size, x : x + size]))
        peers.sort(key=lambda peer: -peer[0])
        # Near peers may share a fence too, so a wider circle of them has a say.
        circle = [patch for _, patch in peers[: max(_PEERS, len(peers) // 3)]]
        shared = np.quantile([cv2.dilate(patch, None) for patch in circle], 0.3, axis=0)
        kept = (shared / max(shared.max(), 0.1) * 2.5 - 0.25).clip(0, 1).astype(np.float32)
        if (own * kept)[core, core].sum() > 0.75 * own[core, core].sum():
            stamps.append(ink[:, inner, inner] * kept)
    # A half-erased symbol, printed over other ink, would teach the model to see things.
    usual = np.median([stamp.sum() for stamp in stamps] or [0])
    return [stamp for stamp in stamps if stamp.sum() > 0.7 * usual]


def _press(rng: Generator, lightness: Bytes, stamp: Floats, place: Floats) -> None:
    reach = stamp.shape[-1] // 2 + 2
    corner = np.maximum(place.astype(int) - reach, 0)
    under = lightness[:, corner[1] :, corner[0] :][:, : 2 * reach, : 2 * reach]
    middle = (stamp.shape[-1] - 1) / 2
    move = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 3), np.exp(rng.normal(0, 0.06)))
    move[:, 2] += place - corner - 0.5 - middle
    weight = rng.uniform(0.85, 1.35)
    for plane, ink in zip(under, stamp, strict=True):
        plane[:] = plane * (1 - (weight * cv2.warpAffine(ink, move, plane.shape[::-1])).clip(0, 1))
