"""A map seen at the scale of its symbols."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes
from ..detection.detect import Options
from ..errors import RasterError
from ..feedback import SILENT, Feedback
from ..network.model import Model
from ..raster.lattice import Lattice, lattice_for
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window


@dataclass(frozen=True)
class View:
    scan: Scan
    symbols: Lattice
    """Its pixel is one symbol tall."""
    crs: str
    """The system of the places that are asked about, which need not be the scan's."""

    def mosaic(self, symbol_px: float, channels: int = 1) -> Mosaic:
        """The map with its symbols so many pixels tall."""
        lattice = replace(self.symbols, crs=self.crs, step=self.symbols.step / symbol_px)
        return Mosaic([self.scan], lattice, channels)

    def symbol_height(self) -> float:
        """In the units of `crs`, at the middle of the map."""
        middle = self.symbols.from_map(self.scan.to_map(self.scan.centre()[None]), self.scan.crs)
        top, bottom = self.symbols.to_map(middle + np.array([(0, 0), (0, 1)]), self.crs)
        return float(np.hypot(*(bottom - top)))


def view_of(scan: Scan, model: Model, options: Options, crs: str | None = None) -> View:
    lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
    return View(scan, replace(lattice, step=lattice.step * model.symbol_px), crs or scan.crs)


def thumbnail(
    view: View, shape: Any, symbols: float, side: int, feedback: Feedback = SILENT
) -> tuple[Bytes, Any]:
    """A square of so many symbols across as (row, column, RGB), and `shape` in its pixels."""
    mosaic = view.mosaic(side / symbols, 3)
    placed = mosaic.lattice.place(shape)
    centre = placed if placed.area == 0 else _heart(placed)
    left, top = round(centre.x - side / 2), round(centre.y - side / 2)
    window = Window(left, top, left + side, top + side)
    picture = mosaic.lightness(window, feedback)
    if not view.scan.take_unread().is_empty and picture.min() == 255:
        raise RasterError(f"{view.scan.name} did not deliver this ground.")
    moved = shapely.transform(placed, lambda xy: xy - (left, top))
    return np.ascontiguousarray(np.moveaxis(picture, 0, -1)), moved


def _heart(polygon: Any) -> Any:
    centre = polygon.centroid
    valid = shapely.make_valid(polygon)
    return centre if valid.contains(centre) else valid.point_on_surface()
