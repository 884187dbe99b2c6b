"""YOLSO for QGIS: trees, woodland and other symbols from scanned maps."""

import sys
from typing import Any

# QGIS unloads only the modules that it saw imported. An upgrade must not run on the others.
for _stale in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_stale]


def classFactory(iface: Any) -> Any:
    # Imported here, so that the command line and the child process run without QGIS.
    from .plugin import YolsoPlugin

    return YolsoPlugin(iface)
