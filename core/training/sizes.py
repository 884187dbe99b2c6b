"""How large the symbols are on each sheet, and so on the ground."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from ..dataset.sheets import Sheet
from ..errors import ScaleError
from ..feedback import Feedback
from ..network.model import Model
from ..raster.lattice import lattice_at, lattice_for
from .survey import symbol_height


def with_sizes(sheets: Sequence[Sheet], old: Model, known: bool, feedback: Feedback) -> list[Sheet]:
    """A size that is not recorded is the old model's, another sheet's, or measured.

    `known` is whether the old model has any of the labels' classes.
    """
    as_old = known or not any(sheet.labels.trees for sheet in sheets)
    sizes = [sheet.symbol_size or (_models_size(sheet, old) if as_old else 0) for sheet in sheets]
    unsized = [index for index, size in enumerate(sizes) if not size]
    # Maps share a size on the ground and plain pages one in pixels, so neither tells the other's.
    for placed in {sheets[index].georeferenced for index in unsized}:
        own = [index for index in unsized if sheets[index].georeferenced == placed]
        example = max(
            [s for s in sheets if s.symbol_size and s.georeferenced == placed]
            or [sheets[index] for index in own],
            key=lambda sheet: len(sheet.labels.trees),
        )
        pixels = example.symbol_size or _measured(example, feedback) or old.symbol_px
        metres = pixels * _pixel_metres(example)
        for index in own:
            sizes[index] = metres / _pixel_metres(sheets[index]) if placed else pixels
    return [replace(sheet, symbol_size=size) for sheet, size in zip(sheets, sizes, strict=True)]


def metres_per_px(sheets: Sequence[Sheet], base: Model) -> float | None:
    """For a network like `base`. None if no sheet is georeferenced."""
    sizes = [_pixel_metres(sheet) * (sheet.symbol_size or 0) / base.symbol_px for sheet in sheets]
    if not any(sizes):
        return None
    usual = median(filter(None, sizes))
    # On the old model's own lattice, the two models' results can be laid over each other.
    same = base.metres_per_px and math.isclose(usual, base.metres_per_px, rel_tol=0.01)
    return base.metres_per_px if same else usual


def _models_size(sheet: Sheet, model: Model) -> float:
    """Zero if the model's size on the ground does not suit the sheet."""
    try:
        lattice_for(sheet.scan(), model)
    except ScaleError:
        return 0
    return model.symbol_px * (model.metres_per_px or 0) / _pixel_metres(sheet)


def _measured(sheet: Sheet, feedback: Feedback) -> float | None:
    if not sheet.labels.trees:
        return None
    if not (height := symbol_height(sheet)):
        raise ScaleError(
            f"The size of the symbols on {sheet.name} cannot be told from the labels. Set "
            "SYMBOL_SIZE (--symbol-size), here or when you export it, to the height of one symbol "
            "in the image's pixels."
        )
    feedback.info(f"The symbols on {sheet.name} measure {height} px; if not, set SYMBOL_SIZE.")
    return height


def _pixel_metres(sheet: Sheet) -> float:
    """Zero without georeferencing."""
    scan = sheet.scan()
    return float(lattice_at(scan).pixel_square_metres(scan) ** 0.5)
