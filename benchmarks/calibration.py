"""Whether confidence is the share that are trees, on the real maps, each left out of training."""

import numpy as np
import shapely

from ..core.detection.detect import Detections, detect
from ..core.evaluation.points import PointScores, score_points
from ..core.features import Feature
from ..core.network.model import BUNDLED_MODEL, load_model
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from ..core.vectors import read_features
from ..models.folds import SCANS, TILES, WORK, are_left_out, fold_without
from .common import report
from .six_inch import has_folds, left_out, symbol_px
from .variants import BOX_METRES

_BANDS = 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.01
_BOX = 1.8
"""In symbols. Boxes of this side overlap by half at 0.6 of a symbol, the scorer's limit."""


def scores_on(found: Detections, labels: list[Feature], box: float) -> PointScores:
    unsure = shapely.union_all(
        [f.geometry.buffer(0) for f in labels if f.fields["kind"] == "unsure"]
    )
    trees = [label for label in labels if label.fields["kind"] == "tree"]
    sure = (
        [f for f in each if not unsure.intersects(f.geometry)]
        for each in (found.trees + found.candidates, trees)
    )
    return score_points(next(sure), next(sure), box)


def main() -> None:
    if not has_folds():
        report("calibration", "skipped: it needs the real maps, and `make model` to have run")
        return
    scores = []
    for path in SCANS + TILES * are_left_out(TILES, BUNDLED_MODEL.name):
        labels = read_features(path.with_suffix(".labels.geojson"))[0]
        if path in SCANS:
            scores.append(scores_on(left_out(path)[1], labels, _BOX * symbol_px(path)))
        else:
            engine = NumpyEngine(load_model(WORK / fold_without(path) / BUNDLED_MODEL.name))
            scores.append(scores_on(detect(FileScan(path), engine), labels, BOX_METRES))
    ranking = PointScores.pooled(scores).any_class
    bands, counts = np.digitize(ranking.confidence, _BANDS), ranking.right + ranking.wrong
    for band in (bands == number for number in np.unique(bands)):
        stated = np.average(ranking.confidence[band], weights=counts[band])
        report(
            f"share that are trees, of {counts[band].sum():.0f} given {stated:.2f} on average",
            ranking.right[band].sum() / counts[band].sum(),
        )


if __name__ == "__main__":
    main()
