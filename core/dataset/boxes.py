"""What Pascal VOC and COCO share: labels as boxes and outlines in a picture's pixels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..arrays import Floats
from ..features import Feature
from ..raster.file import FileScan
from .labels import DatasetError, SheetLabels, shapes, with_shapes
from .layout import Incoming

REGION_SUFFIX = " woodland"
"""They have one list of classes, and a tree and a wood may both be `deciduous`."""
NO_OUTLINE = "the {} has no outline as polygons, which another tool may have dropped"


def add_picture(
    incoming: Incoming,
    path: Path,
    size: tuple[float, float],
    trees: list[Feature],
    woodland: list[Feature],
) -> None:
    """Brings labels to a picture's map coordinates. `size` is the one they state, or zeros."""

    def labels(to_map: Callable[[Floats], Floats], crs: str) -> SheetLabels:
        points, woods = (
            with_shapes(features, shapely.transform(shapes(features), to_map))
            for features in (trees, woodland)
        )
        return SheetLabels(path.stem, points, woods, crs=crs)

    if not path.is_file():
        incoming.add(labels(lambda xy: xy * (1, -1), ""), None, georeferenced=False)
        return
    scan = FileScan(path)
    if all(size) and size != (scan.pixels.width, scan.pixels.height):
        raise DatasetError(
            f"The labels of {path} are for {size[0]:g} × {size[1]:g} px, and it is "
            f"{scan.pixels.width} × {scan.pixels.height} px. Was it resized?"
        )
    incoming.add(labels(scan.to_map, scan.crs), scan)


def centre_of(bounds: list[float], exact: list[float] | None) -> Any:
    """The recorded centre, unless another tool has since moved the box away from it."""
    if not np.isfinite(bounds).all() or not (box := shapely.box(*bounds)).area:
        raise ValueError(f"the box {bounds} has no size")
    return shapely.Point(exact) if exact and box.dwithin(shapely.Point(exact), 1) else box.centroid
