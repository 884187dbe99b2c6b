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
            # GDAL repeats itself for each block or point that fails.
            causes = list(dict.fromkeys(str(error).strip().split("\nMay be caused by: ")))[:2]
            raise error_type(f"{doing}: {'; '.join(causes).rstrip('.')}.") from error
