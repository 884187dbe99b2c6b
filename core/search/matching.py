"""Proposes candidates by template matching, through the FFT, one window at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft
from scipy.spatial import KDTree

from ..arrays import Array, Bytes, Floats
from .crops import SIDE, SYMBOL, cut, focus, strokes
from .rows import Rows

_WEAKEST, _SURE = 0.25, 0.6
_MOST_SURE = 2000
"""More than fit in a window side by side."""
_GRAIN = 4
"""Strokes fainter than this many levels match nothing well."""
_SAME_SPOT = 0.12
"""In symbols."""


class Template(NamedTuple):
    crop: Bytes
    size: float
    """At which it is looked for."""


@dataclass(frozen=True)
class Candidates(Rows):
    xy: Floats
    size: Floats
    match: Floats
    """The normalised correlation with the best template."""
    crops: Bytes


class Matcher:
    """Takes windows of `side` pixels, and proposes in all but their outer `margin`."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self.margin = 16 * int(max(template.size for template in templates) * 1.1 // 16 + 1)
        self.side = 512 if self.margin <= 96 else 1024
        self.core = self.side - 2 * self.margin
        self.count = len(templates)
        self._spectra: dict[float, list[Array]] = defaultdict(list)
        for template in templates:
            self._spectra[template.size].append(self._spectrum(template))

    def propose(self, ink: Bytes, quota: int, all_sure: bool = False) -> Candidates:
        """The best few places for each template, so that a poor one cannot crowd the rest out."""
        found: list[Floats] = [np.empty((0, 4))]
        sizes = list(self._spectra) if ink.any() else []
        with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
            by_size = list(pool.map(lambda size: list(self._peaks(ink, size)), sizes))
        for peaks in chain.from_iterable(by_size):
            best = peaks[np.argsort(-peaks[:, 2], kind="stable")]
            found.append(best[: max(quota, all_sure * int((best[:_MOST_SURE, 2] > _SURE).sum()))])
        rows = np.concatenate(found)
        rows = rows[np.argsort(-rows[:, 2], kind="stable")]
        spots = np.c_[rows[:, :2] / (_SAME_SPOT * rows[:, 3:]), 2 * rows[:, 3]]
        rows = np.delete(rows, KDTree(spots).query_pairs(1, output_type="ndarray")[:, 1], axis=0)
        crops = np.empty((len(rows), SIDE, SIDE, ink.shape[2]), np.uint8)
        for index, row in enumerate(rows):
            crops[index] = cut(ink, row, row[3])
        return Candidates(rows[:, :2], rows[:, 3], rows[:, 2], crops)

    def _peaks(self, ink: Bytes, size: float) -> Iterator[Floats]:
        """For each template of one size, rows of x, y, score and size."""
        inner = slice(self.margin, -self.margin)
        band, weights = strokes(ink, size), focus(size)
        energy = cv2.sepFilter2D(np.einsum("ijk,ijk->ij", band, band), -1, weights, weights)
        scale = 1 / np.sqrt(energy + ink.shape[2] * _GRAIN**2)
        page = fft.rfft2(np.moveaxis(band, -1, 0))
        near = np.ones((int(size / 2) | 1,) * 2, np.uint8)
        for spectrum in self._spectra[size]:
            score = fft.irfft2((page * spectrum).sum(axis=0)) * scale
            tops = (score > _WEAKEST) & (score == cv2.dilate(score, near))
            y, x = np.divmod(np.flatnonzero(tops[inner, inner]), self.core)
            x, y = x + self.margin, y + self.margin
            yield np.c_[x + 0.5, y + 0.5, score[y, x], np.full(len(x), size)]

    def _spectrum(self, template: Template) -> Array:
        weights, side = focus(template.size), int(2 * template.size) | 1
        scaled = cut(template.crop, np.full(2, SIDE / 2), SYMBOL, side, template.size)
        spare, reach = (side - len(weights)) // 2, len(weights) // 2
        band = strokes(scaled, template.size)[spare:-spare, spare:-spare]
        weighted = band * (weights @ weights.T)[..., None]
        weighted /= np.sqrt((weighted * band).sum()) + 1e-6
        whole = np.zeros((band.shape[2], self.side, self.side), np.float32)
        whole[:, : len(weights), : len(weights)] = np.moveaxis(weighted, -1, 0)
        return np.conj(fft.rfft2(np.roll(whole, (-reach, -reach), (1, 2))))
