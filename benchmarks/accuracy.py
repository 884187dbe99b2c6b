"""Accuracy on data that the model did not train on. The real tiles need `make model` first."""

import json
import subprocess  # nosec B404
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.detection.choice import choose
from ..core.detection.detect import Options, detect
from ..core.drawing.page import RURAL_CLUTTER, draw_sheet
from ..core.drawing.sample import write_sheet
from ..core.drawing.sheet import Sheet
from ..core.drawing.town import draw_town
from ..core.evaluation.points import PointScores, score_points
from ..core.evaluation.woodland import WoodlandScores, score_woodland
from ..core.network.model import BUNDLED_MODEL, Model, load_model
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from ..core.vectors import write_tables
from ..models.folds import TILES, WORK, are_left_out, fold_without
from ..models.scanning import with_ghost
from ..models.true_layouts import TILE_SIDE, TRUE_LAYOUTS, read_layouts
from .common import SHARED, report
from .scan_variants import Original
from .variants import BOX_METRES

_GHOST_DEPTH = 35
DRAWN_SEEDS = range(5000, 5016)
"""Not looked at while the generator and the thresholds were tuned."""


def scored(model: Model, tile: Path, folder: Path, picture: Path | None = None) -> dict[str, Any]:
    """By the independent scorer: AP from a run at confidence 0.05, the rest at the default."""
    figures, scan = [], FileScan(picture or tile)
    for options in (Options(), Options(confidence=0.05)):
        found, result = detect(scan, NumpyEngine(model), options), folder / "result.gpkg"
        result.unlink(missing_ok=True)
        write_tables(result, found.tables(), found.crs)
        command = [SHARED / "tools" / "score", tile.with_suffix(".labels.geojson"), result]
        figures.append(json.loads(subprocess.check_output([sys.executable, *command])))  # nosec B603
    return dict(figures[0], ap50=figures[1]["ap50"])


def _real_tiles(folder: Path) -> None:
    for tile in TILES:
        if not are_left_out([tile], BUNDLED_MODEL.name):
            report(tile.stem, "skipped: it needs `make model` to have run")
            continue
        path = WORK / fold_without(tile) / BUNDLED_MODEL.name
        model, original = load_model(path), Original(tile, folder)
        report(f"{tile.stem}, left out", scored(model, tile, folder))
        ghost = original.tiff(with_ghost(original.grey, _GHOST_DEPTH)).path
        report("the same under a ghost of the facing page", scored(model, tile, folder, ghost))
        size = choose(FileScan(original.not_georeferenced().path), folder=path.parent).symbol_size
        report(
            "its automatic size over the true one", size / choose(FileScan(tile), path).symbol_size
        )


def _made_up(clutter: float) -> Iterator[Sheet]:
    for seed in DRAWN_SEEDS:
        yield draw_sheet(np.random.default_rng(seed), TILE_SIDE, clutter=clutter)


def _on_true_layouts() -> Iterator[Sheet]:
    for seed, layout in enumerate(read_layouts(TRUE_LAYOUTS)[1], DRAWN_SEEDS[0]):
        yield layout.draw(np.random.default_rng(seed))


def _drawn_sheets(title: str, sheets: Iterator[Sheet], model: Model, folder: Path) -> None:
    points, woods, engine = [], [], NumpyEngine(model)
    for drawn in sheets:
        sheet = write_sheet(folder / "drawn.tif", drawn)
        found = detect(FileScan(sheet.path), engine)
        points.append(score_points(found.trees + found.candidates, sheet.trees, BOX_METRES))
        woods.append(score_woodland(found.woodland, sheet.woodland))
    trees = PointScores.pooled(points)
    for name, ranking in trees.by_class.items():
        report(f"{title}, F1 of {ranking.labelled} {name} trees", ranking.at(model.threshold).f1)
    for name, tally in WoodlandScores.pooled(woods).by_class.items():
        report(f"{title}, IoU of {name} woodland", tally.iou)


def _towns(model: Model, folder: Path) -> None:
    found, engine = [], NumpyEngine(model)
    for seed in range(DRAWN_SEEDS[0], DRAWN_SEEDS[0] + 50):
        cv2.imwrite(
            str(folder / "town.png"), ~draw_town(np.random.default_rng(seed), 1494).plate.ink
        )
        found.append(detect(FileScan(folder / "town.png"), engine, Options(symbol_size=48)))
    trees, woods = sum(len(f.trees) for f in found), sum(len(f.woodland) for f in found)
    report("5 km² of drawn buildings and lettering", f"{trees} trees, {woods} woods")


def _treeless_scans() -> None:
    """Of these only Edinburgh may have a tree, at its right edge. None was trained on."""
    for name in ("wales_2024_wood6.png", "edinburgh_broughton.png", "foxed_paper.png"):
        if (path := SHARED / "data" / "other" / name).exists():
            choice = choose(scan := FileScan(path))
            found = detect(scan, NumpyEngine(choice.model), choice.options)
            report(path.stem, f"{len(found.woodland)} woods, {len(found.trees)} trees")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        _real_tiles(Path(name))
        if TRUE_LAYOUTS.exists():
            _drawn_sheets("true layouts", _on_true_layouts(), load_model(), Path(name))
        else:
            report("true layouts", "skipped, for want of the YOLSO authors' labels")
        _drawn_sheets("made-up layouts", _made_up(RURAL_CLUTTER), load_model(), Path(name))
        _towns(load_model(), Path(name))
    _treeless_scans()


if __name__ == "__main__":
    main()
