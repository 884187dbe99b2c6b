"""YOLSO for QGIS: trees, woodland and other symbols from scanned maps."""

from typing import Any


def classFactory(iface: Any) -> Any:
    # Imported here, so that the command line and the child process run without QGIS.
    from .plugin import YolsoPlugin

    return YolsoPlugin(iface)
