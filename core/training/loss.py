"""The paper's loss (equations 2 to 4), for either kind of head."""

import torch
from torch import Tensor
from torch.nn import functional

from ..network.model import Model
from .crops import IGNORED

EASY_WEIGHT = 0.1
# The paper calls any correct background cell easy. That draws doubtful cells towards 0.5,
# and review is ordered by confidence, so here a cell must be sure as well.
EASY_FROM = 0.97
POINT_WEIGHT = 12.0
"""Symbols cover far fewer cells than regions do."""


def loss(model: Model, output: Tensor, point: Tensor, region: Tensor, offset: Tensor) -> Tensor:
    located = ~offset[..., 0].isnan()
    predicted = output[..., :2][located]
    if model.head == "split":
        point_scores, region_scores = output[..., 2:].tensor_split(
            [len(model.point_classes) + 1], -1
        )
        classes = POINT_WEIGHT * _classes(point_scores, point) + _classes(region_scores, region)
    else:
        predicted = predicted.sigmoid() * (1 - 1 / model.cell) - 0.5
        either = torch.where(point > 0, point + len(model.region_classes), region)
        classes = 3 * _classes(output[..., 2:], either)
    return classes + 0.5 * (predicted - offset[located]).abs().sum() / (2 * located.sum() + 8)


def _classes(scores: Tensor, target: Tensor) -> Tensor:
    each = functional.cross_entropy(
        scores.flatten(0, -2), target.flatten().long(), reduction="none"
    )
    easy = (target.flatten() == 0) & ((-each.detach()).exp() > EASY_FROM)
    return (each * torch.where(easy, EASY_WEIGHT, 1)).sum() / (target != IGNORED).sum().clamp(min=1)
