"""Retrains the bundled models from a seed: `make model`.

It learns from drawn pages alone, then goes on with real tiles mixed in. The same second stage is
run with each tile left out, to give models whose accuracy on that tile can honestly be measured.
The six-inch model goes on from the first stage with drawn six-inch pages.
Finished stages are kept in the work folder, and are not run again.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from osgeo import gdal  # noqa: F401 - before PyTorch, whose wheel loads too old a C++ runtime

# isort: split
import cv2
import numpy as np
from numpy.random import Generator

from ..benchmarks.common import SHARED
from ..core.drawing.pen import chance, pick
from ..core.drawing.sheet import Sheet
from ..core.drawing.six_inch import draw_six_inch_sheet
from ..core.drawing.town import draw_town
from ..core.drawing.washes import washed
from ..core.network.layers import COMPACT
from ..core.network.model import BUNDLED_MODEL, SIX_INCH_MODEL, Model, load_model, save_model
from ..core.training.drawn import PAGE_SIDE, drawn_page, page_from
from ..core.training.pages import Page
from ..core.training.trainer import Settings, Trainer, train_steps
from .real_tiles import RealTile
from .typeset import typeset_name

TILES = "se6740", "se6741"
DRAWN_STEPS, MIXED_STEPS, MIXED_RATE, REAL_SHARE = 20_000, 1_500, 5e-4, 0.25
BLANK_SHARE, TOWN_SHARE, WASHED_SHARE = 0.04, 0.25, 0.25
SIX_INCH_STEPS, SIX_INCH_RATE = 1_500, 1e-3
UNTRAINED = Model(
    name="Ordnance Survey 1:2500",
    layers=COMPACT,
    point_classes=("deciduous", "conifer", "fruit"),
    region_classes=("deciduous", "coniferous", "mixed", "orchard"),
    mixture=("mixed", "deciduous", "coniferous"),
    symbol_px=24,
    metres_per_px=1000 / 2362,
)
_CREDIT = "Real tiles © Crown Copyright and Landmark Information Group; model-labelled."


def later_page(model: Model, rng: Generator) -> Page:
    """More of what the first stage still takes for trees."""
    if chance(rng, BLANK_SHARE):
        page = page_from(Sheet(rng, PAGE_SIDE), model)
        return replace(page, lightness=washed(rng, page.lightness))
    town = chance(rng, TOWN_SHARE)
    page = (
        page_from(draw_town(rng, PAGE_SIDE, typeset_name), model)
        if town
        else drawn_page(model, rng)
    )
    if chance(rng, WASHED_SHARE):
        return replace(page, lightness=washed(rng, page.lightness))
    return page


def six_inch_page(model: Model, rng: Generator) -> Page:
    return page_from(draw_six_inch_sheet(rng, PAGE_SIDE), model)


def as_six_inch(model: Model) -> Model:
    """The same network, less the output for fruit trees."""
    kernel, bias = model.weights[-1]
    fruit = 3 + model.point_classes.index("fruit")
    head = np.delete(kernel, fruit, axis=-1), np.delete(bias, fruit)
    return replace(
        model,
        name="Ordnance Survey six-inch",
        point_classes=("deciduous", "conifer"),
        metres_per_px=0.5,
        weights=(*model.weights[:-1], head),
    )


def stage(
    start: Model,
    tiles: Sequence[str],
    steps: int,
    settings: Settings,
    path: Path,
    draw: Callable[[Model, Generator], Page] = drawn_page,
) -> Model:
    if path.exists():
        return load_model(path)
    real = [RealTile(SHARED / "data" / "sheets" / f"{name}.tif") for name in tiles]

    def source(rng: Generator) -> Page:
        if real and chance(rng, REAL_SHARE):
            return pick(rng, real).page(start, rng)
        return draw(start, rng)

    trainer, losses = Trainer(start, source, settings), []

    def on_step(step: int, loss: float) -> None:
        losses.append(loss)
        if step % 200 == 0:
            print(
                f"{path.stem}: step {step} of {steps}, loss {np.mean(losses[-200:]):.3f}",
                flush=True,
            )
            save_model(trainer.model(), path.with_suffix(".checkpoint.npz"))

    provenance = {
        "data": "drawn pages and real tiles" if tiles else "drawn pages",
        "seed": settings.seed,
        "steps": start.provenance.get("steps", 0) + steps,
    } | ({"sheets": list(tiles), "credit": _CREDIT} if tiles else {})
    model = replace(train_steps(trainer, steps, on_step), provenance=provenance)
    save_model(model, path)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, default=Path("build/models"))
    given = parser.parse_args()
    cv2.setNumThreads(1)
    drawn = stage(UNTRAINED, (), DRAWN_STEPS, Settings(given.seed), given.work / "drawn.npz")
    settings = Settings(given.seed + 2, SIX_INCH_RATE)
    work = given.work / "six_inch.npz"
    save_model(
        stage(as_six_inch(drawn), (), SIX_INCH_STEPS, settings, work, six_inch_page), SIX_INCH_MODEL
    )
    if not (SHARED / "data" / "sheets").is_dir():
        print(f"The real tiles are not in {SHARED}, so {BUNDLED_MODEL.name} is unchanged.")
        return
    settings = Settings(given.seed + 1, MIXED_RATE)
    save_model(
        stage(drawn, TILES, MIXED_STEPS, settings, given.work / "both.npz", later_page),
        BUNDLED_MODEL,
    )
    for tile in TILES:
        others = [name for name in TILES if name != tile]
        stage(drawn, others, MIXED_STEPS, settings, given.work / f"without_{tile}.npz", later_page)


if __name__ == "__main__":
    main()
