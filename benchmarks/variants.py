"""How much the way a sheet is scanned and saved changes the result, and the time it takes."""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import shapely
from osgeo import gdal

from ..core.detection.detect import Detections, detect
from ..core.drawing.page import RURAL_CLUTTER
from ..core.drawing.sample import write_drawn_sheet
from ..core.evaluation.points import score_points
from ..core.features import Feature
from ..core.network.engine import Engine
from ..core.network.model import load_model
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from ..core.vectors import read_features
from .common import SHARED, best_of, report
from .scan_variants import VARIANTS, Original, Variant

BOX_METRES = 48 / 4.724


def real_trees(sheet: Path) -> list[Feature]:
    labels = read_features(sheet.with_suffix(".labels.geojson"))[0]
    return [label for label in labels if label.fields["kind"] == "tree"]


def run(variant: Variant, engine: Engine) -> Detections:
    return detect(FileScan(variant.path, variant.crs), engine, variant.options)


def tree_f1(
    original: Original, variant: Variant, found: Detections, labels: Sequence[Feature]
) -> float:
    """With the paper's two classes."""
    xy = shapely.get_coordinates([tree.geometry for tree in found.trees])
    places = shapely.points(original.located(variant, xy, found.crs))
    trees = [Feature(place, tree.fields) for place, tree in zip(places, found.trees, strict=True)]
    return score_points(trees, labels, BOX_METRES, lambda name: str(name == "conifer")).at(0).f1


def _decode(path: Path) -> None:
    gdal.Open(str(path)).ReadAsArray()


def _compare(title: str, sheet: Path, labels: Sequence[Feature], folder: Path) -> None:
    engine, original, clean = NumpyEngine(load_model()), Original(sheet, folder), Variant(sheet)
    f1 = tree_f1(original, clean, run(clean, engine), labels)
    seconds = best_of(3, partial(run, clean, engine))
    changes, ratios = {}, {}
    for name, make in VARIANTS.items():
        with tempfile.TemporaryDirectory(dir=folder) as own:
            original.folder = Path(own)
            variant = make(original)
            changes[name] = tree_f1(original, variant, run(variant, engine), labels) - f1
            taken = best_of(1, partial(run, variant, engine)) - best_of(
                1, partial(_decode, variant.path)
            )
            ratios[name] = taken / seconds
        report(f"{title}, {name}", f"F1 {changes[name]:+.3f}, time × {ratios[name]:.2f}")
    report(f"{title}, largest change in F1", max(changes.values(), key=abs))
    report(f"{title}, largest time ratio, less decoding", max(ratios.values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, real = Path(name), SHARED / "data" / "sheets" / "se6741.tif"
        drawn = write_drawn_sheet(folder / "drawn.tif", 11, 4724, clutter=RURAL_CLUTTER)
        _compare("drawn sheet", drawn.path, drawn.trees, folder)
        if not real.exists():
            report("real tile", "skipped, for want of the real maps")
        elif "--full" in sys.argv:
            _compare("real tile", real, real_trees(real), folder)


if __name__ == "__main__":
    main()
