"""Scores points as the YOLSO paper does: the right class, and boxes with IoU above 0.5."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from ..arrays import Array, Floats, Ints
from ..dataset.labels import shapes
from ..features import Feature
from .ranking import Ranking, Tally, mean_ap

UNMATCHED = -1
_FARTHEST_MATCH = 1 / 3
"""Of a box's side. Squares further apart along either axis cannot reach an IoU of 0.5."""


@dataclass(frozen=True)
class PointScores:
    by_class: dict[str, Ranking]
    any_class: Ranking
    """Matched by place alone."""

    @staticmethod
    def pooled(scores: Iterable[PointScores]) -> PointScores:
        parts = list(scores)
        names = sorted({name for part in parts for name in part.by_class})
        return PointScores(
            {n: Ranking.pooled(p.by_class[n] for p in parts if n in p.by_class) for n in names},
            Ranking.pooled(part.any_class for part in parts),
        )

    @property
    def overall(self) -> Ranking:
        """All classes in one ranking, in which a point must still have the right class."""
        return Ranking.pooled(self.by_class.values())

    @property
    def mean_ap(self) -> float | None:
        return mean_ap(self.by_class.values())

    def at(self, threshold: float) -> Tally:
        return self.overall.at(threshold)


def score_points(
    found: Sequence[Feature],
    labelled: Sequence[Feature],
    box: float,
    group: Callable[[str], str] = str,
) -> PointScores:
    """`box` is a symbol's side in the features' units. `group` may merge classes.

    Give near misses too: `at` applies a threshold afterwards, and AP needs them.
    """
    xy, truth = places(found), places(labelled)
    confidence = confidences(found)
    classes, true_classes = (_classes(features, group) for features in (found, labelled))

    def ranking(mine: Array, theirs: Array) -> Ranking:
        right = match(xy[mine], confidence[mine], truth[theirs], box) != UNMATCHED
        return Ranking.of(confidence[mine], right, ~right, int(theirs.sum()))

    names = sorted({*classes, *true_classes})
    return PointScores(
        {name: ranking(classes == name, true_classes == name) for name in names},
        ranking(np.ones(len(xy), bool), np.ones(len(truth), bool)),
    )


def match(xy: Floats, confidence: Floats, truth: Floats, box: float) -> Ints:
    """For each point, its label or UNMATCHED. The surest goes first, and takes the best left."""
    near = KDTree(xy).sparse_distance_matrix(
        KDTree(truth), box * _FARTHEST_MATCH, np.inf, output_type="ndarray"
    )
    point, label = near["i"], near["j"]
    overlap = (1 - np.abs(xy[point] - truth[label]) / box).prod(axis=1)
    order = np.lexsort((label, -overlap, point, -confidence[point]))
    order = order[(overlap / (2 - overlap))[order] > 0.5]
    matches, taken = np.full(len(xy), UNMATCHED), set()
    for mine, theirs in zip(point[order].tolist(), label[order].tolist(), strict=True):
        if matches[mine] == UNMATCHED and theirs not in taken:
            matches[mine] = theirs
            taken.add(theirs)
    return matches


def places(features: Sequence[Feature]) -> Floats:
    return shapely.get_coordinates(shapes(features))


def confidences(features: Sequence[Feature]) -> Floats:
    values = (feature.fields.get("confidence") for feature in features)
    return np.array([1 if value is None else value for value in values], float)


def _classes(features: Sequence[Feature], group: Callable[[str], str]) -> Array:
    return np.array([group(feature.fields.get("class", "")) for feature in features], object)
