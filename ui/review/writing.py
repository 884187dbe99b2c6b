"""Single changes to an editable layer. QGIS reports a refusal by returning False."""

from collections.abc import Mapping
from typing import Any, cast

from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer, QgsWkbTypes

from ...core.errors import OutputError


def start_editing(layer: QgsVectorLayer) -> None:
    if not (layer.isEditable() or layer.startEditing()):
        raise OutputError(f"{layer.name()} cannot be edited. Is it read-only?")


def add_feature(layer: QgsVectorLayer, shape: QgsGeometry, values: Mapping[str, Any]) -> None:
    feature = QgsFeature(layer.fields())
    feature.setGeometry(_fitted(layer, shape))
    for index, value in _by_index(layer, values).items():
        feature.setAttribute(index, value)
    check(layer, layer.addFeature(feature))


def delete_feature(layer: QgsVectorLayer, fid: int) -> None:
    check(layer, layer.deleteFeature(fid))


def set_fields(layer: QgsVectorLayer, fid: int, values: Mapping[str, Any]) -> None:
    """Fields that the layer lacks are passed over, and so is its key."""
    for index, value in _by_index(layer, values).items():
        check(layer, layer.changeAttributeValue(fid, index, value))


def set_geometry(layer: QgsVectorLayer, fid: int, shape: QgsGeometry) -> None:
    check(layer, layer.changeGeometry(fid, _fitted(layer, shape)))


def commit(layer: QgsVectorLayer, keep_editing: bool) -> None:
    edits: Any = layer.editBuffer()
    stored: Any = layer.dataProvider()
    has_edits = edits.allAddedOrEditedFeatures() or edits.deletedFeatureIds()
    if keep_editing and not has_edits and layer.fields().names() == stored.fields().names():
        # Its stack holds only the empty commands that keep it in step, and a commit is slow.
        cast(Any, layer.undoStack()).clear()
    elif not layer.commitChanges(not keep_editing):
        cause = " ".join(" ".join(layer.commitErrors()).split())
        raise OutputError(f"Cannot save {layer.name()}; the edits are kept. {cause}")


def _by_index(layer: QgsVectorLayer, values: Mapping[str, Any]) -> dict[int, Any]:
    fields, skipped = layer.fields(), (-1, *layer.primaryKeyAttributes())
    indexed = {fields.indexOf(name): value for name, value in values.items()}
    return {index: value for index, value in indexed.items() if index not in skipped}


def _fitted(layer: QgsVectorLayer, shape: QgsGeometry) -> QgsGeometry:
    fitted = QgsGeometry(shape)
    if QgsWkbTypes.isMultiType(layer.wkbType()):
        check(layer, fitted.convertToMultiType())
    return fitted


def check(layer: QgsVectorLayer, done: bool) -> None:
    if not done:
        raise OutputError(f"{layer.name()} refused the change, so nothing was changed.")
