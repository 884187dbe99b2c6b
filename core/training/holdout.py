"""Sets ground aside for validation, in whole squares, so that no label is on both sides."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..arrays import Floats, Ints
from ..dataset.labels import DatasetError, area_of, shapes
from ..detection.outlines import polygons
from ..network.model import Model
from ..raster.window import Window
from .start import ScaledSheet

FEWEST_POINTS = 15
FEWEST_REGION_SYMBOLS = 100
"""Regions are measured in squares the size of a symbol."""
SHARE = 0.2
_SIDES = 32, 16, 8, 4
"""Of a square, in symbols. Large ones are tried first: they are cheaper and more independent."""
_MOST_SQUARES = 24


@dataclass(frozen=True)
class Placed:
    """A sheet's labels in lattice pixels, with the model's class indices."""

    source: ScaledSheet
    checked: Any
    points: Floats
    point_classes: Ints
    woods: Any
    wood_classes: Ints


def place(source: ScaledSheet, model: Model) -> Placed:
    labels, lattice = source.sheet.labels, source.lattice
    return Placed(
        source,
        area_of(lattice.place(labels.checked)),
        lattice.from_map(shapely.get_coordinates(shapes(labels.trees))),
        np.array([model.point_classes.index(t.fields["class"]) for t in labels.trees], int),
        np.array([area_of(wood) for wood in lattice.place(shapes(labels.woodland))], object),
        np.array([model.region_classes.index(w.fields["class"]) for w in labels.woodland], int),
    )


def hold_out(sheets: Sequence[Placed], model: Model) -> list[Any]:
    """For each sheet, the ground to validate on: about a fifth of the whole, up to a limit.

    Squares are taken in an order fixed by their place, so much the same ground is held out when
    the dataset grows.
    """
    points = sum(len(sheet.points) for sheet in sheets)
    regions = sum(shapely.area(sheet.woods).sum() for sheet in sheets) / model.symbol_px**2
    if points < FEWEST_POINTS and regions < FEWEST_REGION_SYMBOLS:
        raise DatasetError(too_few(points, regions))
    spread = min(20, 0.6 * points) if points >= FEWEST_POINTS else 20
    for side in _SIDES:
        squares, amounts = _squares(sheets, model, round(side * model.symbol_px))
        if (amounts.any(axis=1).sum() >= spread or side == _SIDES[-1]) and (
            chosen := _choose(amounts, len(model.point_classes))
        ):
            held = [squares[index] for index in chosen]
            return [
                area_of(shapely.union_all([ground for owner, ground in held if owner is sheet]))
                for sheet in sheets
            ]
    raise DatasetError(
        "The labels lie too close together to keep some apart for validation. Label at least "
        f"{FEWEST_POINTS} more, on other ground."
    )


def too_few(points: int, regions: float = 0) -> str:
    wooded = f" and regions of {regions:.0f} symbols' area" if regions else ""
    return (
        f"Too few labels to train and validate: the checked ground has {points} points{wooded}. "
        f"At least {FEWEST_POINTS} points are needed, which is {FEWEST_POINTS - points} more, or "
        f"regions of {FEWEST_REGION_SYMBOLS} symbols' area. Check more ground and export again."
    )


def _squares(
    sheets: Sequence[Placed], model: Model, side: int
) -> tuple[list[tuple[Placed, Any]], Floats]:
    """The checked part of each square, and how much of each class lies on it."""
    found, kinds = [], len(model.point_classes)
    for sheet in sheets:
        # Patch by patch: on a web map they may be a county apart.
        frames = (Window.covering(patch.bounds) for patch in polygons(sheet.checked))
        windows = list(dict.fromkeys(block for frame in frames for block in frame.blocks(side)))
        boxes = shapely.box(*np.array([window.bounds for window in windows]).T)
        tree, amounts = shapely.STRtree(boxes), np.zeros((len(boxes), model.outputs))
        point, box = tree.query(shapely.points(sheet.points + 1e-6), "intersects")
        np.add.at(amounts, (box, sheet.point_classes[point]), 1)
        wood, box = tree.query(sheet.woods, "intersects")
        areas = shapely.area(shapely.intersection(sheet.woods[wood], boxes[box]))
        np.add.at(amounts, (box, kinds + sheet.wood_classes[wood]), areas / model.symbol_px**2)
        for index in tree.query(sheet.checked, "intersects"):
            if (ground := area_of(boxes[index] & sheet.checked)).area > 1:
                key = f"{sheet.source.sheet.name} {windows[index].bounds}"
                order = np.random.default_rng(zlib.crc32(key.encode())).random()
                found.append((order, (sheet, ground), amounts[index]))
    found.sort(key=lambda square: square[0])
    return [square for _, square, _ in found], np.array([amount for *_, amount in found])


def _choose(amounts: Floats, point_kinds: int) -> list[int]:
    """Every class keeps at least half of its labels for training."""
    kinds = np.c_[amounts[:, :point_kinds].sum(axis=1), amounts[:, point_kinds:].sum(axis=1)]
    each_total, totals = amounts.sum(axis=0), kinds.sum(axis=0)
    chosen: list[int] = []
    wanted = min(SHARE * len(amounts), _MOST_SQUARES)
    for index in range(len(amounts)):
        # Past the share of the ground, only squares that make up a lack of labels are taken.
        lacking = kinds[chosen].sum(axis=0) < np.minimum(0.75 * SHARE * totals, 100)
        if len(chosen) >= wanted and not kinds[index, lacking].any():
            continue
        trial = [*chosen, index]
        if (amounts[trial].sum(axis=0) <= each_total / 2).all() and (
            kinds[trial].sum(axis=0) <= 1.5 * SHARE * totals
        ).all():
            chosen = trial
        if len(chosen) == 2 * _MOST_SQUARES:
            break
    enough = np.array([FEWEST_POINTS, FEWEST_REGION_SYMBOLS]) * SHARE / 2
    return chosen if (kinds[chosen].sum(axis=0) >= enough).any() else []
