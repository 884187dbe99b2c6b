"""What a model got wrong at its threshold, worst first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..dataset.labels import class_names
from ..detection.outlines import polygons
from .evaluate import Evaluation, SheetResult
from .points import UNMATCHED, confidences, match, places
from .woodland import covered

KINDS = FALSE, MISSED, WRONG_CLASS, WOODLAND = "false", "missed", "wrong class", "woodland"
_SMALLEST_PATCH = 2
"""In symbol boxes. Less is only a wavering outline."""


@dataclass(frozen=True)
class Mistake:
    kind: str
    result: SheetResult
    geometry: Any
    """In the pixels of the sheet's lattice."""
    labelled: str
    """The class that the labels give, or nothing."""
    found: str
    """The class that the model gives, or nothing. For a missed point, that of a near miss."""
    confidence: float | None = None


def spot(mistake: Mistake) -> Any:
    return shapely.point_on_surface(mistake.geometry)


def find_mistakes(evaluation: Evaluation) -> dict[str, list[Mistake]]:
    mistakes: dict[str, list[Mistake]] = {kind: [] for kind in KINDS}
    for result in evaluation.sheets:
        box = evaluation.model.symbol_px
        for mistake in (*_points(result, box, evaluation.threshold), *_woodland(result, box)):
            mistakes[mistake.kind].append(mistake)
    for kind in (FALSE, WRONG_CLASS):
        mistakes[kind].sort(key=lambda mistake: -(mistake.confidence or 0))
    mistakes[MISSED].sort(key=lambda mistake: mistake.confidence or 0)
    mistakes[WOODLAND].sort(key=lambda mistake: -mistake.geometry.area)
    return mistakes


def _points(result: SheetResult, box: float, threshold: float) -> Iterator[Mistake]:
    found, labels = result.found_points, result.labels.trees
    xy, truth, confidence = places(found), places(labels), confidences(found)
    said, meant = (np.array([f.fields["class"] for f in side], object) for side in (found, labels))
    spare, unfound = np.ones(len(found), bool), np.ones(len(labels), bool)

    def pair(mine: Any, theirs: Any) -> list[tuple[int, int]]:
        mine, theirs = np.flatnonzero(mine & spare), np.flatnonzero(theirs & unfound)
        matches = match(xy[mine], confidence[mine], truth[theirs], box)
        mine, theirs = mine[matches != UNMATCHED], theirs[matches[matches != UNMATCHED]]
        spare[mine] = unfound[theirs] = False
        return list(zip(mine.tolist(), theirs.tolist(), strict=True))

    sure = confidence >= threshold
    for name in class_names(labels):
        pair(sure & (said == name), meant == name)
    for kind, among in ((WRONG_CLASS, sure), (MISSED, ~sure)):
        for i, j in pair(among, True):
            yield Mistake(kind, result, labels[j].geometry, meant[j], said[i], confidence[i])
    for j in np.flatnonzero(unfound).tolist():
        yield Mistake(MISSED, result, labels[j].geometry, meant[j], "")
    for i in np.flatnonzero(spare & sure).tolist():
        yield Mistake(FALSE, result, found[i].geometry, "", said[i], confidence[i])


def _woodland(result: SheetResult, box: float) -> Iterator[Mistake]:
    def grounds(woods: Any) -> dict[str, Any]:
        by_class = {name: covered(woods, name) for name in class_names(woods)}
        return by_class | {"": result.labels.checked - covered(woods)}

    said = grounds(result.found_woodland)
    for labelled, truth in grounds(result.labels.woodland).items():
        for found in sorted(said.keys() - {labelled}):
            for patch in polygons(truth & said[found]):
                wide = not shapely.buffer(patch, -box / 4).is_empty
                if wide and patch.area >= _SMALLEST_PATCH * box**2:
                    yield Mistake(WOODLAND, result, patch, labelled, found)
