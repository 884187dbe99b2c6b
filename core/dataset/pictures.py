"""Pictures for formats that have no notion of unchecked ground: they show none."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..arrays import Floats
from ..detection.outlines import polygons
from ..features import Feature
from ..raster.file import FileScan
from ..raster.window import Window
from .labels import DatasetError, area_of, shapes, with_shapes
from .layout import Outgoing
from .naming import PIECE_MARK
from .pixels import channels_of, save_picture

MAX_SIDE = 9000
"""Larger ground is divided. Pillow, which most loaders use, objects to 90 million pixels."""


@dataclass(frozen=True)
class Picture:
    """Its labels are in its own pixels."""

    name: str
    width: int
    height: int
    channels: int
    trees: list[Feature]
    woodland: list[Feature]
    places: Floats
    """Of the trees, in map coordinates."""

    def box(self, tree: Feature, side: float) -> tuple[list[float], bool]:
        """A symbol's left, top, right and bottom, and whether the picture's edge cuts it."""
        whole = np.tile(tree.geometry.coords[0], 2) + np.array([-1, -1, 1, 1]) * side / 2
        cut = whole.clip(0, (self.width, self.height) * 2)
        return cut.tolist(), bool((cut != whole).any())


def save_pictures(sheet: Outgoing, pattern: str, grey: bool = False) -> Iterator[Picture]:
    """One for each patch of checked ground, at `pattern` with its name filled in."""
    scan, labels = FileScan(sheet.cutout), sheet.labels
    channels = 1 if grey else channels_of(sheet.cutout)
    ground = area_of(shapely.transform(labels.checked, scan.from_map))
    places = shapely.get_coordinates(shapes(labels.trees))
    # A point on the very edge belongs to the last pixel.
    last = np.array(scan.pixels.bounds[2:]) - 1e-6
    xy = scan.from_map(places).clip(0, last)
    woods = shapely.STRtree(shapely.transform(shapes(labels.woodland), scan.from_map))
    windows = _windows(ground, scan.pixels)
    frames = shapely.STRtree([shapely.box(*window.bounds) for window in windows])
    tree_index, frame_index = frames.query_nearest(shapely.points(xy), all_matches=False)
    for index, window in enumerate(windows):
        name = labels.name + (f"{PIECE_MARK}{index + 1}" if index else "")
        path = sheet.staging / pattern.format(name)
        save_picture(path, scan, window, ground, channels, sheet.feedback)
        mine, corner = np.sort(tree_index[frame_index == index]), np.array(window.bounds[:2])
        trees = with_shapes([labels.trees[n] for n in mine], shapely.points(xy[mine] - corner))
        near = np.sort(woods.query(frame := frames.geometries[index]))
        cut = (area_of(area_of(wood) & frame) for wood in woods.geometries[near])
        moved = (shapely.transform(wood, lambda at, corner=corner: at - corner) for wood in cut)
        woodland = with_shapes([labels.woodland[n] for n in near], moved)
        yield Picture(name, window.width, window.height, channels, trees, woodland, places[mine])


def _windows(ground: Any, pixels: Window) -> list[Window]:
    """They do not overlap, so no label is in two."""
    frames = polygons(ground)
    while True:
        boxes = [shapely.box(*_covering(frame).bounds) for frame in frames]
        frames = polygons(shapely.union_all(boxes))
        if len(frames) == len(boxes):
            break
    parts = (
        part
        for frame in frames
        if (window := _covering(frame) & pixels)
        for part in window.divided(MAX_SIDE, 1)
    )
    shapely.prepare(ground)
    windows = [p for p in parts if ground.intersects(shapely.box(*p.bounds).buffer(-0.01))]
    if not windows:
        raise DatasetError("The checked ground is smaller than a pixel.")
    return sorted(windows, key=lambda window: (window.top, window.left))


def _covering(geometry: Any) -> Window:
    # Rounded, or an edge that is a hair past a pixel's would add a row.
    return Window.covering(np.round(geometry.bounds, 3).tolist())
