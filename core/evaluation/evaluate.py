"""Runs a model on the checked ground of labelled sheets, as detection would, and scores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..dataset.labels import DatasetError, SheetLabels, area_of, shapes, with_shapes
from ..dataset.sheets import Sheet
from ..detection.detect import Options, detect
from ..features import Feature
from ..feedback import SILENT, Feedback, Stage
from ..network.engine import Engine
from ..network.model import Model
from ..raster.lattice import Lattice, lattice_for
from ..raster.mosaic import Mosaic
from .cells import score_cells
from .points import PointScores, score_points
from .ranking import Ranking, Tally, mean_ap
from .woodland import WoodlandScores, score_woodland


@dataclass(frozen=True)
class SheetResult:
    """Geometry is in the pixels of `lattice`, where a symbol has the model's size."""

    sheet: Sheet
    lattice: Lattice
    labels: SheetLabels
    found_points: list[Feature]
    """Near misses included."""
    found_woodland: list[Feature]
    points: PointScores
    woodland: WoodlandScores
    cells: dict[str, Ranking]


@dataclass(frozen=True)
class Evaluation:
    model: Model
    threshold: float
    sheets: list[SheetResult]

    @cached_property
    def points(self) -> PointScores:
        """`points.overall.best_threshold()` chooses a threshold without running the model again."""
        return PointScores.pooled(sheet.points for sheet in self.sheets)

    @property
    def tally(self) -> Tally:
        """Of the points at the threshold."""
        return self.points.at(self.threshold)

    @cached_property
    def woodland(self) -> WoodlandScores:
        return WoodlandScores.pooled(sheet.woodland for sheet in self.sheets)

    @cached_property
    def cells(self) -> dict[str, Ranking]:
        names = sorted({name for sheet in self.sheets for name in sheet.cells})
        return {n: Ranking.pooled(s.cells[n] for s in self.sheets if n in s.cells) for n in names}

    def figures(self) -> dict[str, float | None]:
        """The headline. A figure is None if there are no labels to score it by."""
        tally, wooded = self.tally, self.woodland.any_class.labelled > 0
        return {
            "point_map": self.points.mean_ap,
            "precision": tally.precision if tally.labelled else None,
            "recall": tally.recall if tally.labelled else None,
            "f1": tally.f1 if tally.labelled else None,
            "region_map": mean_ap(self.cells.values()),
            "woodland_iou": self.woodland.iou if wooded else None,
            "woodland_class_iou": self.woodland.class_iou if wooded else None,
        }


def evaluate(
    engine: Engine,
    sheets: Sequence[Sheet],
    feedback: Feedback = SILENT,
    threshold: float | None = None,
    symbol_size: float | None = None,
    by_cell: bool = True,
) -> Evaluation:
    """Pass `sheet.within(ground)` to score a part of a sheet.

    `symbol_size` overrides the sheets' own. Without `by_cell` there is no region mAP, and the
    network runs once instead of twice.
    """
    model = engine.model
    # Every sheet's picture and scale is tried before the first is scored.
    jobs = [
        (sheet, lattice_for(sheet.scan(), model, symbol_size or sheet.symbol_size))
        for sheet in sheets
        if sheet.labels.checked is None or not sheet.labels.checked.is_empty
    ]
    if not jobs:
        raise DatasetError("There is no checked ground to evaluate on.")
    by_cell &= bool(model.region_classes) and any(sheet.labels.woodland for sheet in sheets)
    threshold = model.threshold if threshold is None else threshold
    results = []
    for index, (sheet, lattice) in enumerate(jobs):
        step = Stage(feedback, index / len(jobs), (index + 1) / len(jobs), f"Scoring {sheet.name}")
        sheet = replace(sheet, symbol_size=symbol_size or sheet.symbol_size)
        results.append(_score_sheet(engine, sheet, lattice, threshold, by_cell, step))
    return Evaluation(model, threshold, results)


def _score_sheet(
    engine: Engine, sheet: Sheet, lattice: Lattice, threshold: float, by_cell: bool, step: Feedback
) -> SheetResult:
    model, scan, given = engine.model, sheet.scan(), sheet.labels
    checked = scan.footprint() if given.checked is None else given.checked
    by_cell &= "woodland" not in given.unlabelled
    detected = 0.5 if by_cell else 1
    options = Options(threshold, sheet.symbol_size, area=checked)
    found = detect(scan, engine, options, Stage(step, 0, detected))

    def placed(features: Sequence[Feature], kind: str) -> list[Feature]:
        scored = [] if kind in given.unlabelled else features
        return with_shapes(scored, lattice.place(shapes(scored)))

    ground = area_of(lattice.place(checked))
    trees, woodland = placed(given.trees, "trees"), placed(given.woodland, "woodland")
    found_points = placed(found.trees + found.candidates, "trees")
    found_woodland = placed(found.woodland, "woodland")
    mosaic = Mosaic([scan], lattice, model.channels)
    return SheetResult(
        sheet,
        lattice,
        replace(given, trees=trees, woodland=woodland, checked=ground, crs=""),
        found_points,
        found_woodland,
        score_points(found_points, trees, model.symbol_px),
        score_woodland(found_woodland, woodland),
        score_cells(mosaic, engine, woodland, ground, Stage(step, detected, 1)) if by_cell else {},
    )
