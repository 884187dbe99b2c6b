"""What a correction asks of the map: a tree's setting, a parcel, and the stamps in a wood."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..detection.detect import Options, detect
from ..detection.nearby import Lines, ParcelView, lines_round, parcel_at
from ..features import Feature
from ..feedback import Feedback
from ..network.model import Model, load_model
from ..network.numpy_engine import NumpyEngine
from ..raster.crs import transform_geometry
from ..raster.lattice import lattice_for
from ..raster.scan import Scan

_AHEAD = 6
"""In symbols: how far round the place that the user aims at is read beforehand."""


@dataclass
class Lookup:
    scan_near: Callable[[Any, Feedback], Scan]
    model: Model
    size: Options
    crs: str
    """Of all the shapes that it takes and gives."""
    _lines: Lines | None = None
    _parcels: ParcelView | None = None
    _turn: Any = field(default_factory=threading.Lock)
    """A web map serves one thread at a time."""

    def look_ahead(self, place: Any, feedback: Feedback) -> None:
        """So that `settings` near there need no reading."""
        self.settings([place], feedback, _AHEAD)

    def settings(
        self, places: Sequence[Any], feedback: Feedback, symbols: float = 0
    ) -> list[str | None]:
        """None off the map, where a web map did not deliver, and if the model marks no lines."""
        if not self.model.detailed:
            return [None] * len(places)
        with self._turn:
            scan = self.scan_near(places[0], feedback)
            return [self._setting(scan, place, symbols, feedback) for place in places]

    def trace_ahead(self, place: Any, feedback: Feedback) -> None:
        """So that a `parcel` near there needs no reading. Only for a file."""
        with self._turn:
            scan, xy = self._on_scan(place, feedback)
        # A file serves any number of threads, so a click need not wait for this.
        if not (self._parcels and self._parcels.is_centred_on(xy)):
            self._parcels = ParcelView(scan, self.model, xy, self.size, feedback=feedback)

    def parcel(self, place: Any, feedback: Feedback) -> Any:
        with self._turn:
            scan, xy = self._on_scan(place, feedback)
            known = self._parcels and self._parcels.parcel_at(xy)
            outline = known or parcel_at(scan, self.model, xy, self.size)
            return transform_geometry(outline, scan.crs, self.crs)

    def stamps(self, ground: Any, feedback: Feedback) -> list[Feature]:
        """Every stamp there, ornament or not. A model that knows no ornament lends its scale."""
        with self._turn:
            return self._stamps(self.scan_near(ground, feedback), ground, feedback)

    def _on_scan(self, place: Any, feedback: Feedback) -> tuple[Scan, tuple[float, float]]:
        scan = self.scan_near(place, feedback)
        return scan, transform_geometry(place, self.crs, scan.crs).coords[0]

    def _stamps(self, scan: Scan, ground: Any, feedback: Feedback) -> list[Feature]:
        model, options = self.model, self.size
        area = transform_geometry(ground, self.crs, scan.crs)
        if not (area & scan.footprint()).area:
            return []
        if not model.detailed:
            lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
            options = Options(symbol_size=float(model.symbol_px / lattice.scan_pixel(scan)[1]))
            model = load_model()
        found = detect(scan, NumpyEngine(model), replace(options, area=area), feedback)
        return [
            Feature(transform_geometry(stamp.geometry, scan.crs, self.crs), stamp.fields)
            for stamp in (*found.ornament, *found.trees)
        ]

    def _setting(self, scan: Scan, place: Any, symbols: float, feedback: Feedback) -> str | None:
        feedback.check()
        place = transform_geometry(place, self.crs, scan.crs)
        if not scan.footprint().contains(place):
            return None
        if self._lines and (known := self._lines.setting_at(place.coords[0])):
            return known
        lines = lines_round(scan, self.model, place.coords[0], self.size, symbols)
        self._lines = lines if scan.take_unread().is_empty else None
        return lines.setting_at(place.coords[0]) if self._lines else None
