"""Turns GDAL's failures into named errors, and leaves its settings as QGIS has them."""

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal, ogr, osr

from .errors import YolsoError


@contextmanager
def gdal_errors(error_type: type[YolsoError], doing: str) -> Iterator[None]:
    with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr(), gdal.quiet_errors():
        try:
            yield
        except RuntimeError as error:
            raise error_type(f"{doing}: {str(error).strip().rstrip('.')}.") from error
