"""Scores woodland by the ground that it covers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import shapely

from ..dataset.labels import area_of, class_names
from ..features import Feature
from .ranking import Tally


@dataclass(frozen=True)
class WoodlandScores:
    """Tallies of area, each with its `iou`."""

    by_class: dict[str, Tally]
    any_class: Tally

    @staticmethod
    def pooled(scores: Iterable[WoodlandScores]) -> WoodlandScores:
        parts = list(scores)
        names = sorted({name for part in parts for name in part.by_class})
        return WoodlandScores(
            {n: sum((p.by_class.get(n, Tally()) for p in parts), Tally()) for n in names},
            sum((part.any_class for part in parts), Tally()),
        )

    @property
    def iou(self) -> float:
        return self.any_class.iou

    @property
    def class_iou(self) -> float:
        """Ground of the right class, as a share of all that is labelled or found as woodland."""
        whole = self.any_class
        union = whole.found + whole.labelled - whole.correct
        return sum(tally.correct for tally in self.by_class.values()) / union if union else 0.0


def score_woodland(
    found: Sequence[Feature], labelled: Sequence[Feature], ground: Any = None
) -> WoodlandScores:
    """Only what lies on the polygons `ground` counts, if they are given."""

    def tally(name: str | None) -> Tally:
        truth, result = (covered(woods, name) for woods in (labelled, found))
        if ground is not None:
            truth, result = area_of(truth & ground), area_of(result & ground)
        return Tally(truth.area, result.area, (truth & result).area)

    return WoodlandScores({n: tally(n) for n in class_names([*found, *labelled])}, tally(None))


def covered(woods: Sequence[Feature], name: str | None = None) -> Any:
    """The ground of one class, or of all."""
    parts = [area_of(wood.geometry) for wood in woods if name in (None, wood.fields["class"])]
    return area_of(shapely.union_all(parts))
