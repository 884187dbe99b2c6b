"""Re-ranks hits after each decision, with NumPy and SciPy alone."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import solve
from scipy.special import expit

from ..arrays import Floats
from ..network.product import product
from .found import Hits

_SETTLED, _NUDGE = 10, 0.5
"""The logit that a decision is worth, and the least that it moves one."""
_REACH = 0.3
"""The drop in cosine similarity over which a decision's influence falls by a factor of e."""
_NOISE = 0.1
_MOST_DECISIONS = 300
_ROWS = 4096


class Ranker:
    """A Gaussian process on the hits' looks learns where, and by how much, the search was wrong."""

    def __init__(self, hits: Hits) -> None:
        self._logit = hits.logit.astype(np.float32)
        self._looks = np.ascontiguousarray(hits.looks, np.float32)

    def scores(self, decisions: Mapping[int, bool]) -> Floats:
        """From 0 to 1 for every hit, given which are right and which wrong."""
        decided = np.fromiter(decisions, int, len(decisions))
        signs = np.where(np.fromiter(decisions.values(), bool, len(decisions)), 1, -1)
        logit = self._logit.astype(float)
        errors = signs * np.maximum(_SETTLED - signs * logit[decided], _NUDGE)
        telling = np.argsort(-np.abs(errors), kind="stable")[:_MOST_DECISIONS]
        if len(telling):
            anchors = self._looks[decided[telling]]
            among = self._kernel(anchors, anchors) + _NOISE * np.eye(len(anchors))
            weights = solve(among, errors[telling], assume_a="sym").astype(np.float32)
            for start in range(0, len(logit), _ROWS):
                rows = slice(start, start + _ROWS)
                logit[rows] += np.einsum("ij,j", self._kernel(self._looks[rows], anchors), weights)
        scores = expit(logit)
        scores[decided] = signs > 0
        return scores

    @staticmethod
    def _kernel(rows: Floats, anchors: Floats) -> Floats:
        out = np.empty((len(rows), len(anchors)), np.float32)
        product(rows, np.ascontiguousarray(anchors.T), out)
        out -= 1
        out /= _REACH
        return np.exp(out, out=out)
