"""The paper's loss (equations 2 to 4), for either kind of head, and the loss of forgetting."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..network.model import STAMP_KINDS, Model
from .crops import IGNORED, Targets
from .terms import Terms, planes, sigmoid

EASY_WEIGHT = 0.1
# The paper calls any correct background cell easy. That draws doubtful cells towards 0.5,
# and review is ordered by confidence, so here a cell must be sure as well.
EASY_FROM = 0.97
POINT_WEIGHT, SHARED_WEIGHT = 12.0, 3.0
"""Symbols cover far fewer cells than regions do."""
OFFSET_WEIGHT, STAMP_WEIGHT, SIZE_WEIGHT, LINE_WEIGHT = 0.5, 4.0, 0.3, 2.0
_WITH_ORNAMENT = 3
"""Most of a detailed model's offsets are to ornament, and trees would get too little weight."""
_TEMPERATURE = 2.0
"""Softened, old answers also say how sure they were, which keeps confidences in place."""
_OFFSETS = slice(2)
_POINT_MARGIN, _REGION_MARGIN = 2.8, 2.2
"""In logits."""


class _Channels(NamedTuple):
    points: slice
    regions: slice
    stamps: slice
    size: slice
    lines: slice


def _channels(model: Model) -> _Channels:
    """In a shared head, `points` has the regions too."""
    details = model.class_outputs
    regions = 3 + len(model.point_classes) if model.head == "split" else details
    size = details + 1 + len(STAMP_KINDS)
    edges = 2, regions, details, size, size + 1, None
    return _Channels(*map(slice, edges, edges[1:]))


def _margins(model: Model) -> Floats:
    """Detection counts a faint vote for a tree wherever it sees a stamp and no wood.

    So a model whose votes are true to its labels finds too many trees, and more still for each
    wood that it drops. The loss sees points as likelier, and regions as less likely, than the
    model says, and so teaches it to lean the other way.
    """
    channels, margins = _channels(model), np.zeros(model.outputs, np.float32)
    # Each set of classes begins with its background.
    margins[[channels.points.start, channels.stamps.start]] = -_POINT_MARGIN
    margins[channels.regions.start] = _REGION_MARGIN
    return margins


def add_labels(
    terms: Terms, model: Model, targets: Targets, weight: float = 1, cautious: bool = False
) -> None:
    """How far the outputs are from the labels. If `cautious`, this must be the last term."""
    if cautious:
        terms.shift(_margins(model))
    channels, point, region = _channels(model), targets.point.ravel(), targets.region.ravel()
    offsets, wanted = terms.outputs[_OFFSETS], planes(targets.offset)
    rates: Floats | float = 1
    if model.head == "split":
        _add_classes(terms, channels.points, point, weight * POINT_WEIGHT)
        _add_classes(terms, channels.regions, region, weight)
    else:
        either = np.where(point > 0, point + len(model.region_classes), region)
        _add_classes(terms, channels.points, either, weight * SHARED_WEIGHT)
        share, reach = sigmoid(offsets), 1 - 1 / model.cell
        offsets, rates = share * reach - 0.5, share * (1 - share) * reach
    each = weight * OFFSET_WEIGHT / (int(np.isfinite(wanted).sum()) + 8)
    each *= _WITH_ORNAMENT if model.detailed else 1
    terms.add_distance(_OFFSETS, offsets - wanted, each, rates)
    if model.detailed:
        _add_classes(terms, channels.stamps, targets.stamp.ravel(), weight * STAMP_WEIGHT)
        each = weight * SIZE_WEIGHT / (int(np.isfinite(targets.size).sum()) + 50)
        terms.add_distance(channels.size, terms.outputs[channels.size] - targets.size.ravel(), each)
        if (known := (lines := planes(targets.lines)) != IGNORED).any():
            weights = known * np.float32(weight * LINE_WEIGHT / known.size)
            terms.add_binary(channels.lines, lines == 1, weights)


def add_forgetting(terms: Terms, model: Model, old: Terms, cells: Mask, weight: float) -> None:
    """How far the outputs in these cells are from the old ones, weighted as labels are."""
    channels = _channels(model)
    each = cells.ravel().astype(np.float32) * (weight / max(int(cells.sum()), 1))
    split, moved = model.head == "split", terms.outputs - old.outputs
    softmaxes = [(channels.points, POINT_WEIGHT if split else SHARED_WEIGHT)]
    softmaxes += [(channels.regions, 1.0)] * split
    softmaxes += [(channels.stamps, STAMP_WEIGHT)] * model.detailed
    for own, share in softmaxes:
        _add_divergence(terms, own, old.chances(own, _TEMPERATURE), share * each)
    first = 1 if split else 1 + len(model.region_classes)
    near = old.chances(channels.points)[first:].sum(axis=0) * cells.ravel()
    terms.add_distance(
        _OFFSETS, moved[_OFFSETS], near * (weight * OFFSET_WEIGHT / (2 * near.sum() + 8))
    )
    if model.detailed:
        terms.add_distance(channels.size, moved[channels.size], SIZE_WEIGHT * each)
        lines = sigmoid(old.outputs[channels.lines])
        terms.add_binary(channels.lines, lines, LINE_WEIGHT / len(lines) * each)


def _add_classes(terms: Terms, channels: slice, target: Ints, weight: float) -> None:
    chances, known = terms.chances(channels), target != IGNORED
    easy = (target == 0) & (chances[0] > EASY_FROM)
    weights = np.where(easy, EASY_WEIGHT, known) * (weight / max(known.sum(), 1))
    wanted = np.arange(len(chances))[:, None] == target
    terms.add_cross_entropy(channels, wanted, weights.astype(np.float32))


def _add_divergence(terms: Terms, channels: slice, old: Floats, weights: Floats) -> None:
    terms.add_cross_entropy(channels, old, weights, _TEMPERATURE)
    terms.total += float((old * np.log(old) * weights).sum()) * _TEMPERATURE
