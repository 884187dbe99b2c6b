"""Chooses the model and the symbol size from the picture, where the user has given none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ScaleError, YolsoError
from ..feedback import SILENT, Feedback
from ..network.model import BUNDLED_MODEL, STAMP_KINDS, Model, load_model
from ..network.numpy_engine import NumpyEngine
from ..raster.lattice import SMALLEST_SYMBOL_PX, Lattice, lattice_at, lattice_for
from ..raster.mosaic import Mosaic
from ..raster.scan import Scan
from .cells import read_cells
from .detect import Options, searchable_ground
from .series import SERIES, SIZES, Reading, isolated_ink, read_series, spread_windows

_READ_AT_PX, _READ_AT_METRES = 20, 0.575
_FIRST_SIZES = 16, 80
"""A plain image is tried from both, since a blurred enlargement can pass for a smaller scale."""
_SIDE, _MOST_WINDOWS, _ENOUGH_STAMP_CELLS = 640, 12, 500
_ROUGH_SHARE = 0.3
"""Stamps vary in size between editions, so lettering and lines keep a say."""
_OTHER_MAPS = (
    "To find the symbols of another kind of map, use Find Symbols, and then Retrain. "
    "To search it for trees all the same, choose a model or give a symbol size."
)


class SeriesError(YolsoError):
    """A map is not of the series that the model reads."""


@dataclass(frozen=True)
class Choice:
    file: str
    """A bundled model's name, or the path that was given."""
    model: Model
    options: Options
    """With the symbol size, if that had to be estimated."""
    symbol_size: float
    """A symbol's height in the scan's pixels."""
    chosen: bool
    estimated: bool
    reading: Reading | None = None
    """What the picture showed, if it had to be looked at."""

    def describe(self) -> str:
        model = f"{self.model.name}{', chosen from the map' if self.chosen else ''}"
        size = f"{self.symbol_size:.3g} px{', estimated from the map' if self.estimated else ''}"
        return f"Model: {model}. Symbol size: {size}."


def choose(
    scan: Scan,
    given: Path | str | None = None,
    options: Options | None = None,
    refuse: bool = True,
    feedback: Feedback = SILENT,
    folder: Path = BUNDLED_MODEL.parent,
) -> Choice:
    """What is given always wins. `folder` holds the models to choose among."""
    options, model = options or Options(), load_model(given) if given else None
    sized = bool(options.symbol_size or options.symbol_metres)
    # Trees say nothing of the size of another model's symbols.
    reads_trees = model is None or bool({*model.point_classes} & {*STAMP_KINDS})
    estimated = not sized and not scan.georeferenced and reads_trees
    file, reading = str(given), None
    if model is None or estimated:
        reading, size = _read(scan, options, folder, feedback, refuse and not given and not sized)
        if model is None:
            file = SERIES[0] if reading.blank else reading.series
            model = _bundled(folder / file)
        if estimated:
            if not reading.blank:
                size = _measured(scan, options, _bundled(folder / reading.series), size, feedback)
            options = replace(options, symbol_size=float(f"{max(size, SMALLEST_SYMBOL_PX):.3g}"))
    lattice = lattice_for(scan, model, options.symbol_size, options.symbol_metres)
    size = float(model.symbol_px / lattice.scan_pixel(scan)[1])
    return Choice(file, model, options, size, not given, estimated, reading)


def check_series(scan: Scan, file: str, options: Options, feedback: Feedback = SILENT) -> None:
    """Refuse a sheet that is clearly not of the series whose model, `file`, was chosen."""
    whole, folder = replace(options, area=None), BUNDLED_MODEL.parent
    reading, _ = _read(scan, whole, folder, feedback, refuse=False)
    if reading.clear and reading.series != file:
        found, chosen = (_bundled(folder / name).name for name in (reading.series, file))
        raise SeriesError(
            f"{scan.name} is an {found} map, but this batch reads {chosen} maps. "
            "Run it in a batch of its own, or choose a model."
        )


def _read(
    scan: Scan, options: Options, folder: Path, feedback: Feedback, refuse: bool
) -> tuple[Reading, float]:
    """The reading, and the symbols' rough height in the scan's pixels."""
    reader = _bundled(folder / "series.npz")

    def reading_at(lattice: Lattice, enough: float = 1) -> Reading:
        ground = searchable_ground(scan, lattice, options.area)
        return read_series(Mosaic([scan], lattice), ground, reader, feedback, enough)

    if scan.georeferenced or options.symbol_size or options.symbol_metres:
        # The two series' symbols are much the same size on the ground.
        either = replace(reader, symbol_px=_READ_AT_PX, metres_per_px=_READ_AT_METRES)
        try:
            lattice = lattice_for(scan, either, options.symbol_size, options.symbol_metres)
        except ScaleError as error:
            raise ScaleError(f"{error} {_OTHER_MAPS}" if refuse else str(error)) from error
        size = float(_READ_AT_PX / lattice.scan_pixel(scan)[1])
        reading = reading_at(lattice).scanned_at(size)
    else:
        settled = [_settled(scan, reading_at, first) for first in _FIRST_SIZES]
        reading, size = max(settled, key=lambda each: _agreement(each[0]))
    if refuse and reading.neither:
        raise SeriesError(
            f"{scan.name} does not look like an Ordnance Survey 1:2500 or six-inch map. "
            + _OTHER_MAPS
        )
    return reading, size


def _settled(
    scan: Scan, reading_at: Callable[[Lattice, float], Reading], size: float
) -> tuple[Reading, float]:
    """Reads again at the scale that the last reading gave, until the two agree."""
    for _ in range(4):
        reading = reading_at(lattice_at(scan, size / _READ_AT_PX), 4).scanned_at(size)
        if reading.blank:
            break
        change = reading.symbol_px / _READ_AT_PX
        size = max(size * change, SMALLEST_SYMBOL_PX)
        if 0.87 < change < 1.15:
            break
    return reading, size


def _agreement(reading: Reading) -> float:
    """The chance that it is right in both the kind of map and the size."""
    near = reading.sizes[abs(np.log(SIZES / _READ_AT_PX)) < 0.35].sum()
    return 0 if reading.blank else float(near * reading.chances.max())


def _measured(scan: Scan, options: Options, model: Model, size: float, feedback: Feedback) -> float:
    """Corrects a rough size by the one that the model sees in the stamps."""
    rough = size
    for _ in range(4 if model.detailed else 0):
        lattice = lattice_at(scan, size / model.symbol_px)
        ground = searchable_ground(scan, lattice, options.area)
        sizes = _stamp_sizes(Mosaic([scan], lattice), ground, model, feedback)
        change = float(np.exp(np.median(sizes))) if len(sizes) >= 10 else 1
        size = max(size * change, SMALLEST_SYMBOL_PX)
        if 0.96 < change < 1.04:
            break
    return float(size * np.clip(rough / size, 0.8, 1.25) ** _ROUGH_SHARE)


def _stamp_sizes(mosaic: Mosaic, ground: Any, model: Model, feedback: Feedback) -> list[float]:
    engine, sizes = NumpyEngine(model), list[float]()
    for window in spread_windows(ground, _SIDE, _MOST_WINDOWS):
        ink = isolated_ink(mosaic, window, model, feedback)
        if details := read_cells(model, engine.run(ink, feedback), ink).details:
            sizes += details.sizes[details.stamps.max(axis=0) > 0.6].tolist()
        if len(sizes) >= _ENOUGH_STAMP_CELLS:
            break
    return sizes


@lru_cache(maxsize=8)
def _bundled(path: Path) -> Model:
    return load_model(path)
