"""Writes a summary's or a comparison's layers, and puts them on top of the map."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsVectorLayer

from ..core.features import Table
from ..core.results.description import Description
from ..core.results.writing import geopackage, write_outputs
from .project import project
from .storage import opened

_IS_STUDY, _MADE_WAY = "yolso/study", "yolso/made_way"
Look = tuple[str, str, Callable[[QgsVectorLayer], None]]
"""A table's name, its layer's title, and what styles it."""


def write_layers(path: Path, tables: Sequence[Table], crs: str, maker: str) -> None:
    write_outputs([geopackage(path, tables)], crs, Description(maker, reviewable=False))


def show_layers(path: Path, looks: Sequence[Look], instead_of: Collection[str]) -> None:
    """The layers with the ids `instead_of` are switched off, until `hide_layers`.

    If they have all gone, as with their project, nothing is shown.
    """
    if instead_of and not project().mapLayers().keys() & instead_of:
        return
    hide_layers()
    root: Any = project().layerTreeRoot()
    for node in root.findLayers():
        if node.layerId() in instead_of and node.itemVisibilityChecked():
            node.setItemVisibilityChecked(False)
            node.setCustomProperty(_MADE_WAY, True)
    for table, title, style in reversed(looks):
        layer = opened(f"{path}|layername={table}")
        layer.setName(title)
        layer.setCustomProperty(_IS_STUDY, True)
        style(layer)
        root.insertLayer(0, project().addMapLayer(layer, False))


def hide_layers() -> None:
    """They would cover the next study, or the ground that is being reviewed."""
    root: Any = project().layerTreeRoot()
    for node in root.findLayers():
        if node.layer() and node.layer().customProperty(_IS_STUDY):
            node.setItemVisibilityChecked(False)
            node.setExpanded(False)
        elif node.customProperty(_MADE_WAY):
            node.setItemVisibilityChecked(True)
            node.removeCustomProperty(_MADE_WAY)
