"""Single changes to an editable layer. QGIS reports a refusal by returning False."""

from collections.abc import Mapping
from typing import Any

from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer, QgsWkbTypes

from ...core.errors import OutputError


def add_feature(layer: QgsVectorLayer, shape: QgsGeometry, values: Mapping[str, Any]) -> None:
    feature = QgsFeature(layer.fields())
    feature.setGeometry(_fitted(layer, shape))
    for index, value in _by_index(layer, values).items():
        feature.setAttribute(index, value)
    _check(layer, layer.addFeature(feature))


def delete_feature(layer: QgsVectorLayer, fid: int) -> None:
    _check(layer, layer.deleteFeature(fid))


def set_fields(layer: QgsVectorLayer, fid: int, values: Mapping[str, Any]) -> None:
    """Fields that the layer lacks are passed over, and so is its key."""
    for index, value in _by_index(layer, values).items():
        _check(layer, layer.changeAttributeValue(fid, index, value))


def set_geometry(layer: QgsVectorLayer, fid: int, shape: QgsGeometry) -> None:
    _check(layer, layer.changeGeometry(fid, _fitted(layer, shape)))


def _by_index(layer: QgsVectorLayer, values: Mapping[str, Any]) -> dict[int, Any]:
    fields, skipped = layer.fields(), (-1, *layer.primaryKeyAttributes())
    indexed = {fields.indexOf(name): value for name, value in values.items()}
    return {index: value for index, value in indexed.items() if index not in skipped}


def _fitted(layer: QgsVectorLayer, shape: QgsGeometry) -> QgsGeometry:
    fitted = QgsGeometry(shape)
    if QgsWkbTypes.isMultiType(layer.wkbType()):
        fitted.convertToMultiType()
    return fitted


def _check(layer: QgsVectorLayer, done: bool) -> None:
    if not done:
        raise OutputError(f"{layer.name()} refused the change, so nothing was changed.")
