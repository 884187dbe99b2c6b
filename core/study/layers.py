"""Vector layers as a study reads them: from a file, from memory or, in `qgis_io`, from QGIS."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from osgeo import gdal, ogr

from ..arrays import Mask
from ..errors import YolsoError
from ..features import Feature
from ..gdal_calls import gdal_errors
from ..raster.crs import identified
from .fields import FieldNames

Box = Sequence[float]
Row = tuple[bytes | None, Sequence[Any]]
"""Straight-edged WKB, and values that are numbers, text or None. Dates are ISO text."""

NO_PLACES = (
    "{} has no features with a place. In a spreadsheet, coordinates must be plain numbers, with "
    "nothing between the thousands. In QGIS, add it as Delimited Text, with its X and Y fields."
)
NO_CRS = "{} has no CRS: set it in the layer's properties, or with --crs."
_BATCH = 10_000
_TYPES = {
    ogr.OFTInteger: int,
    ogr.OFTInteger64: int,
    ogr.OFTReal: float,
    ogr.OFTDate: date,
    ogr.OFTDateTime: datetime,
}
_DEGREES = ("longitude", "long", "lon", "lng"), ("latitude", "lat")
_GRID = ("easting", "eastings", "east", "x"), ("northing", "northings", "north", "y")
_QUALIFIERS = re.compile(r"m|metres|deg(rees)?|os(gb(36)?)?|bng|wgs(84)?|84|point|coord(inate)?")


class Layer:
    name: str
    crs: str
    fields: dict[str, type]
    count: int
    """Roughly, for showing progress."""

    def rows(self, names: Sequence[str], boxes: Sequence[Box] | None = None) -> Iterator[Row]:
        """With `boxes`, features that lie outside them all may be left out."""
        raise NotImplementedError

    def first_shape(self) -> Any:
        shapes = (shapely.from_wkb(wkb, on_invalid="ignore") for wkb, _ in self.rows([]))
        return next((shape for shape in shapes if has_place(shape)), None)

    def field(self, name: str) -> str | None:
        """The layer's own spelling of a field's name."""
        return next((own for own in self.fields if own.strip().lower() == name), None)


class ListLayer(Layer):
    def __init__(self, name: str, features: Sequence[Feature], crs: str) -> None:
        self.name, self.crs, self.count, self._features = name, crs, len(features), features
        values = [item for feature in features for item in feature.fields.items()]
        self.fields = {field: str for field, _ in values}
        self.fields |= {field: type(value) for field, value in values if value is not None}

    def rows(self, names: Sequence[str], boxes: Sequence[Box] | None = None) -> Iterator[Row]:
        for feature in self._features:
            yield shapely.to_wkb(feature.geometry), list(map(feature.fields.get, names))


class FileLayer(Layer):
    """`crs` is for a file that has none."""

    def __init__(self, path: Path, table: str | None = None, crs: str = "") -> None:
        self._path, self._table = path, table
        self.name = f"{table} of {path.name}" if table else path.name
        with self._errors(), self._opened() as layer:
            self.count, self._key = layer.GetFeatureCount(), layer.GetFIDColumn()
            self.fields = {self._key: int} if self._key else {}
            # A spreadsheet may use a heading twice.
            self._names = list(map(FieldNames().claim, (each.GetName() for each in layer.schema)))
            for name, field in zip(self._names, layer.schema, strict=True):
                boolean = field.GetSubType() == ogr.OFSTBoolean
                self.fields[name] = bool if boolean else _TYPES.get(field.GetType(), str)
            reference, is_table = layer.GetSpatialRef(), layer.GetGeomType() == ogr.wkbNone
            self._shape = ogr.GT_Flatten(ogr.GT_GetLinear(layer.GetGeomType()))
            own = reference.ExportToWkt() if reference and not reference.IsLocal() else ""
        self._columns: list[str] = []
        if is_table:
            degrees, grid = self._pair(_DEGREES), self._pair(_GRID)
            self._columns = (grid or degrees) if crs else (degrees or grid)
            if not self._columns:
                raise YolsoError(
                    f"{self.name} has no places. A CSV file needs, in its first row, headings "
                    "such as easting and northing, or longitude and latitude."
                )
            own = "EPSG:4326" if self._columns is degrees else ""
        self.crs = identified(own or crs)

    def rows(self, names: Sequence[str], boxes: Sequence[Box] | None = None) -> Iterator[Row]:
        # GDAL's way of reporting errors must not stay changed while the caller works.
        rows, size = self._rows(names, boxes), 1
        while True:
            with self._errors():
                batch = list(islice(rows, size))
            if not batch:
                return
            yield from batch
            size = min(10 * size, _BATCH)

    def is_of_polygons(self) -> bool:
        declared = self._shape in (ogr.wkbPolygon, ogr.wkbMultiPolygon)
        return declared or shapely.get_dimensions(self.first_shape()) == 2

    def _rows(self, names: Sequence[str], boxes: Sequence[Box] | None) -> Iterator[Row]:
        with self._opened() as layer:
            getters = list(map(self._getter, names))
            for row in layer if boxes is None else _in_boxes(layer, boxes):
                shape = row.GetGeometryRef()
                if shape is not None and shape.HasCurveGeometry():
                    shape = shape.GetLinearGeometry()
                wkb = None if shape is None else bytes(shape.ExportToIsoWkb())
                if self._columns:
                    wkb = _point([row.GetFieldAsString(name) for name in self._columns])
                yield wkb, [get(row) for get in getters]

    def _errors(self) -> AbstractContextManager[None]:
        return gdal_errors(YolsoError, f"Cannot read {self._path}")

    def _pair(self, headings: Sequence[Sequence[str]]) -> list[str]:
        own = {_bare(field): field for field in reversed(self.fields)}
        found = [next(filter(None, map(own.get, names)), "") for names in headings]
        return found if all(found) else []

    def _getter(self, name: str) -> Any:
        if name not in self._names:
            return ogr.Feature.GetFID
        index, kind = self._names.index(name), self.fields[name]
        get = {
            int: ogr.Feature.GetFieldAsInteger64,
            bool: ogr.Feature.GetFieldAsInteger64,
            float: ogr.Feature.GetFieldAsDouble,
            date: lambda row, at: row.GetFieldAsString(at).replace("/", "-"),
            datetime: ogr.Feature.GetFieldAsISO8601DateTime,
        }.get(kind, ogr.Feature.GetFieldAsString)
        return lambda row: get(row, index) if row.IsFieldSetAndNotNull(index) else None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        # Or a first row with a number in it, such as a year, would be taken for data.
        options = ["HEADERS=YES"] * (self._path.suffix.lower() == ".csv")
        with gdal.OpenEx(str(self._path), gdal.OF_VECTOR, open_options=options) as dataset:
            layers = [dataset.GetLayer(index) for index in range(dataset.GetLayerCount())]
            names = ", ".join(layer.GetName() for layer in layers) or "none"
            if self._table:
                layers = [each for each in layers if each.GetName().lower() == self._table.lower()]
                if not layers:
                    raise YolsoError(f"{self._path} has no layer {self._table}. It has {names}.")
            elif len(layers) > 1:
                layers = [layer for layer in layers if layer.GetGeomType() != ogr.wkbNone]
            if len(layers) != 1:
                raise YolsoError(
                    f"Which layer of {self._path}? It has {names}. "
                    f'Name one, as in "{self._path.name}|layername=NAME".'
                )
            yield layers[0]


def has_place(shapes: Any) -> Mask:
    """Inventories put a tree whose place is unknown at 0, 0."""
    bounds = shapely.bounds(shapes)
    return np.isfinite(bounds).all(axis=-1) & (bounds != 0).any(axis=-1)


def tables_in(path: Path) -> list[str]:
    with (
        gdal_errors(YolsoError, f"Cannot read {path}"),
        gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset,
    ):
        return [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]


def _bare(heading: str) -> str:
    """`OS Easting (m)` is `easting`."""
    words = re.findall(r"[^\W_]+", heading.lower())
    return " ".join(word for word in words if not _QUALIFIERS.fullmatch(word))


def _point(texts: Sequence[str]) -> bytes | None:
    try:
        return struct.pack("<BI2d", 1, ogr.wkbPoint, *(float(t.replace(",", ".")) for t in texts))
    except ValueError:
        return None


def _in_boxes(layer: Any, boxes: Sequence[Box]) -> Iterator[Any]:
    seen = set()
    for box in boxes:
        layer.SetSpatialFilterRect(*map(float, box))
        for row in layer:
            if row.GetFID() not in seen:
                seen.add(row.GetFID())
                yield row
