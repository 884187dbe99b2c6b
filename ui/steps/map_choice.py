"""The map that every page of the dock works on."""

from typing import Any

from qgis.core import Qgis, QgsMapLayer, QgsRasterLayer
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QWidget

from ...core.detection.detect import Options
from ..scale import set_size, size_of
from ..widgets import narrow, row


class MapChoice(QWidget):
    changed = pyqtSignal()

    def __init__(self, iface: Any) -> None:
        super().__init__()
        self.combo = narrow(QgsMapLayerComboBox(), "Map")
        self.combo.setFilters(Qgis.LayerFilter.RasterLayer)
        self.choose(iface.activeLayer())
        self.combo.layerChanged.connect(self._tell)
        layout = row(QLabel("Map"), self.combo, stretch=(1,))
        layout.setContentsMargins(6, 4, 6, 4)
        self.setLayout(layout)

    def raster(self) -> QgsRasterLayer | None:
        layer: QgsRasterLayer | None = self.combo.currentLayer()
        return layer

    def choose(self, layer: QgsMapLayer | None) -> None:
        if isinstance(layer, QgsRasterLayer) and layer != self.raster():
            self.combo.setLayer(layer)

    def symbol_size(self) -> Options:
        return size_of(self.raster())

    def set_symbol_size(self, pixels: float | None, metres: float | None) -> None:
        if raster := self.raster():
            set_size(raster, pixels, metres)
            self.changed.emit()

    def shut_down(self) -> None:
        self.combo.layerChanged.disconnect(self._tell)

    def _tell(self, _: Any) -> None:
        self.changed.emit()
