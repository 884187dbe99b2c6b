"""The check that a six-inch model must pass: tree F1 on model-labelled parts of two real scans."""

import json
from pathlib import Path

import numpy as np
import shapely

from ..core.detection.detect import Options, detect
from ..core.evaluation.points import score_points
from ..core.evaluation.ranking import Tally
from ..core.features import Feature
from ..core.network.model import BUNDLED_MODEL, Model, load_model
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from .common import SHARED, report

LABELS = Path(__file__).with_name("six_inch_labels.json")
_MARGIN = 8 / 7
"""A scoring box is this much larger than its stamp, as the paper's 48 px is."""


def check(model: Model) -> dict[str, Tally]:
    tallies = {}
    for name, scan in json.loads(LABELS.read_text())["scans"].items():
        size, crops = scan["symbol_px"], scan["crops"]
        trees, unsure = (
            shapely.points(np.vstack([c[key] for c in crops]) * (1, -1))
            for key in ("trees", "unsure")
        )
        boxes = [shapely.box(x0, -y1, x1, -y0) for x0, y0, x1, y1 in (c["box"] for c in crops)]
        area = shapely.union_all(boxes) - shapely.union_all(shapely.buffer(unsure, size * 0.55))
        picture = FileScan(SHARED / "data" / "other" / name)
        found = detect(picture, NumpyEngine(model), Options(symbol_size=size, area=area)).trees
        labels = [Feature(tree, {"class": "tree"}) for tree in trees if area.contains(tree)]
        tallies[name] = score_points(found, labels, size * _MARGIN).any_class.at(0)
    return tallies


def main() -> None:
    if not (SHARED / "data" / "other").is_dir():
        report("six-inch", "skipped, for want of the real maps")
        return
    for path in sorted(BUNDLED_MODEL.parent.glob("*.npz")):
        for name, tally in check(load_model(path)).items():
            report(f"{path.stem} on {name}", f"F1 {tally.f1:.3f} of {tally.labelled:.0f} trees")


if __name__ == "__main__":
    main()
