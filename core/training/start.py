"""The model that training starts from, and each sheet's scale, as they follow from the data."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from ..dataset.labels import DatasetError, class_names
from ..dataset.sheets import Sheet
from ..errors import ScaleError
from ..feedback import Feedback
from ..network.layers import COMPACT, PAPER
from ..network.model import Model
from ..raster.lattice import Lattice, lattice_at, lattice_for
from .survey import is_coloured, symbol_height

MAX_CLASSES = 100
_UNLIKELY = 6.0
"""A new class starts as background, less this logit."""
_UNTRAINED = {
    "compact": Model("", COMPACT, (), (), 24, None),
    "paper": Model("", PAPER, (), (), 48, None, head="shared"),
}


@dataclass(frozen=True)
class ScaledSheet:
    sheet: Sheet
    """With its symbol size."""
    lattice: Lattice


@dataclass(frozen=True)
class Start:
    model: Model
    sheets: list[ScaledSheet]
    known: bool
    """Whether the old model has any of the labels' classes, and so can be compared."""
    continues: bool
    """Whether the new model is to keep what the old one knew."""


def plan_start(sheets: Sequence[Sheet], old: Model, network: str, feedback: Feedback) -> Start:
    """`network` is "model" to start from `old`, or else the name of an untrained one."""
    points = class_names(tree for sheet in sheets for tree in sheet.labels.trees)
    regions = class_names(wood for sheet in sheets for wood in sheet.labels.woodland)
    if len(points + regions) > MAX_CLASSES:
        raise DatasetError(
            f"The labels have {len(points + regions):,} classes, and the limit is {MAX_CLASSES}."
        )
    known = bool({*points} & {*old.point_classes} or {*regions} & {*old.region_classes})
    continues = known and network == "model"
    base = old if network == "model" else _UNTRAINED[network]
    sheets = _with_sizes(sheets, old, known, feedback)
    scaled = [ScaledSheet(s, lattice_for(s.scan(), base, s.symbol_size)) for s in sheets]

    if continues:
        points, regions = _joined(old.point_classes, points), _joined(old.region_classes, regions)
    channels = base.channels if continues else _channels(scaled)
    model = _adapted(base, points, regions, channels)
    model = replace(
        model,
        metres_per_px=_metres_per_px(sheets, base) or (old.metres_per_px if continues else None),
        threshold=old.threshold if continues else 0.5,
        mixture=old.mixture if {*old.mixture} <= {*regions} else (),
    )
    return Start(model, scaled, known, continues)


def _joined(old: tuple[str, ...], labelled: tuple[str, ...]) -> tuple[str, ...]:
    """Labels that share no class with the old ones say that those symbols are background."""
    if labelled and not {*old} & {*labelled}:
        return labelled
    return tuple(dict.fromkeys(old + labelled))


def _with_sizes(
    sheets: Sequence[Sheet], old: Model, known: bool, feedback: Feedback
) -> list[Sheet]:
    """A size that is not recorded is the old model's, another sheet's, or measured."""
    unsized = [sheet for sheet in sheets if not sheet.symbol_size]
    if not unsized:
        return list(sheets)
    pixels = None
    if (known or not any(sheet.labels.trees for sheet in sheets)) and _suits(unsized, old):
        metres = old.symbol_px * (old.metres_per_px or 0)
    else:
        example = max(sheets, key=lambda sheet: (bool(sheet.symbol_size), len(sheet.labels.trees)))
        pixels = example.symbol_size or _measured(example, feedback) or old.symbol_px
        metres = pixels * _pixel_metres(example)

    def size(sheet: Sheet) -> float | None:
        return metres / pixel if metres and (pixel := _pixel_metres(sheet)) else pixels

    return [replace(sheet, symbol_size=sheet.symbol_size or size(sheet)) for sheet in sheets]


def _measured(sheet: Sheet, feedback: Feedback) -> float | None:
    if not sheet.labels.trees:
        return None
    if not (height := symbol_height(sheet)):
        raise ScaleError(
            "The size of the symbols cannot be told from the labels. Set SYMBOL_SIZE "
            "(--symbol-size) to the height of one symbol in the image's pixels."
        )
    feedback.info(f"The symbols on {sheet.name} measure {height} px; if not, set SYMBOL_SIZE.")
    return height


def _suits(sheets: Sequence[Sheet], model: Model) -> bool:
    try:
        return all(lattice_for(sheet.scan(), model) for sheet in sheets)
    except ScaleError:
        return False


def _pixel_metres(sheet: Sheet) -> float:
    """Zero without georeferencing."""
    scan = sheet.scan()
    return float(lattice_at(scan).pixel_square_metres(scan) ** 0.5)


def _metres_per_px(sheets: Sequence[Sheet], base: Model) -> float | None:
    sizes = [_pixel_metres(sheet) * (sheet.symbol_size or 0) / base.symbol_px for sheet in sheets]
    if not any(sizes):
        return None
    usual = median(filter(None, sizes))
    # On the old model's own lattice, the two models' results can be laid over each other.
    same = base.metres_per_px and math.isclose(usual, base.metres_per_px, rel_tol=0.01)
    return base.metres_per_px if same else usual


def _channels(sheets: Sequence[ScaledSheet]) -> int:
    labelled = [each for each in sheets if each.sheet.labels.trees or each.sheet.labels.woodland]
    votes = Counter(is_coloured(each.sheet, each.lattice) for each in labelled[:5])
    return 3 if votes[True] >= votes[False] else 1


def _adapted(
    base: Model, points: tuple[str, ...], regions: tuple[str, ...], channels: int
) -> Model:
    """The same network with other classes and channels. Classes that stay keep their weights."""
    model = replace(base, point_classes=points, region_classes=regions, channels=channels)
    if not base.weights:
        return model
    (first, first_bias), *middle, (head, bias) = base.weights
    if channels != base.channels:
        first = first.sum(axis=2, keepdims=True).repeat(channels, axis=2) / np.float32(channels)
    was = {output: index for index, output in enumerate(_outputs(base))}
    new = np.array([output not in was for output in _outputs(model)])
    columns = [was.get((kind, name), was.get((kind, None), 2)) for kind, name in _outputs(model)]
    last = head[..., columns].copy(), (bias[columns] - _UNLIKELY * new).astype(np.float32)
    return replace(model, weights=((first, first_bias), *middle, last))


def _outputs(model: Model) -> list[tuple[str, str | None]]:
    """What each of the head's channels means. None is background."""
    points = [("point", name) for name in model.point_classes]
    regions = [("region", name) for name in model.region_classes]
    offsets = [("offset", "x"), ("offset", "y")]
    if model.head == "split":
        return [*offsets, ("point", None), *points, ("region", None), *regions]
    return [*offsets, ("point", None), *regions, *points]
