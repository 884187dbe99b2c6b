"""The size of a map's symbols, which is kept with its layer in the project."""

from dataclasses import replace

import shapely
from qgis.core import QgsRasterLayer

from ..algorithms.detection_parameters import open_for
from ..algorithms.map_source import MapSource
from ..core.detection.detect import Options
from ..core.errors import ScaleError
from ..core.feedback import SILENT, Feedback
from ..core.network.model import Model
from ..core.raster.scan import Scan
from .project import project

_PIXELS, _METRES = "yolso/symbol_size", "yolso/symbol_metres"


def size_of(raster: QgsRasterLayer | None) -> Options:
    if raster is None:
        return Options()
    pixels, metres = (float(raster.customProperty(key, 0) or 0) for key in (_PIXELS, _METRES))
    return Options(symbol_size=pixels or None, symbol_metres=metres or None)


def set_size(raster: QgsRasterLayer, pixels: float | None, metres: float | None) -> None:
    raster.setCustomProperty(_PIXELS, float(pixels or 0))
    raster.setCustomProperty(_METRES, float(metres or 0))
    project().setDirty(True)


def open_near(
    source: MapSource,
    model: Model,
    size: Options,
    near: shapely.Geometry,
    feedback: Feedback = SILENT,
) -> Scan:
    """A web map's zoom depends on the place. `near` is in the map's CRS."""
    if near.is_empty:
        raise ScaleError(f"Move the view onto {source.name} first.")
    return open_for(source, model, replace(size, area=near), feedback)
