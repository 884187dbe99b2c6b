"""Describes results by their looks, and groups the look-alikes with OPTICS."""

from collections import Counter

import numpy as np
from sklearn.cluster import OPTICS, cluster_optics_dbscan
from sklearn.utils.extmath import randomized_svd

from ..arrays import Bytes, Floats, Ints
from .crops import gradients, patterns, unit
from .found import OUTLIER, UNGROUPED, Hits
from .scorers import Scorer
from .study import Study

_AXES = 32
_LEARNT_FROM = 600
_GROUPED = 1200
"""OPTICS takes time with the square of this."""
_SMALLEST_GROUP = 4
_ALIKE, _CONNECTED = 30, 75
"""Percentiles of the core distances, at which the ordering is cut for groups and for outliers."""


class Looks:
    """A scorer's own features blur what it takes for one symbol, so strokes and HOG are added."""

    def __init__(self, study: Study, scorer: Scorer) -> None:
        verdicts = scorer(study.candidates)
        best = study.best(verdicts.logit)[:_LEARNT_FROM]
        views = self._views(study.candidates.crops[best], verdicts.features[best])
        self._axes = [randomized_svd(view, _AXES, random_state=0)[2].T for view in views]
        self.width = sum(axes.shape[1] for axes in self._axes)

    def __call__(self, crops: Bytes, features: Floats) -> Floats:
        """Unit vectors."""
        views = zip(self._views(crops, features), self._axes, strict=True)
        return unit(np.hstack([unit(view @ axes) for view, axes in views]))

    @staticmethod
    def _views(crops: Bytes, features: Floats) -> list[Floats]:
        return [features, patterns(crops), gradients(crops)]


def look_alikes(hits: Hits) -> Ints:
    """Groups numbered from 1, best first. None mixes classes, or symbols with near misses."""
    groups = np.full(len(hits), UNGROUPED)
    if len(best := hits[:_GROUPED]) <= _SMALLEST_GROUP:
        return groups
    looks = best.looks.astype(float)
    optics = OPTICS(min_samples=_SMALLEST_GROUP, metric="precomputed", cluster_method="dbscan")
    optics.fit(np.sqrt(np.maximum(2 - 2 * looks @ looks.T, 1e-9)))
    tight, loose = (
        cluster_optics_dbscan(
            reachability=optics.reachability_,
            core_distances=optics.core_distances_,
            ordering=optics.ordering_,
            eps=eps,
        )
        for eps in np.percentile(optics.core_distances_, (_ALIKE, _CONNECTED))
    )
    keys = list(zip(tight, best.classes, best.logit > 0, strict=True))
    kept = [key for key, count in Counter(keys).items() if key[0] >= 0 and count >= _SMALLEST_GROUP]
    numbers = {key: number for number, key in enumerate(kept, 1)}
    groups[: len(best)] = np.where(loose < 0, OUTLIER, [numbers.get(k, UNGROUPED) for k in keys])
    return groups
