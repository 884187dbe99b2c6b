"""How often a sample's 95% interval holds the truth, with simulated mistakes and with real ones."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..core.arrays import Floats
from ..core.network.model import BUNDLED_MODEL, SIX_INCH_MODEL
from ..core.raster.file import FileScan
from ..core.study.pieces import Pieces
from ..core.study.plane import Plane
from ..core.study.progress import Progress
from ..core.study.sample import Sample
from ..models.folds import SCANS, TILES, are_left_out
from .common import report
from .six_inch import left_out

SIDE = 200
SIMULATED = {
    "few mistakes, in pairs": (0.3, 2, 0.15),
    "many mistakes, in threes": (1.0, 3, 0.3),
    "mistakes in clumps of six": (0.5, 6, 0.3),
}
"""Clumps of missed trees in a square, their mean size, and the share of woods that are wrong."""
_SQUARE_SYMBOLS = 20
_VARIED = 40


def simulated(rng: np.random.Generator, clumps: float, size: float, wrong: float) -> Floats:
    """What was found and what is true in 20,000 squares, whose legibility varies tenfold."""
    count = 20_000
    shared, hard = rng.negative_binomial(2, 2 / 12, count), rng.lognormal(-0.5, 1, count)

    def mistakes(rate: float) -> Any:
        number = rng.poisson(rate * hard)
        return number + rng.negative_binomial(np.maximum(number, 1e-9), 1 / size)

    def woods(share: float, usual: float) -> Floats:
        return (rng.random(count) < share) * rng.lognormal(np.log(usual), 1.2, count).clip(max=1)

    wooded = woods(0.3, 0.14)
    seen = np.where(rng.random(count) < wrong, rng.uniform(-0.6, 1, count).clip(0), 1)
    found_woods = (wooded * seen * rng.normal(1, 0.04, count) + woods(0.15 * wrong, 0.05)).clip(
        0, 1
    )
    found = np.c_[shared + mistakes(0.3 * clumps), found_woods * SIDE**2]
    return np.stack([found, np.c_[shared + mistakes(clumps), wooded * SIDE**2]])


def varied(rng: np.random.Generator) -> Floats:
    """Mistakes of any rate, sign and clustering. The interval's constants were not set on these."""
    count, share, evenness = 4000, rng.uniform(0.08, 0.7), rng.uniform(0.3, 3)
    trees = simulated(rng, rng.uniform(0.1, 1), rng.uniform(1.2, 6), 0)[:, :count, 0]
    sizes = rng.beta(rng.uniform(0.4, 1.2), rng.uniform(1, 6), count)
    wooded, hard = (rng.random(count) < share) * sizes, rng.gamma(evenness, 1 / evenness, count)
    rates = rng.uniform(0, 0.3, 2) * rng.permutation([1, rng.random()]) * (1, share)
    missed, false = rng.random((2, count)) < rates[:, None] * hard
    seen = np.where(missed, rng.uniform(-1, 1, count).clip(0), 1)
    edges = rng.normal(rng.uniform(0.96, 1.04), rng.uniform(0.01, 0.08), count)
    found = wooded * seen * edges + false * rng.permutation(sizes) * rng.random(count)
    return np.stack([rng.permutation(trees), np.array([found.clip(0, 1), wooded]) * SIDE**2], 2)


def coverage(rng: np.random.Generator, squares: Floats, samples: int = 1000) -> Floats:
    """For trees and woodland, with 30 squares: the share held, and the usual half-width."""
    (found, true), count = squares, squares.shape[1]
    ground, places = Pieces.of([shapely.box(0, 0, SIDE, SIDE)]), np.zeros((count, 2), int)
    areas = np.full(count, float(SIDE**2))
    sample = Sample(Plane(""), SIDE, 0, 30, ground, Pieces.of([]), places, count, areas, found)
    progress = Progress(sample, np.zeros(count, bool), np.zeros(0, int), found, np.zeros(2))
    truths, held, widths = true.sum(axis=0) * (1, sample.hectares_each), [], []
    for _ in range(samples):
        ranks, checked = rng.choice(count, 30, replace=False), np.zeros(count, bool)
        checked[ranks] = True
        amounts = np.where(checked[:, None], true, found)
        totals: Any = replace(progress, checked=checked, ranks=ranks, amounts=amounts).totals
        held.append([e.low <= truth <= e.high for e, truth in zip(totals, truths, strict=True)])
        widths.append([(e.high - e.low) / 2 for e in totals] / truths)
    return np.array([np.mean(held, axis=0), np.median(widths, axis=0)])


def real(rng: np.random.Generator, path: Path) -> Floats:
    """What a model that left a map out finds, and what is labelled, in squares laid at random."""
    stored = json.loads(path.with_suffix(".labels.geojson").read_text(encoding="utf-8"))
    size = stored.get("symbol_px")
    scan, (_, found) = FileScan(path), left_out(path)
    labelled: dict[str, list[Any]] = {"tree": [], "woodland": [], "unsure": []}
    for feature in stored["features"]:
        labelled[feature["properties"]["kind"]].append(shapely.geometry.shape(feature["geometry"]))
    side, bounds = _SQUARE_SYMBOLS * (size or 10), np.reshape(scan.footprint().bounds, (2, 2))
    corners = rng.uniform(bounds[0], bounds[1] - side, (500, 2))
    boxes = shapely.box(*corners.T, *(corners + side).T)
    sure = shapely.difference(boxes, shapely.union_all([shapely.Polygon(), *labelled["unsure"]]))

    def amounts(trees: list[Any], woods: list[Any]) -> Floats:
        wooded = shapely.union_all([shapely.Polygon(), *(wood.buffer(0) for wood in woods)])
        counts = np.bincount(shapely.STRtree(trees).query(sure, "contains")[0], minlength=len(sure))
        return np.c_[counts, shapely.area(shapely.intersection(sure, wooded)) * (SIDE / side) ** 2]

    finds = ([feature.geometry for feature in kind] for kind in (found.trees, found.woodland))
    return np.stack([amounts(*finds), amounts(labelled["tree"], labelled["woodland"])])


def main() -> None:
    rng = np.random.default_rng(0)
    cases = {name: simulated(rng, *values) for name, values in SIMULATED.items()}
    cases |= {f"{name}, with the signs reversed": squares[::-1] for name, squares in cases.items()}
    for name, maps, model in (
        ("six-inch scans", SCANS, SIX_INCH_MODEL),
        ("1:2500 tiles", TILES, BUNDLED_MODEL),
    ):
        if are_left_out(maps, model.name):
            cases[f"real mistakes on the {name}"] = np.hstack([real(rng, path) for path in maps])
    for name, squares in cases.items():
        (trees, woods), (tree_width, wood_width) = coverage(rng, squares)
        errors = np.abs(squares[1] - squares[0])[:, 0]
        report(
            name,
            f"trees held {trees:.1%} (±{tree_width:.0%}), "
            f"woodland {woods:.1%} (±{wood_width:.0%}); "
            f"{errors.mean():.2f} wrong a square, "
            f"variance {errors.var() / errors.mean():.1f} times that",
        )
    held = np.array([coverage(rng, varied(rng))[0] for _ in range(_VARIED)])
    for name, shares in zip(("trees", "woodland"), held.T, strict=True):
        report(
            f"{_VARIED} varied populations, {name}",
            f"held {shares.mean():.1%}, least {shares.min():.1%}; "
            f"{(shares < 0.92).sum()} under 92%, {(shares > 0.98).sum()} over 98%",
        )


if __name__ == "__main__":
    main()
