"""Retrains the bundled models from a seed: `make model`.

Long stages learn from drawn pages alone: both series together, and then the 1:2500. Short ones
go on with real ink. They are repeated for each fold, with that fold's maps left out, so that
accuracy can honestly be measured. The small network that tells the series is made in the same way.
Finished stages are kept in the work folder, and an interrupted one resumes from its checkpoint.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from osgeo import gdal  # noqa: F401 - before PyTorch, whose wheel loads too old a C++ runtime

# isort: split
import cv2
import numpy as np
import torch

from ..benchmarks.common import SHARED
from ..core.memory import keep_freed_memory
from ..core.network.layers import COMPACT
from ..core.network.model import BUNDLED_MODEL, Model, load_model, save_model
from ..core.training.pages import PageSource
from ..core.training.trainer import Settings, Trainer
from ..core.training.validation import between
from .folds import FOLDS, LARGE_SCALE_SCANS, OTHER_MAPS, SCANS, TILES, WORK, fold_without
from .mistakes import Mistakes
from .pages import Mixture, Pages, SixInchPages, StreetPages
from .real_maps import RealMap
from .real_pages import ScanPages, TilePages
from .series_pages import UNTRAINED_SERIES, SeriesPages
from .six_inch import as_six_inch, calibrated
from .true_layouts import TRUE_LAYOUTS, read_layouts

UNTRAINED = Model(
    name="Ordnance Survey 1:2500",
    layers=COMPACT,
    point_classes=("deciduous", "conifer", "fruit"),
    region_classes=("deciduous", "coniferous", "mixed", "orchard"),
    mixture=("mixed", "deciduous", "coniferous"),
    detailed=True,
    symbol_px=24,
    metres_per_px=1000 / 2362,
)
_CREDIT = (
    "Real maps are the Ordnance Survey's, and model-labelled; the model card gives their sources. "
    "Layouts of trees and woods labelled by William Smith and Toby Pillatt."
)
_CHECKPOINT_STEPS = 500
_LATEST = ".latest.npz"
_REAL_SHARE = 0.65
"""Of the change that real maps make to the series network. With all of it, it misreads towns."""


@dataclass(frozen=True)
class Stage:
    steps: int
    settings: Settings
    start: str = ""
    """The stage that it goes on from."""


_FIRST = Settings(rate=3e-3, batch=6, crop_px=448, draw_ahead=True)
# Larger crops at the end, so that most cells have all the context that they have in use.
_LATER = Settings(rate=4e-4, batch=5, crop_px=544, draw_ahead=True)
_SERIES = Settings(rate=3e-3, batch=12, crop_px=256, draw_ahead=True)
STAGES = {
    "drawn": Stage(28_000, _FIRST),
    "drawn_series": Stage(12_000, _SERIES),
    "drawn_2500": Stage(9_000, replace(_LATER, rate=1e-3), "drawn"),
    "os2500": Stage(2_000, replace(_LATER, rate=5e-4), "drawn_2500"),
    "os6inch": Stage(2_000, _LATER, "drawn"),
    "series": Stage(1_500, replace(_SERIES, rate=1e-3), "drawn_series"),
}
_BUNDLED = "os2500", "os6inch", "series"
"""The stages that see real maps."""
ALL_MAPS = "all"


def finished(name: str, fold: str, seed: int, work: Path) -> Model:
    """The model of a stage, trained now unless the work folder has it."""
    stage, real = STAGES[name], name in _BUNDLED
    path = (work / fold if real else work) / f"{name}.npz"
    if path.exists():
        return load_model(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    start = UNTRAINED_SERIES if name == "drawn_series" else UNTRAINED
    start = finished(stage.start, fold, seed, work) if stage.start else start
    start = as_six_inch(start) if name == "os6inch" else start
    tiles, scans = (
        [each for each in maps if each.stem not in FOLDS.get(fold, ()) and name in (own, "series")]
        for maps, own in ((TILES, "os2500"), (SCANS, "os6inch"))
    )
    source = _pages(name, start, list(map(RealMap, tiles)), list(map(RealMap, scans)), path)
    earlier = start.provenance.get("steps", 0)
    provenance = {
        "data": "drawn pages and real maps" if real else "drawn pages",
        "seed": seed,
        "steps": earlier + stage.steps,
    } | ({"sheets": [each.stem for each in tiles + scans], "credit": _CREDIT} if real else {})
    model = replace(_trained(start, source, stage, seed + earlier, path), provenance=provenance)
    model = calibrated(model) if name == "os6inch" else model
    model = between(start, model, _REAL_SHARE) if name == "series" else model
    save_model(model, path)
    return model


def _pages(
    name: str, model: Model, tiles: list[RealMap], scans: list[RealMap], path: Path
) -> PageSource:
    drawn_for = replace(UNTRAINED, symbol_px=48) if "series" in name else model
    layouts = read_layouts(TRUE_LAYOUTS)[0] if "2500" in name and TRUE_LAYOUTS.exists() else []
    mistakes = Mistakes(None if "series" in name else path.with_suffix(_LATEST))
    large: PageSource = Pages(drawn_for, mistakes, tiles, layouts, 0.7 if name == "os2500" else 0.3)
    small: PageSource = SixInchPages(drawn_for, scans)
    if tiles:
        large = Mixture([(large, 0.8), (TilePages(drawn_for, tiles), 0.2)])
    if scans:
        real = 0.65 if name == "series" else 0.32
        small = Mixture([(small, 1 - real), (ScanPages(drawn_for, scans), real)])
    if "series" in name:
        large = Mixture([(large, 0.88), (StreetPages(drawn_for, False), 0.12)])
        small = Mixture([(small, 0.92), (StreetPages(drawn_for, True), 0.08)])
        others = [each for each in OTHER_MAPS if each.exists()]
        return SeriesPages([large, small], others, LARGE_SCALE_SCANS if scans else {})
    if name == "drawn":
        return Mixture([(large, 0.42), (small, 0.58)])
    return large if "2500" in name else small


def _trained(start: Model, source: PageSource, stage: Stage, seed: int, path: Path) -> Model:
    checkpoint, partial = path.with_suffix(".state"), path.with_suffix(".part")
    done, state = 0, []
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            done, *state = saved.values()
    # Another seed on resuming, or the same pages would come again.
    trainer = Trainer(start, source, replace(stage.settings, seed=seed + int(done)))
    if state:
        trainer.restore(state)
    for first in range(done, stage.steps, _CHECKPOINT_STEPS):
        last = min(first + _CHECKPOINT_STEPS, stage.steps)
        if first or start.weights:
            save_model(trainer.model(), path.with_suffix(_LATEST))
        loss = np.mean([trainer.step(step / stage.steps) for step in range(first, last)])
        print(f"{path.stem}: step {last} of {stage.steps}, loss {loss:.4f}", flush=True)
        with partial.open("wb") as file:
            np.savez(file, last, *trainer.state())
        partial.replace(checkpoint)
    return trainer.model()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}; all by default")
    parser.add_argument(
        "--folds", nargs="+", choices=[ALL_MAPS, *FOLDS], default=[ALL_MAPS, *FOLDS]
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, default=WORK)
    given = parser.parse_args()
    if unknown := set(given.stages) - set(STAGES):
        parser.error(f"there is no stage {unknown.pop()}")
    keep_freed_memory()
    cv2.setNumThreads(1)
    torch.set_num_threads(max(torch.get_num_threads() - 1, 1))  # One core draws the pages.
    for fold, name in product(given.folds, given.stages or STAGES):
        if name in _BUNDLED and not (SHARED / "data").is_dir():
            print(f"Skipped {name}: the real maps are not in {SHARED}.")
        elif name != "os2500" or fold in (ALL_MAPS, *map(fold_without, TILES)):
            model = finished(name, fold, given.seed, given.work)
            if name in _BUNDLED and fold == ALL_MAPS:
                save_model(model, BUNDLED_MODEL.with_stem(name))


if __name__ == "__main__":
    main()
