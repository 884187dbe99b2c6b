"""The parcel round a spot: the ground that the drawn lines enclose."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Mask
from ..errors import YolsoError
from ..network.model import Model
from ..raster.lattice import lattice_for
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window
from .boundaries import drawn_lines, grain, spread
from .detect import Options, searchable_ground
from .outlines import polygons, smoothed, traced

# In grains, of which a symbol is about 12 across.
_VIEWS = 256, 768
_THICKENINGS = 0, 1, 2, 3
_SYMBOL = 12


def parcel_at(
    scan: Scan, model: Model, xy: tuple[float, float], options: Options | None = None
) -> Any:
    """A polygon in the scan's CRS. Small gaps are bridged, and the sheet's edge is a boundary."""
    options = options or Options()
    lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
    mosaic, size = Mosaic([scan], lattice, model.channels), grain(model)
    x, y = (int(axis // size) * size for axis in lattice.from_map(np.array([xy], float))[0])
    for reach in _VIEWS:
        window = Window(x, y, x, y).grown(reach * size)
        view = shapely.transform(shapely.box(*window.grown(4 * size).bounds), lattice.to_map)
        mapped = searchable_ground(scan, lattice, view)
        lines = drawn_lines(mosaic.ink(window, model.symbol_px), size)
        if not mapped.contains(shapely.box(*window.bounds)):
            steps = (np.arange(2 * reach) + 0.5) * size
            lines |= ~shapely.contains_xy(mapped, window.left + steps, window.top + steps[:, None])
        if (parcel := _enclosed(lines)) is not None:
            outline = smoothed(traced(parcel, (window.left, window.top), size), size) & mapped
            if parts := polygons(outline):
                return shapely.transform(max(parts, key=shapely.area), lattice.to_map)
    raise YolsoError("No drawn boundary encloses this spot. Draw the outline instead.")


def _enclosed(lines: Mask) -> Mask | None:
    """The parcel at the middle of the view, with lines thickened no more than it takes."""
    found = [parcel for by in _THICKENINGS if (parcel := _flooded(lines, by)) is not None]
    if not found:
        return None
    # A parcel that shrinks by much under the next thickening had leaked into its neighbour.
    for parcel, tighter in pairwise(found[:3]):
        if tighter.sum() > 0.85 * parcel.sum():
            return parcel
    return found[min(len(found), 3) - 1]


def _flooded(lines: Mask, thickening: int) -> Mask | None:
    faces, _ = ndimage.label(~spread(lines, thickening))
    middle = len(lines) // 2
    # The click may land on a letter or inside a crown, so the face that is commonest near it wins.
    near = faces[middle - _SYMBOL : middle + _SYMBOL, middle - _SYMBOL : middle + _SYMBOL]
    counts = np.bincount(near.ravel())
    counts[0] = 0
    clicked = faces[middle, middle]
    label = clicked if counts[clicked] > counts.max() / 3 else counts.argmax()
    face = faces == label
    if not label or face[[0, -1]].any() or face[:, [0, -1]].any():
        return None
    # Closing takes in the ornament that touches the boundary, and ends on the line's middle.
    grown = spread(face, thickening + 1 + _SYMBOL)
    ground, _ = ndimage.label(~np.pad(grown, 1))
    return ~spread(ground[1:-1, 1:-1] == ground[0, 0], _SYMBOL)
