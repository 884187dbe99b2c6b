"""What the dock asks about one spot: the parcel round it, and the setting of a tree there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ..arrays import Bytes, Floats
from ..errors import YolsoError
from ..feedback import SILENT, Feedback
from ..network.model import Model, load_model
from ..network.numpy_engine import NumpyEngine
from ..raster.lattice import Lattice, lattice_for
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from ..raster.window import Window
from ..results.schema import BOUNDARY, OPEN
from .cells import Details, read_cells
from .detect import Options
from .grains import covered, grain, spread
from .partition import REACH, parcel_labels, without_scraps
from .pieces import find_pieces
from .setting import on_boundary, surroundings

_FIRST_VIEW, _LEAST_STEP, _WIDEST_VIEW = 384, 288, 3600
"""In pixels: the first view's reach from the spot, its growth, and the longest side of the last."""
_WIDE_VIEW = 1600
"""The reach of a view that is read beforehand."""
_BESIDE = 6
"""In grains."""
Place = tuple[float, float]


class ParcelView:
    """The parcels in a window that can grow. No ground is run through the network twice."""

    def __init__(
        self,
        scan: Scan,
        model: Model,
        xy: Place,
        options: Options | None,
        reach: int = _WIDE_VIEW,
        feedback: Feedback = SILENT,
    ) -> None:
        self._model, lattice, (x, y) = _placed(scan, model, xy, options)
        self._mosaic = Mosaic([scan], lattice, self._model.channels)
        self.window = Window(x, y, x, y).grown(reach).aligned(self._model.period)
        details, self._ink = _details(self._mosaic, self._model, self.window, feedback)
        self._lines = details.lines
        self._divide()

    def is_centred_on(self, xy: Place) -> bool:
        """Near enough to hold most parcels there."""
        inner = self.window.grown(-self.window.width // 4)
        return bool(shapely.contains_xy(shapely.box(*inner.bounds), *self._pixel(xy)))

    def open_sides(self, xy: Place) -> list[int]:
        """Those through which the parcel runs on, as indices into the window's bounds."""
        if not (label := self._label(xy)):
            return []
        every, spare = self._parcels, REACH // 2
        rims = every[:, :spare], every[:spare], every[:, -spare:], every[-spare:]
        return [side for side, rim in enumerate(rims) if (rim == label).any()]

    def extend(self, sides: Sequence[int]) -> None:
        for side in sides:
            old, period = self.window, self._model.period
            step = max((old.width, old.height)[side % 2] // 3, _LEAST_STEP) // period * period
            bounds, forward = list(old.bounds), 1 if side > 1 else -1
            bounds[side] += step * forward
            self.window = Window(*bounds)
            bounds[side - 2] = old.bounds[side]
            details, ink = _details(self._mosaic, self._model, Window(*bounds))
            self._lines = np.concatenate([self._lines, details.lines][::forward], 1 - side % 2)
            self._ink = np.concatenate([self._ink, ink][::forward], 2 - side % 2)
        self._divide()

    def parcel_at(self, xy: Place) -> Any:
        """A polygon in the scan's CRS, or None unless the window holds all of it."""
        if not (label := self._label(xy)) or self.open_sides(xy):
            return None
        size, (box,) = grain(self._model), ndimage.find_objects(self._parcels == label, 1)
        rows, columns = (slice(axis.start - _BESIDE, axis.stop + _BESIDE) for axis in box)
        parcels = self._parcels[rows, columns]
        # Its neighbours are told apart only beside it, which is all that its outline needs.
        near = np.where(spread(parcels == label, 3), parcels, parcels.max() + 1)
        corner = self.window.left + columns.start * size, self.window.top + rows.start * size
        pieces, spot = find_pieces(near, parcels > 0, corner, size), shapely.Point(self._pixel(xy))
        piece = min((piece.outline for piece in pieces), key=spot.distance) & self._mapped
        return shapely.transform(
            min(shapely.get_parts(piece), key=spot.distance), self._mosaic.lattice.to_map
        )

    def _divide(self) -> None:
        self._mapped = self._mosaic.mapped(self.window)
        mapped = covered(self._mapped, self.window, grain(self._model))
        self._parcels = without_scraps(parcel_labels(self._lines, self._ink, mapped))

    def _pixel(self, xy: Place) -> Floats:
        return self._mosaic.lattice.from_map(np.array([xy], float))[0]

    def _label(self, xy: Place) -> int:
        x, y = ((self._pixel(xy) - self.window.bounds[:2]) // grain(self._model)).astype(int)
        height, width = self._parcels.shape
        return int(self._parcels[y, x]) if 0 <= x < width and 0 <= y < height else 0


def parcel_at(scan: Scan, model: Model, xy: Place, options: Options | None = None) -> Any:
    """A polygon in the scan's CRS. Gaps are bridged, and the sheet's edge is a boundary."""
    view = ParcelView(scan, model, xy, options, _FIRST_VIEW)
    while max(view.window.width, view.window.height) <= _WIDEST_VIEW:
        if parcel := view.parcel_at(xy):
            return parcel
        if not (sides := view.open_sides(xy)):
            break
        view.extend(sides)
    if not shapely.intersects_xy(scan.footprint(), *xy):
        raise YolsoError(f"That spot is not on {scan.name}.")
    raise YolsoError("No drawn boundary encloses this spot. Draw the outline instead.")


@dataclass(frozen=True)
class Lines:
    """The boundaries that a model marks in one window."""

    model: Model
    lattice: Lattice
    view: Window
    details: Details

    def setting_at(self, xy: Place) -> str | None:
        """None if the window does not reach so far."""
        place, view = self.lattice.from_map(np.array([xy], float)), self.view
        if (needed := surroundings(self.model, place[0])) & view != needed:
            return None
        is_on = on_boundary(self.model, self.details, place - (view.left, view.top))[0]
        return BOUNDARY if is_on else OPEN


def lines_round(scan: Scan, model: Model, xy: Place, options: Options, symbols: float = 0) -> Lines:
    """Enough for the setting of any tree within so many symbols. The model must be `detailed`."""
    model, lattice, _ = _placed(scan, model, xy, options)
    view = surroundings(model, lattice.from_map(np.array([xy], float))[0])
    view = view.grown(round(symbols * model.symbol_px)).aligned(model.period)
    details, _ = _details(Mosaic([scan], lattice, model.channels), model, view)
    return Lines(model, lattice, view, details)


def _placed(
    scan: Scan, model: Model, xy: Place, options: Options | None
) -> tuple[Model, Lattice, list[int]]:
    """A model that marks no boundaries lends its scale to the bundled one."""
    options = options or Options()
    lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
    if not model.detailed:
        size, model = model.symbol_px / lattice.scan_pixel(scan)[1], load_model()
        lattice = lattice_for(scan, model, size)
    return model, lattice, np.floor(lattice.from_map(np.array([xy], float))[0]).astype(int).tolist()


def _details(
    mosaic: Mosaic, model: Model, view: Window, feedback: Feedback = SILENT
) -> tuple[Details, Bytes]:
    ink = mosaic.ink(view.grown(model.border), model.symbol_px, feedback)
    cells = read_cells(model, NumpyEngine(model).run(ink, feedback), ink)
    if cells.details is None:
        raise YolsoError(f"The model {model.name} does not mark boundaries.")
    return cells.details, cells.ink
