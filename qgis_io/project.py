"""The open project."""

from typing import Any, cast

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer


def project() -> QgsProject:
    """QGIS's type hints allow for there being none, which never happens."""
    return cast(QgsProject, QgsProject.instance())


def layers_from_top() -> list[QgsMapLayer]:
    """In the order of the Layers panel, then any that it does not list."""
    layers, root = project().mapLayers(), cast(Any, project().layerTreeRoot())
    return [layers[key] for key in dict.fromkeys([*root.findLayerIds(), *layers]) if key in layers]


def rasters() -> list[QgsRasterLayer]:
    return [layer for layer in project().mapLayers().values() if isinstance(layer, QgsRasterLayer)]
