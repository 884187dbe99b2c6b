"""Which decisions are likeliest to change a result, and when the rest can be accepted unseen."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, Mask

DOUBTFUL = 0.2
"""A decision is worth making if it has at least this chance of changing the result."""
FEWEST_DECISIONS = 10
"""It takes so many to learn whether a model is too sure of itself on this map."""
_FAINT = 0.1
_SLOPE, _FOUND = 0.6, 1.2
"""From a confidence's log odds to the true ones, on maps that the model has not seen.

Only a confidence over a half gains `_FOUND`: those below are mixed with stamps of ornament.
"""
_OVERLAPPED = -2
"""In log odds. A point within a symbol of a surer one is often the same stamp again."""
_COMPANY, _USUAL_CONFIDENCE, _COMPANY_REACH, _MOST_COMPANY = 3, 0.8, 5, 24
"""Log odds for each unit by which its neighbours' confidence is above the usual."""
_SHEET_VARIANCE, _LOCAL_VARIANCE, _DECISION_VARIANCE = 0.5, 3, 4.5
_REACH = 6
"""In symbols: how far a mistake casts doubt."""
_MOST_DECISIONS, _MOST_NEIGHBOURS = 200, 2000


def contexts(places: Floats, symbol: float, confidence: Floats, wanted: Mask) -> Floats:
    """What their neighbours add to the log odds of the points `wanted`, before any decision."""
    added, scored, reach = np.zeros(len(places)), np.isfinite(confidence), 3 * _COMPANY_REACH
    if not len(asked := _least_sure(confidence - 0.5, wanted & scored, _MOST_NEIGHBOURS)):
        return added[wanted]
    xy = places / symbol
    for axis in xy.T:
        scored &= (axis > axis[asked].min() - reach) & (axis < axis[asked].max() + reach)
    tree = KDTree(xy[scored], leafsize=64, compact_nodes=False, balanced_tree=False)
    apart, others = tree.query(xy[asked], _MOST_COMPANY + 1, distance_upper_bound=reach)
    theirs = np.r_[confidence[scored], 0][others]
    weights = np.exp(-((apart / _COMPANY_REACH) ** 2) / 2) * (apart > 0)
    company = (weights * (theirs - _USUAL_CONFIDENCE)).sum(axis=1) / (weights.sum(axis=1) + 1)
    is_overlapped = ((apart < 1) & (theirs > confidence[asked, None])).any(axis=1)
    added[asked] = _COMPANY * company + _OVERLAPPED * is_overlapped
    return added[wanted]


def doubts(
    places: Floats, symbol: float, confidence: Floats, context: Floats, counts: Mask, decided: Mask
) -> Floats:
    """The chance that a find that `counts` is false, or that a near miss is real.

    Mistakes come in clumps, such as the ornament of a wood that was missed. So the decisions so
    far correct the confidences, by a Gaussian process over `places`.
    """
    stated = confidence.astype(np.float32).clip(0.001, 0.999)  # Its logarithm is far quicker.
    odds = _SLOPE * np.log(stated / (1 - stated)) + np.float32(_FOUND) * (stated >= 0.5)
    odds += context
    scored = np.isfinite(odds)
    if len(known := _least_sure(odds, decided & scored, _MOST_DECISIONS)):
        lessons = KDTree(places[known] / symbol)
        shared = _local(lessons, lessons).toarray() + _SHEET_VARIANCE
        surprises = _DECISION_VARIANCE * (counts[known] - 1 / (1 + np.exp(-odds[known])))
        weights = np.linalg.solve(shared + _DECISION_VARIANCE * np.eye(len(known)), surprises)
        near = _least_sure(odds, ~decided & scored, _MOST_NEIGHBOURS)
        odds += _SHEET_VARIANCE * weights.sum()
        odds[near] += _local(KDTree(places[near] / symbol), lessons) @ weights
    return np.where(scored, 1 / (1 + np.exp(np.where(counts, odds, -odds))), 1)


def wood_doubts(confidence: Floats, areas: Floats) -> Floats:
    """A doubt about a large wood matters more."""
    return np.nan_to_num(1 - confidence, nan=1) * areas / (areas.max(initial=0) or 1)


def in_order(scores: Floats, north: Floats, seen: Ints) -> Ints:
    """The highest score first, after those that were `seen`, which keep their numbers' order.

    Equals run from north to south, so that an item keeps its place when it changes layer.
    """
    if not len(scores):
        return np.empty(0, int)
    keys, shown = north * (-1e-10 / (np.ptp(north) or 1)) - scores, np.flatnonzero(seen)
    keys[shown] = seen[shown] - seen.max() - 2
    return np.argsort(keys)


def worth_a_look(confidence: Floats, counts: Mask) -> Mask:
    """All but the faint near misses."""
    return counts | ~(confidence < _FAINT)


def left_to_decide(waiting: Floats, made: int) -> int:
    """How many more decisions make the rest safe to accept, given the doubts that are waiting."""
    return min(len(waiting), max(int((waiting >= DOUBTFUL).sum()), FEWEST_DECISIONS - made))


def _least_sure(odds: Floats, among: Mask, most: int) -> Ints:
    """So that a county takes no longer than a sheet."""
    rows = np.flatnonzero(among)
    return rows if len(rows) <= most else rows[np.argpartition(np.abs(odds[rows]), most)[:most]]


def _local(these: KDTree, those: KDTree) -> sparse.coo_matrix:
    pairs = these.sparse_distance_matrix(those, 4 * _REACH, output_type="coo_matrix")
    pairs.data = _LOCAL_VARIANCE * np.exp(-((pairs.data / _REACH) ** 2) / 2)
    return pairs
