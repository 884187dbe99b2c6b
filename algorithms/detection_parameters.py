"""The parameters that several algorithms have in common."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
)

from ..core.detection.detect import Options
from ..core.errors import ScaleError
from ..core.feedback import Feedback
from ..core.network.model import Model
from ..core.raster.scan import Scan
from .base import Algorithm, Parameters
from .map_source import MapSource

AREA, CONFIDENCE, SYMBOL_SIZE, SYMBOL_METRES = "AREA", "CONFIDENCE", "SYMBOL_SIZE", "SYMBOL_METRES"


def add_detection_parameters(algorithm: Algorithm) -> None:
    polygons = [Qgis.ProcessingSourceType.VectorPolygon]
    algorithm.add(
        QgsProcessingParameterFeatureSource(AREA, "Area", polygons, optional=True),
        "Search only inside these polygons, such as a parish, or a sheet without its margins.",
    )
    algorithm.add(
        confidence_parameter(),
        "From 0 to 1. Leave empty for the model's own threshold.",
    )
    algorithm.add(
        pixels_parameter(),
        "For a scan without georeferencing, or of another series. Leave empty to take the scale "
        "from the georeferencing.",
    )
    algorithm.add(
        metres_parameter(),
        "Instead of the height in pixels, for web maps and for sheets of mixed resolution.",
        advanced=True,
    )


def detection_options(
    algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext, area: Any
) -> Options:
    confidence, size, metres = (
        algorithm.optional_number(parameters, name, context)
        for name in (CONFIDENCE, SYMBOL_SIZE, SYMBOL_METRES)
    )
    return Options(confidence, size, metres, area)


def open_for(source: MapSource, model: Model, options: Options, feedback: Feedback) -> Scan:
    """A web map at the zoom that suits the model, or a file as it is."""
    if options.symbol_size:
        return source.open(options.area, None, feedback)
    metres = (
        options.symbol_metres / model.symbol_px if options.symbol_metres else model.metres_per_px
    )
    if source.is_web and not metres:
        raise ScaleError("The model has no ground scale. Give the symbol's height in metres.")
    return source.open(options.area, metres, feedback)


def confidence_parameter() -> QgsProcessingParameterNumber:
    return number_parameter(CONFIDENCE, "Least confidence for a tree", maxValue=1)


def pixels_parameter() -> QgsProcessingParameterNumber:
    return number_parameter(SYMBOL_SIZE, "Symbol height in pixels")


def metres_parameter() -> QgsProcessingParameterNumber:
    return number_parameter(SYMBOL_METRES, "Symbol height in metres on the ground")


def number_parameter(
    name: str, title: str, default: float | None = None, **limits: Any
) -> QgsProcessingParameterNumber:
    """Optional, and never negative."""
    real = Qgis.ProcessingNumberParameterType.Double
    return QgsProcessingParameterNumber(name, title, real, default, True, 0, **limits)
