"""The shell that QGIS loads."""

from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMessageLog

from .requirements import unmet_requirements


def _registry() -> Any:
    return QgsApplication.processingRegistry()


class YolsoPlugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Any = None
        self.interface: Any = None

    def initProcessing(self) -> None:
        """All that `qgis_process` calls."""
        if self.provider:
            return
        if problem := unmet_requirements():
            QgsMessageLog.logMessage(problem, "YOLSO", Qgis.MessageLevel.Critical)
            if self.iface:
                self.iface.messageBar().pushMessage("YOLSO", problem, Qgis.MessageLevel.Critical, 0)
            return
        from .algorithms.provider import YolsoProvider

        self.provider = YolsoProvider()
        _registry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        if self.provider:
            from .ui.interface import Interface

            self.interface = Interface(self.iface)

    def unload(self) -> None:
        if self.interface:
            self.interface.remove()
        if self.provider:
            _registry().removeProvider(self.provider)
        self.provider = self.interface = None
