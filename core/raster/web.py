"""A map that is fetched in pictures from a server, and the ground that did not arrive."""

import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely

from ..arrays import Bytes, Floats, Mask
from .scan import Scan
from .tones import over_white
from .window import Window

TILE = 256
RETRY_PAUSES = 0.05, 0.25
_CELL = 16
_CACHED_TILES = 400

Fetch = Callable[[tuple[float, float, float, float], int, int], Bytes]
"""From map bounds, a width and a height, to RGBA as (row, column, channel)."""


class WebScan(Scan):
    """A tile that fails comes back transparent and without an error, so that is what is watched."""

    any_thread = False
    most_square_km = 100
    focus: Floats | None = None
    """The place on the map at which its scale is judged."""

    def __init__(
        self, name: str, crs: str, bounds: Sequence[float], resolution: float, fetch: Fetch
    ) -> None:
        left, bottom, right, top = bounds
        self.name, self.crs, self._fetch = name, crs, fetch
        self.geotransform = (left, resolution, 0, top, 0, -resolution)
        self.pixels = Window(
            0, 0, round((right - left) / resolution), round((top - bottom) / resolution)
        )
        self._tiles: OrderedDict[Window, Bytes] = OrderedDict()
        self._unread: dict[Window, Any] = {}

    def read(self, window: Window, channels: int = 1) -> Bytes:
        wanted = list(window.blocks(TILE))
        self._load([tile for tile in wanted if tile not in self._tiles])
        colours = np.empty((3, window.height, window.width), np.uint8)
        for tile in wanted:
            self._tiles.move_to_end(tile)
            part = tile & window
            colours[(..., *part.within(window))] = self._tiles[tile][(..., *part.within(tile))]
        while len(self._tiles) > _CACHED_TILES:
            self._tiles.popitem(last=False)
        return colours if channels == 3 else colours.max(axis=0, keepdims=True)

    def centre(self) -> Floats:
        return super().centre() if self.focus is None else self.from_map(self.focus[None])[0]

    def take_unread(self) -> Any:
        unread, self._unread = self._unread, {}
        for tile in unread:
            self._tiles.pop(tile, None)
        return shapely.transform(
            shapely.union_all([shapely.Polygon(), *unread.values()]), self.to_map
        )

    def _load(self, tiles: list[Window]) -> None:
        any_came = False
        for pause in (0, *RETRY_PAUSES):
            if not tiles:
                return
            # Where nothing came at all the map has most likely ended, and waiting would not help.
            time.sleep(pause if any_came else 0)
            edges = np.array([tile.bounds for tile in tiles])
            span = Window(*edges[:, :2].min(axis=0).tolist(), *edges[:, 2:].max(axis=0).tolist())
            (left, top), (right, bottom) = self.to_map(np.reshape(span.bounds, (2, 2))).tolist()
            picture = np.moveaxis(
                self._fetch((left, bottom, right, top), span.width, span.height), -1, 0
            )
            any_came |= bool(picture[3].any())
            tiles = [
                tile for tile in tiles if not self._keep(tile, picture[(..., *tile.within(span))])
            ]

    def _keep(self, tile: Window, rgba: Bytes) -> bool:
        """Store a tile, and say whether all of it arrived."""
        self._tiles[tile] = over_white(np.ascontiguousarray(rgba[:3]), rgba[3])
        row, column = np.nonzero(_missing_cells(rgba))
        self._unread.pop(tile, None)
        if len(row):
            x, y = tile.left + column * _CELL, tile.top + row * _CELL
            whole = len(row) == (TILE // _CELL) ** 2
            cells = shapely.box(*tile.bounds) if whole else shapely.box(x, y, x + _CELL, y + _CELL)
            self._unread[tile] = shapely.union_all(cells)
        return not len(row)


def _missing_cells(rgba: Bytes) -> Mask:
    """The server's tiles may not line up with ours, so a tile can also be missing in part."""
    # QGIS can spill a neighbour's edge pixels into a tile that failed.
    opacity = np.pad(rgba[3, 1:-1, 1:-1], 1, "edge")
    opaque = opacity == 255
    # What is opaque on a map with see-through paper is only its ink.
    if opaque.all() or (
        opacity.any() and 2 * (rgba[:3].max(axis=0)[opaque] > 128).sum() <= opaque.sum()
    ):
        return np.zeros((0, 0), bool)
    return opacity.reshape(TILE // _CELL, _CELL, TILE // _CELL, _CELL).max(axis=(1, 3)) == 0


def best_resolution(offered: Sequence[float], needed: float) -> float:
    """The coarsest zoom that is fine enough. A server without zooms is asked for twice the need."""
    fine_enough = [resolution for resolution in offered if resolution <= needed]
    return max(fine_enough) if fine_enough else min(offered, default=needed / 2)
