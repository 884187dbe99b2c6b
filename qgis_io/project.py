"""The open project."""

from pathlib import Path
from typing import Any, cast

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer


def project() -> QgsProject:
    """QGIS's type hints allow for there being none, which never happens."""
    return cast(QgsProject, QgsProject.instance())


def layers_from_top() -> list[QgsMapLayer]:
    """In the order of the Layers panel, then any that it does not list."""
    layers, root = project().mapLayers(), cast(Any, project().layerTreeRoot())
    return [layers[key] for key in dict.fromkeys([*root.findLayerIds(), *layers]) if key in layers]


def stored_path(path: str) -> str:
    """Relative, for a project that moves with its files, and whole, for one saved elsewhere."""
    whole = str(Path(path).absolute())
    return f"{project().writePath(whole)}\n{whole}"


def path_from(stored: str) -> Path:
    paths = [Path(project().readPath(line)) for line in stored.split("\n")]
    return next(filter(Path.exists, paths), paths[0])


def rasters() -> list[QgsRasterLayer]:
    return [layer for layer in project().mapLayers().values() if isinstance(layer, QgsRasterLayer)]
