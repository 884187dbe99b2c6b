"""The sheets of a batch, which is reviewed one sheet at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer

from ...core.batch.sources import is_openable
from ...core.batch.store import outline_of, stored_sheets
from ...core.results.description import BATCH
from ...qgis_io.legend import show_under
from ...qgis_io.maps import is_file_of, open_raster
from ...qgis_io.project import project, rasters
from ...qgis_io.results import Result

_IN_HAND, _BORROWED = "yolso/sheet", "yolso/borrowed"


class BatchSheets:
    def __init__(self, result: Result, path: Path) -> None:
        self._result = result
        self._sources = {s.source.name: s.source for s in stored_sheets(path) if s.footprint}
        self.names = sorted(self._sources)

    @classmethod
    def of(cls, result: Result) -> "BatchSheets | None":
        is_batch = result.path and result.description.maker == BATCH
        sheets = cls(result, result.path) if result.path and is_batch else None
        return sheets if sheets and sheets.names else None

    @property
    def in_hand(self) -> str:
        """Kept with the layer, so that a reopened project goes on where it was."""
        name = self._result.anchor.customProperty(_IN_HAND, "")
        return str(name if name in self._sources else self.names[0])

    @in_hand.setter
    def in_hand(self, name: str) -> None:
        self._result.anchor.setCustomProperty(_IN_HAND, name)

    def footprint(self) -> Any:
        return outline_of(Path(self._result.path or ""), self.in_hand)

    def raster(self, warn: Callable[[str], None]) -> QgsRasterLayer | None:
        """The sheet's own file, which is added to the project in place of the last one's."""
        source, loaded = self._sources[self.in_hand], rasters()
        if not is_openable(source.path):
            return None
        if own := next((raster for raster in loaded if is_file_of(raster, source.path)), None):
            return own
        borrowed = [raster.id() for raster in loaded if raster.customProperty(_BORROWED)]
        if not (layer := open_raster(source.path, Path(source.name).stem)):
            project().removeMapLayers(borrowed)
            warn(f"Cannot open {source.path}. Choose this sheet's map at the top of the dock.")
            return None
        if source.crs:
            layer.setCrs(QgsCoordinateReferenceSystem(source.crs))
        elif not layer.crs().isValid():
            layer.setCrs(self._result.anchor.crs())
        layer.setCustomProperty(_BORROWED, True)
        show_under(self._result, layer)
        project().removeMapLayers(borrowed)
        return layer
