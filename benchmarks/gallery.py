"""How many of the tree errors on six-inch scans the gallery's first decisions remove.

Each scan is read by the models that left it out, and the labels make the decisions.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from ..core.arrays import Floats, Mask
from ..core.evaluation.points import confidences, places
from ..core.features import Feature
from ..core.review.doubt import contexts, doubts, left_to_decide, worth_a_look
from ..models.folds import SCANS
from .common import report
from .six_inch import has_folds, left_out, symbol_px

DECISIONS = 50
_ON_SCREEN = 16
"""These keep their order, whatever is decided."""
_SAME_TREE = 0.6
"""Of a symbol, as in the independent scorer."""


@dataclass(frozen=True)
class Marked:
    """One scan's trees and near misses."""

    errors: int
    """False trees and missed ones, whether or not there is a near miss on them."""
    places: Floats
    confidence: Floats
    context: Floats
    counts: Mask
    wrong: Mask
    """A false tree, or a near miss that is a tree which nothing else found."""


def marked(scan: Path, trees: list[Feature], near_misses: list[Feature]) -> Marked:
    labelled: dict[str, list[Any]] = {"tree": [], "woodland": [], "unsure": []}
    for row in json.loads(scan.with_suffix(".labels.geojson").read_text())["features"]:
        labelled[row["properties"]["kind"]].append(shapely.geometry.shape(row["geometry"]))
    unsure = shapely.union_all([shapely.Polygon(), *shapely.make_valid(labelled["unsure"])])
    truth = shapely.get_coordinates([p for p in labelled["tree"] if not unsure.intersects(p)])
    xy, confidence = places(trees + near_misses), confidences(trees + near_misses)
    counts, sure = np.arange(len(xy)) < len(trees), ~shapely.intersects_xy(unsure, *xy.T)
    distances, real = cdist(xy, truth), np.zeros(len(xy), bool)
    for at in np.argsort(-confidence):
        if sure[at] and distances[at].min(initial=np.inf) <= _SAME_TREE * symbol_px(scan):
            real[at], distances[:, distances[at].argmin()] = True, np.inf
    wrong = sure & (real != counts)
    errors = int((wrong & counts).sum() + len(truth) - (real & counts).sum())
    symbols = xy / symbol_px(scan)
    columns: Any = (
        symbols,
        confidence,
        contexts(symbols, 1, confidence, confidence > 0),
        counts,
        wrong,
    )
    return Marked(errors, *(each[worth_a_look(confidence, counts)] for each in columns))


def review(scan: Marked) -> tuple[list[int], int]:
    """The order of the decisions, and how many are made when the rest is first called safe."""
    decided, shown, order, safe = np.zeros(len(scan.counts), bool), list[int](), list[int](), 0
    while not decided.all() and (len(order) < DECISIONS or not safe):
        counts = scan.counts ^ (scan.wrong & decided)
        doubt = doubts(scan.places, 1, scan.confidence, scan.context, counts, decided)
        if not (safe or left_to_decide(doubt[~decided], len(order))):
            safe = len(order)
        waiting = [at for at in np.argsort(-doubt).tolist() if not decided[at] and at not in shown]
        shown += waiting[: _ON_SCREEN - len(shown)]
        order.append(shown.pop(0))
        decided[order[-1]] = True
    return order, safe or len(order)


def main() -> None:
    if not has_folds():
        report("gallery", "skipped: it needs the real maps, and `make model` to have run")
        return
    rows = []
    for path in SCANS:
        _, found = left_out(path)
        scan = marked(path, found.trees, found.candidates)
        order, made = review(scan)
        first, until_safe = scan.wrong[order[:DECISIONS]].sum(), scan.wrong[order[:made]].sum()
        rest = scan.counts.copy()
        rest[order[:made]] = False
        rows.append((scan.errors, first, made, until_safe, rest.sum(), scan.wrong[rest].sum()))
        report(path.stem, f"{first} of {scan.errors} errors; safe after {made} decisions")
    errors, first, made, until_safe, accepted, false = np.array(rows).sum(axis=0)
    report(f"removed by the first {DECISIONS} decisions", f"{first / errors:.1%} of {errors}")
    report(
        "removed when the rest is called safe", f"{until_safe / errors:.1%}, in {made} decisions"
    )
    report("false among that rest", f"{false} of {accepted}")


if __name__ == "__main__":
    main()
