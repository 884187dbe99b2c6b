"""A map in any file that GDAL reads."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ..arrays import Bytes, Floats
from ..errors import RasterError
from ..gdal_calls import gdal_errors
from .bands import Bands
from .crs import identified, spatial_reference
from .scan import Scan
from .tones import Tones
from .window import Window

_AS_QGIS_DRAWS_IT = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)
_FINEST_METRES = 1e-3


class FileScan(Scan):
    """Opening reads no pixels. `crs` overrides the file's; `fallback_crs` stands in for none."""

    def __init__(
        self,
        path: Path | str,
        crs: str = "",
        fallback_crs: str = "",
        siblings: Sequence[str] | None = None,
    ) -> None:
        self.path, self.name = str(path), Path(path).stem
        self._lock = threading.Lock()
        self._tones: Tones | None = None
        self._control: Any = None
        with self._blamed(), gdal_errors(RasterError, f"Cannot read {path} as a raster"):
            dataset = _open(self.path, siblings)
            self.pixels = Window(0, 0, dataset.RasterXSize, dataset.RasterYSize)
            self._bands = Bands(dataset, self.path)
            geotransform, own_crs = dataset.GetGeoTransform(True), dataset.GetProjection()
            if geotransform in (None, (0, 1, 0, 0, 0, 1)):
                geotransform = None
                if dataset.GetGCPCount():
                    self._control = gdal.Transformer(dataset, None, ["METHOD=GCP_POLYNOMIAL"])
                    own_crs = dataset.GetGCPProjection()
        self.georeferenced = bool(geotransform or self._control)
        self.geotransform = geotransform or _AS_QGIS_DRAWS_IT
        determinant = np.linalg.det(np.reshape(self.geotransform, (2, 3))[:, 1:])
        if not np.isfinite(self.geotransform).all() or determinant == 0:
            raise RasterError(f"The georeferencing of {path} gives its pixels no size.")
        self.crs = identified(
            crs or own_crs or self._crs_beside() or self._degrees_if_evident() or fallback_crs
        )

    def read(self, window: Window, channels: int = 1) -> Bytes:
        with self._blamed():
            with self._lock, gdal_errors(RasterError, f"Cannot read {self.path}"):
                self._tones = self._tones or Tones(self._bands, self.pixels)
            return self._tones.lightness(self._bands.read(window), channels)

    def release(self) -> None:
        """Free the decoded pixels. The scan can still be read."""
        self._bands.release()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except RasterError as error:
            error.path = self.path
            raise

    def to_map(self, xy: Floats) -> Floats:
        return self._by_control_points(xy, inverse=False) if self._control else super().to_map(xy)

    def from_map(self, xy: Floats) -> Floats:
        return self._by_control_points(xy, inverse=True) if self._control else super().from_map(xy)

    def _by_control_points(self, xy: Floats, inverse: bool) -> Floats:
        with self._lock:
            moved, _ = self._control.TransformPoints(int(inverse), xy.tolist())
        return np.reshape(moved, (-1, 3))[:, :2]

    def _crs_beside(self) -> str:
        """GDAL ignores a .prj beside a world file, where QGIS reads it."""
        beside = os.path.splitext(self.path)[0] + ".prj"  # noqa: PTH122 - pathlib mangles /vsizip//
        return spatial_reference(beside).ExportToWkt() if gdal.VSIStatL(beside) else ""

    def _degrees_if_evident(self) -> str:
        """No map has pixels under a millimetre, so such a world file is in degrees."""
        corner, beside = self.to_map(np.array([(0.0, 0.0), (1.0, 0.0)]))
        tiny = np.hypot(*(beside - corner)) < _FINEST_METRES
        return "EPSG:4326" if tiny and (np.abs(corner) <= (180, 90)).all() else ""


def _open(path: str, siblings: Sequence[str] | None) -> Any:
    try:
        dataset = gdal.OpenEx(
            path, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR, sibling_files=list(siblings or ())
        )
    except RuntimeError:
        if gdal.IdentifyDriverEx(path, gdal.OF_VECTOR) and not gdal.IdentifyDriverEx(
            path, gdal.OF_RASTER
        ):
            raise RasterError(f"{path} is a vector layer. Choose a scanned map.") from None
        raise
    if not dataset.RasterCount:
        inside = ", ".join(name for name, _ in dataset.GetSubDatasets()[:5])
        raise RasterError(f"{path} holds no single picture. Name one of its parts: {inside}.")
    return dataset
