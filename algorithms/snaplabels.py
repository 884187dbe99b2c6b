"""yolso:snaplabels"""

from dataclasses import replace
from itertools import count
from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsVariantUtils,
)
from qgis.PyQt.QtCore import QMetaType, Qt

from ..core.detection.detect import Options
from ..core.errors import LimitError, YolsoError
from ..core.features import Feature, Table
from ..core.feedback import Feedback
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.crs import transform_geometry
from ..core.review.labels import MOST_LABELS, snap_labels
from ..core.review.snap import POOR_MATCH
from ..core.review.view import view_of
from ..qgis_io.detecting import choice_near
from ..qgis_io.geometry import crs_text, to_shapely
from ..qgis_io.map_source import MapSource
from .base import Algorithm, Parameters
from .detection_parameters import SYMBOL_METRES, SYMBOL_SIZE, metres_parameter, pixels_parameter
from .model_parameter import add_model_parameter, model_path
from .outputs import Outputs

INPUT, POINTS, TEMPLATES, LEAST_MATCH, OUTPUT = (
    "INPUT",
    "POINTS",
    "TEMPLATES",
    "LEAST_MATCH",
    "OUTPUT",
)
_ADDED_FIELDS: dict[str, type] = {"match": float, "poor_match": int}
_TYPES = {
    QMetaType.Type.Int: int,
    QMetaType.Type.LongLong: int,
    QMetaType.Type.Bool: int,
    QMetaType.Type.Double: float,
}


class SnapLabels(Algorithm):
    """Moves each roughly placed point to the centre of the symbol beside it, up to half a symbol
    away. The templates are the map's own symbols: those that the model is sure of, or, for
    symbols that it does not know, a few points that you have placed well.

    The result keeps every point and its fields, and adds two: match, from 0 to 1, and poor_match.
    A point whose poor_match is 1 has not been moved, and is worth a look. A field of yours whose
    name is needed is numbered, as in match_2.
    """

    NAME, TITLE = "snaplabels", "Snap points to symbols"

    def initAlgorithm(self, configuration: Any = None) -> None:
        points, number = (
            Qgis.ProcessingSourceType.VectorPoint,
            Qgis.ProcessingNumberParameterType.Double,
        )
        self.add(QgsProcessingParameterRasterLayer(INPUT, "Map"), "A scanned sheet or a web map.")
        self.add(QgsProcessingParameterFeatureSource(POINTS, "Points to snap", [points]))
        self.add(
            QgsProcessingParameterFeatureSource(
                TEMPLATES, "Well-placed points", [points], optional=True
            ),
            "Leave empty to use the symbols that the model is sure of.",
        )
        add_model_parameter(self)
        self.add(pixels_parameter(), "Leave empty to take it from the map.")
        self.add(
            metres_parameter(), "Instead of the height in pixels, for web maps.", advanced=True
        )
        self.add(
            QgsProcessingParameterNumber(
                LEAST_MATCH, "Least good match", number, POOR_MATCH, False, 0, 1
            ),
            "A correlation, from 0 to 1.",
            advanced=True,
        )
        self.add(QgsProcessingParameterFeatureSink(OUTPUT, "Snapped points", points))
        self.addOutput(QgsProcessingOutputNumber("POOR", "Poor matches"))

    def before_job(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        self._source = MapSource(self.parameterAsRasterLayer(parameters, INPUT, context))
        given: Any = parameters.get(POINTS)
        if isinstance(given, QgsProcessingFeatureSourceDefinition):
            given = given.source
        layer = self.parameterAsVectorLayer({POINTS: given}, POINTS, context)
        self._points_source = "" if layer is None else layer.source()

    def job(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> Parameters:
        outputs = Outputs(self, parameters, context, [OUTPUT])
        if (layer := self.parameterAsSource(parameters, POINTS, context)) is None:
            raise YolsoError(self.invalidSourceError(parameters, POINTS))
        crs = layer.sourceCrs() if layer.sourceCrs().isValid() else self._source.crs
        fields, rows = _read(layer, crs)
        if not (placed := [row for row in rows if row.geometry]):
            raise YolsoError(f"{layer.sourceName()} has no points.")
        table = Table("snapped", "Point", fields | _ADDED_FIELDS, [])
        if outputs.rows_replaced(OUTPUT, table, self._points_source) > len(placed):
            raise YolsoError(
                f"Only some of the points of {layer.sourceName()} would be snapped, and the "
                "output would replace them all. Choose another output."
            )
        size, metres = (
            self.optional_number(parameters, name, context) for name in (SYMBOL_SIZE, SYMBOL_METRES)
        )
        near = transform_geometry(placed[0].geometry, crs_text(crs), crs_text(self._source.crs))
        file = model_path(self, parameters, context)
        scan, choice = choice_near(self._source, file, Options(None, size, metres), near, feedback)
        feedback.info(choice.describe())
        model, options = choice.model, choice.options
        templates: Any = NumpyEngine(model)
        if (given := self.parameterAsSource(parameters, TEMPLATES, context)) is not None:
            templates = [
                Feature(t.geometry, {"class": ""}) for t in _read(given, crs)[1] if t.geometry
            ]
        matches = snap_labels(
            view_of(scan, model, options, crs_text(crs)),
            [row.geometry.coords[0] for row in placed],
            templates,
            options,
            self.parameterAsDouble(parameters, LEAST_MATCH, context),
            feedback,
        )
        snapped = [
            Feature(
                shapely.Point(m.xy),
                row.fields | {"match": round(max(m.score, 0), 3), "poor_match": int(not m.good)},
            )
            for row, m in zip(placed, matches, strict=True)
        ]
        poor = sum(not match.good for match in matches)
        feedback.info(f"Snapped {len(matches) - poor:,} points, and flagged {poor:,} poor matches.")
        if missing := len(rows) - len(placed):
            feedback.warn(f"Left out {missing:,} features that have no position.")
        return outputs.write({OUTPUT: replace(table, features=snapped)}, crs) | {"POOR": poor}


def _read(layer: Any, crs: QgsCoordinateReferenceSystem) -> tuple[dict[str, type], list[Feature]]:
    """A point for each part of a multipoint."""
    if layer.featureCount() > MOST_LABELS:
        raise LimitError(f"{layer.sourceName()} has more than the limit of {MOST_LABELS:,} points.")
    names = _kept_names(layer.fields())
    fields: dict[str, type] = {
        new: _TYPES.get(layer.fields().field(old).type(), str) for old, new in names.items()
    }
    rows, source, target = [], crs_text(layer.sourceCrs()), crs_text(crs)
    for feature in layer.getFeatures():
        values = {new: _plain(feature[old], fields[new]) for old, new in names.items()}
        if feature.geometry().isEmpty():
            rows.append(Feature(None, values))
            continue
        shape = transform_geometry(to_shapely(feature.geometry()), source, target)
        if shapely.get_dimensions(shape):
            raise YolsoError(f"{layer.sourceName()} must be a layer of points.")
        rows += [Feature(part, values) for part in shapely.get_parts(shape)]
    return fields, rows


def _kept_names(fields: Any) -> dict[str, str]:
    """Each field's name in the output. Row numbers and an earlier snap's fields are left out."""
    taken = {name.lower() for name in fields.names()}
    replaced = _ADDED_FIELDS if taken >= _ADDED_FIELDS.keys() else {}
    names = {}
    for field in fields:
        name, lower = field.name(), field.name().lower()
        if lower in replaced or (lower == "fid" and field.isNumeric()):
            continue
        numbered = (f"{name}_{n}" for n in count(2) if f"{lower}_{n}" not in taken)
        names[name] = next(numbered) if lower in ("fid", "geom", *_ADDED_FIELDS) else name
    return names


def _plain(value: Any, kind: type) -> Any:
    if QgsVariantUtils.isNull(value):
        return None
    return value.toString(Qt.DateFormat.ISODate) if hasattr(value, "toString") else kind(value)
