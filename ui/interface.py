"""What the plugin adds to the QGIS window."""

from typing import Any

from qgis.PyQt.QtWidgets import QAction

from .icons import plugin_icon

MENU = "&YOLSO"


class Interface:
    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self.detect = QAction(plugin_icon(), "Detect Trees and Woodland…", iface.mainWindow())
        self.detect.triggered.connect(_open_detect_dialog)
        iface.addPluginToRasterMenu(MENU, self.detect)

    def remove(self) -> None:
        self._iface.removePluginRasterMenu(MENU, self.detect)
        self.detect.deleteLater()


def _open_detect_dialog() -> None:
    from qgis import processing

    processing.execAlgorithmDialog("yolso:detect")
