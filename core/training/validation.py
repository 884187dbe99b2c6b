"""Scores models on the held-out ground, and sets their thresholds there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from scipy.special import expit, logit

from ..detection.detect import PAST_AREA_CELLS
from ..detection.sweep import reach
from ..evaluation.evaluate import Evaluation, evaluate
from ..evaluation.ranking import Ranking
from ..network.model import Model
from .engines import Engines
from .holdout import Placed
from .outcome import Figures
from .start import sees_points_only

_THRESHOLD_PRIOR = 30
"""The threshold that a run starts with counts for as much as this many held-out labels."""
_WEAK_SHARE, _MARGIN, _STRICTEST = 0.15, 2.0, 3.5
"""The last two are logits."""
_CLEARLY = 2
"""In standard deviations."""
_NEW_SHARE = 0.75


@dataclass(frozen=True)
class Scored:
    model: Model
    score: float
    figures: Figures


class Validation:
    def __init__(
        self, sheets: Sequence[Placed], held: Sequence[Any], model: Model, engines: Engines
    ) -> None:
        self._engines = engines
        self._patches = [
            sheet.source.sheet.within(shapely.transform(part, sheet.source.lattice.to_map))
            for sheet, ground in zip(sheets, held, strict=True)
            for part in _as_searched(ground, model)
        ]
        self.points = sum(len(patch.labels.trees) for patch in self._patches)
        wooded = sum(
            shapely.area(shapely.intersection(sheet.woods, ground)).sum()
            for sheet, ground in zip(sheets, held, strict=True)
        )
        regions = float(wooded) / model.symbol_px**2
        self._weights = self.points / (self.points + 10), regions / (regions + 200)
        share = sum(ground.area for ground in held) / sum(sheet.checked.area for sheet in sheets)
        self.description = f"the {share:.0%} of the checked ground that was held out"
        if self.points:
            self.description += f", with {self.points:,} points"

    @property
    def noise(self) -> float:
        """A difference of score that one or two labels could make."""
        return 0.005 + (min(2 / self.points, 0.1) if self.points else 0.03)

    def as_it_is(self, model: Model) -> Scored:
        return self._scored(self._evaluate(model))

    def tuned(self, model: Model) -> Scored:
        """The model with the threshold that suits the held-out ground."""
        found = self._evaluate(model)
        threshold = choose_threshold(found.points.overall, model.threshold)
        if model.detailed and not clearly_better(found.points.overall, threshold, model.threshold):
            threshold = model.threshold  # It also suits the maps that are only rehearsed.
        strictest = strict_threshold(found.points.any_class) if sees_points_only(model) else 0
        threshold = max(threshold, strictest)
        tuned = replace(model, threshold=threshold)
        if threshold == strictest:
            tuned = _even_at(model, threshold)
        return self._scored(Evaluation(tuned, threshold, found.sheets))

    def tempered(self, model: Model, old: Scored | None) -> Scored:
        """Tuned, and taken part of the way back to the old model unless that is clearly worse.

        The held-out ground is beside the taught ground, so it cannot show what was overlearnt.
        """
        whole = self.tuned(model)
        if old is None:
            return whole
        part = self.tuned(between(old.model, model, _NEW_SHARE))
        return whole if whole.score > part.score + self.noise else part

    def _evaluate(self, model: Model) -> Evaluation:
        return evaluate(self._engines.engine(model), self._patches, by_cell=False)

    def _scored(self, found: Evaluation) -> Scored:
        tally = found.tally
        parts = (tally.f1 + found.points.overall.ap) / 2, found.woodland.class_iou
        score = float(np.average(parts, weights=self._weights))
        figures = found.figures() | {
            "errors": tally.errors if self.points else None,
            "threshold": found.model.threshold if self.points else None,
            "score": score,
        }
        return Scored(found.model, score, figures)


def _as_searched(ground: Any, model: Model) -> list[Any]:
    """Patch by patch, to spare the ground between them, unless their surroundings cost more."""
    parts = [part for part in shapely.get_parts(ground) if part.area > 1]
    around = PAST_AREA_CELLS * model.cell + reach(model)
    *apart, together = shapely.area(shapely.buffer(shapely.envelope([*parts, ground]), around))
    return [shapely.MultiPolygon(parts)] if together < sum(apart) else parts


def between(old: Model, new: Model, share: float) -> Model:
    """The new model, with only that share of the change to its weights."""
    weights = tuple(
        (kernel + share * (new_kernel - kernel), bias + share * (new_bias - bias))
        for (kernel, bias), (new_kernel, new_bias) in zip(old.weights, new.weights, strict=True)
    )
    return replace(new, weights=weights)


def choose_threshold(ranking: Ranking, usual: float) -> float:
    """Few labels move it only part of the way, since their best threshold is mostly chance."""
    best = ranking.best_threshold(slack=0.002 + 0.5 / max(ranking.labelled, 1))
    if best is None:
        return usual
    trust = ranking.labelled / (ranking.labelled + _THRESHOLD_PRIOR)
    return round(float(np.clip(usual + trust * (best - usual), 0.1, 0.9)), 2)


def clearly_better(ranking: Ranking, threshold: float, usual: float) -> bool:
    """A sign test on the points between the two: each is an error at one of them."""
    new, old = ranking.at(threshold), ranking.at(usual)
    return bool(old.errors - new.errors > _CLEARLY * abs(new.found - old.found) ** 0.5)


def strict_threshold(ranking: Ranking) -> float:
    """As high as the held-out symbols comfortably clear, or 0 if that is below even odds.

    Symbols look the same on new ground, but it has look-alikes that the held-out ground has not.
    """
    cleared = ranking.confidence[ranking.right.cumsum() >= (1 - _WEAK_SHARE) * ranking.labelled]
    level = min(logit(cleared[0]) - _MARGIN, _STRICTEST) if len(cleared) else 0
    return float(expit(level)) if level > 0 else 0


def _even_at(model: Model, confidence: float) -> Model:
    """The model that says 0.5 where this one says `confidence`."""
    kernel, bias = model.weights[-1]
    bias = bias.copy()
    bias[2] += logit(confidence)  # The background's.
    return replace(model, weights=(*model.weights[:-1], (kernel, bias)), threshold=0.5)
