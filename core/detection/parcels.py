"""The parcel round a spot: the ground that the drawn lines enclose.

No one threshold both passes between ornament and stops at a faded fence. So the spot is flooded
at several, and the outline that lies best along long lines wins.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Floats, Mask
from ..errors import YolsoError
from ..network.model import Model
from ..network.numpy_engine import NumpyEngine
from ..raster.lattice import lattice_for
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window
from .boundaries import drawn_lines, grain, spread, wooded_grains
from .cells import read_cells
from .detect import Options, searchable_ground
from .fences import RULER, fence_strength
from .outlines import polygons, smoothed, traced

# In grains, of which a symbol is about 12 across.
_VIEWS = 256, 768
_THICKENINGS = 0, 3, 7
_SYMBOL = 12
_STRENGTHS = 0.5, 0.6, 0.7, 0.8, 0.9
_GOOD_ENOUGH = 0.88, 0.78
"""For each view, the least mean strength of line along an outline."""
_FOR_A_FOUND_WOOD = 0.06
"""Where the network sees a wood, its outline closes the gaps, and the result is trusted more."""


def parcel_at(
    scan: Scan, model: Model, xy: tuple[float, float], options: Options | None = None
) -> Any:
    """A polygon in the scan's CRS. Gaps are bridged, and the sheet's edge is a boundary."""
    options = options or Options()
    lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
    mosaic, size = Mosaic([scan], lattice, model.channels), grain(model)
    x, y = (int(axis // size) * size for axis in lattice.from_map(np.array([xy], float))[0])
    for reach, enough in zip(_VIEWS, _GOOD_ENOUGH, strict=True):
        window = Window(x, y, x, y).grown(reach * size)
        view = shapely.transform(shapely.box(*window.grown(4 * size).bounds), lattice.to_map)
        mapped = searchable_ground(scan, lattice, view)
        ink = mosaic.ink(window.grown(model.border), model.symbol_px)
        cells = read_cells(model, NumpyEngine(model).run(ink), ink)
        strength = fence_strength(drawn_lines(cells.ink, size))
        if not mapped.contains(shapely.box(*window.bounds)):
            steps = (np.arange(2 * reach) + 0.5) * size
            off_map = ~shapely.contains_xy(mapped, window.left + steps, window.top + steps[:, None])
            strength[off_map] = max(_STRENGTHS)
        wooded = wooded_grains(cells.regions, cells.ink, model).kinds > 0
        score, parcel = max(_trials(strength, wooded), key=_merit, default=(0, None))
        if parcel is not None and score >= enough:
            outline = smoothed(traced(parcel, (window.left, window.top), size), size) & mapped
            if parts := polygons(outline):
                return shapely.transform(max(parts, key=shapely.area), lattice.to_map)
    raise YolsoError("No drawn boundary encloses this spot. Draw the outline instead.")


def _merit(trial: tuple[float, Mask]) -> float:
    """A flood that leaks also ends at good lines in the end, so size counts against it."""
    score, parcel = trial
    return score - 0.02 * math.log(np.count_nonzero(parcel))


def _trials(strength: Floats, wooded: Mask) -> Iterator[tuple[float, Mask]]:
    """Each parcel that the middle of the view might be in, with its score."""
    walls = [(strength >= least, by, 0.0) for least in _STRENGTHS for by in _THICKENINGS]
    if wooded[len(wooded) // 2, len(wooded) // 2]:
        rim = spread(wooded, 1) & spread(~wooded, 1)
        walls += [(rim | (strength >= least), 0, _FOR_A_FOUND_WOOD) for least in (0.7, 0.8, 0.9)]
    for lines, thickening, bonus in walls:
        if (face := _flooded(spread(lines, thickening))) is not None:
            (box,) = ndimage.find_objects(face.view(np.uint8))
            box = tuple(slice(axis.start - RULER, axis.stop + RULER) for axis in box)
            face[box] = parcel = _closed(face[box], thickening + 2)
            nearby = ndimage.maximum_filter(strength[box], 3)
            yield float(nearby[parcel & spread(~parcel, 1)].mean()) + bonus, face


def _flooded(walls: Mask) -> Mask | None:
    """None if it runs out of the view."""
    faces, _ = ndimage.label(~walls)
    middle = len(walls) // 2
    # The click may land on a letter or inside a crown, so the face that is commonest near it wins.
    near = faces[middle - _SYMBOL : middle + _SYMBOL, middle - _SYMBOL : middle + _SYMBOL]
    counts = np.bincount(near.ravel())
    counts[0] = 0
    clicked = faces[middle, middle]
    label = clicked if counts[clicked] > counts.max() / 3 else counts.argmax()
    face = faces == label
    return face if label and face[RULER:-RULER, RULER:-RULER].sum() == face.sum() else None


def _closed(face: Mask, growth: int) -> Mask:
    """Takes in the ornament that touches the boundary, and ends on the line's middle."""
    ground, _ = ndimage.label(~spread(face, growth + _SYMBOL))
    return ~spread(ground == ground[0, 0], _SYMBOL)
