"""Precision, recall and average precision, for points and for cells alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats


@dataclass(frozen=True)
class Tally:
    """Counts, or areas. A ratio is 0 if there is nothing to divide by."""

    labelled: float = 0
    found: float = 0
    correct: float = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.labelled + other.labelled, self.found + other.found, self.correct + other.correct
        )

    @property
    def precision(self) -> float:
        return _share(self.correct, self.found)

    @property
    def recall(self) -> float:
        return _share(self.correct, self.labelled)

    @property
    def f1(self) -> float:
        return _share(2 * self.correct, self.found + self.labelled)

    @property
    def iou(self) -> float:
        return _share(self.correct, self.found + self.labelled - self.correct)

    @property
    def errors(self) -> float:
        """What was found wrongly, plus what was missed."""
        return self.found + self.labelled - 2 * self.correct


@dataclass(frozen=True)
class Ranking:
    """Right and wrong answers at each confidence, highest first. Ties count together."""

    confidence: Floats
    right: Floats
    wrong: Floats
    labelled: int

    @staticmethod
    def of(confidence: Array, right: Array, wrong: Array, labelled: int) -> Ranking:
        levels, level = np.unique(-np.asarray(confidence, float), return_inverse=True)
        rights, wrongs = (np.bincount(level, counts, len(levels)) for counts in (right, wrong))
        return Ranking(-levels, rights.astype(float), wrongs.astype(float), labelled)

    @staticmethod
    def pooled(rankings: Iterable[Ranking]) -> Ranking:
        parts = list(rankings)
        confidence, right, wrong = (
            np.concatenate([np.empty(0), *(getattr(part, column) for part in parts)])
            for column in ("confidence", "right", "wrong")
        )
        return Ranking.of(confidence, right, wrong, sum(part.labelled for part in parts))

    def at(self, threshold: float) -> Tally:
        kept = self.confidence >= threshold
        correct = int(self.right[kept].sum())
        return Tally(self.labelled, correct + int(self.wrong[kept].sum()), correct)

    def curves(self) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1, with each confidence as the threshold."""
        correct, found = self.right.cumsum(), (self.right + self.wrong).cumsum()
        f1 = 2 * correct / (found + self.labelled)
        return correct / found, correct / max(self.labelled, 1), f1

    @property
    def ap(self) -> float:
        """The area under the envelope of precision against recall, at every point."""
        envelope = np.maximum.accumulate(self.curves()[0][::-1])[::-1]
        return _share(float((envelope * self.right).sum()), self.labelled)

    def best_threshold(self, slack: float = 0) -> float | None:
        """The middle of the widest run of thresholds whose F1 is within `slack` of the best.

        None if nothing is right at any threshold.
        """
        if not self.right.any():
            return None
        f1 = self.curves()[2]
        good = np.diff(np.r_[0, f1 >= f1.max() - slack - 1e-12, 0])
        tops = self.confidence[np.flatnonzero(good > 0)]
        bottoms = np.r_[self.confidence, 0][np.flatnonzero(good < 0)]
        widest = np.argmax(tops - bottoms)
        return float(tops[widest] + bottoms[widest]) / 2


def mean_ap(rankings: Iterable[Ranking]) -> float | None:
    """Over the classes that have labels, or None if none has."""
    scores = [ranking.ap for ranking in rankings if ranking.labelled]
    return sum(scores) / len(scores) if scores else None


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
