"""Brings geometry from QGIS to Shapely."""

from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingContext,
)

from ..core.errors import YolsoError
from .base import Algorithm, Parameters


def to_shapely(geometry: QgsGeometry) -> Any:
    straight = QgsGeometry(geometry)
    straight.convertToStraightSegment()
    return shapely.force_2d(shapely.from_wkb(bytes(straight.asWkb())))


def from_shapely(geometry: Any) -> QgsGeometry:
    converted = QgsGeometry()
    converted.fromWkb(geometry.wkb)
    return converted


def point_at(xy: tuple[float, float]) -> QgsGeometry:
    return QgsGeometry.fromPointXY(QgsPointXY(*xy))


def area_parameter(
    algorithm: Algorithm,
    parameters: Parameters,
    name: str,
    context: QgsProcessingContext,
    crs: QgsCoordinateReferenceSystem,
) -> Any:
    """All the polygons of a layer as one geometry in `crs`, or None if no layer was given."""
    source = algorithm.parameterAsSource(parameters, name, context)
    if source is None:
        return None
    request = (
        QgsFeatureRequest().setNoAttributes().setDestinationCrs(crs, context.transformContext())
    )
    features = source.getFeatures(
        request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    )
    outlines = [shapely.make_valid(to_shapely(f.geometry())) for f in features if f.hasGeometry()]
    area = shapely.union_all([shapely.Polygon(), *outlines]).buffer(0)
    if area.is_empty:
        raise YolsoError(f"The layer given as {name} has no polygons.")
    return area
