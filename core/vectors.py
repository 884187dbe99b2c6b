"""Reads and writes features in the files that OGR knows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import shapely
from osgeo import gdal, ogr

from .errors import OutputError, YolsoError
from .features import Feature, Table
from .files import replacing
from .gdal_calls import gdal_errors
from .raster.crs import identified, spatial_reference

_SHAPES = {
    "Point": ogr.wkbPoint,
    "LineString": ogr.wkbLineString,
    "MultiLineString": ogr.wkbMultiLineString,
    "Polygon": ogr.wkbPolygon,
    "MultiPolygon": ogr.wkbMultiPolygon,
    "NoGeometry": ogr.wkbNone,
}
_TYPES = {
    str: ogr.OFTString,
    float: ogr.OFTReal,
    int: ogr.OFTInteger64,
    bool: ogr.OFTInteger,
    date: ogr.OFTDate,
    datetime: ogr.OFTDateTime,
}
_SETTERS = {str: ogr.Feature.SetFieldString, int: ogr.Feature.SetFieldInteger64}
# Without the byte order mark, Excel takes a CSV file to be in the system's code page.
_LAYER_OPTIONS = {"ESRI Shapefile": ["ENCODING=UTF-8"], "CSV": ["WRITE_BOM=YES", "LINEFORMAT=CRLF"]}
_BATCH = 2000


def write_tables(path: Path, tables: Sequence[Table], crs: str, driver: str = "GPKG") -> None:
    """Write a new file. Outputs go through `results.writing`, which guards what is there."""
    with gdal_errors(OutputError, f"Cannot write {path.name}"), _new(path, driver) as dataset:
        if at_once := dataset.TestCapability(ogr.ODsCTransactions):
            dataset.StartTransaction()
        for table in tables:
            write_layer(dataset, table, crs)
        if at_once:
            dataset.CommitTransaction()
        dataset.FlushCache()


@contextmanager
def changing_tables(path: Path) -> Iterator[Any]:
    """Yield a GeoPackage, old or new, which is changed only if the block succeeds."""
    with ExitStack() as stack:
        is_old = path.exists() and path.stat().st_size
        scratch = path if is_old else stack.enter_context(replacing(path))
        stack.enter_context(gdal_errors(OutputError, f"Cannot write {path}"))
        dataset = stack.enter_context(
            gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)
            if is_old
            else _new(scratch, "GPKG")
        )
        dataset.StartTransaction()
        try:
            yield dataset
            dataset.FlushCache()
        except BaseException:
            # Or GDAL would finish the tables on closing, and its failure would hide the cause.
            with suppress(RuntimeError):
                dataset.FlushCache()
            dataset.RollbackTransaction()
            raise
        dataset.CommitTransaction()


def _new(path: Path, driver: str) -> Any:
    return gdal.GetDriverByName(driver).Create(str(path), 0, 0, 0, gdal.GDT_Unknown)


def write_layer(dataset: Any, table: Table, crs: str) -> None:
    if dataset.GetDriver().ShortName == "CSV":
        table = _for_spreadsheets(table)
    elif dataset.GetDriver().ShortName in ("XLSX", "ODS"):
        table = replace(table, shape="NoGeometry")
    layer = create_layer(dataset, table, crs)
    _add_features(layer, table, dataset.GetDriver().ShortName == "GPKG")
    layer.SyncToDisk()


def create_layer(dataset: Any, table: Table, crs: str) -> Any:
    driver, shape = dataset.GetDriver().ShortName, _SHAPES[table.shape]
    options = _LAYER_OPTIONS.get(driver, [])
    if driver == "CSV" and shape != ogr.wkbNone:
        options = [*options, "GEOMETRY=AS_WKT"]
    layer = dataset.CreateLayer(table.name, spatial_reference(crs) if crs else None, shape, options)
    for name, kind in table.fields.items():
        field = ogr.FieldDefn(name, _TYPES[kind])
        field.SetSubType(ogr.OFSTBoolean if kind is bool else ogr.OFSTNone)
        layer.CreateField(field)
    return layer


def _add_features(layer: Any, table: Table, unset_is_null: bool) -> None:
    definition, features = layer.GetLayerDefn(), iter(table.features)
    # By position, since a shapefile shortens names.
    first = definition.GetFieldCount() - len(table.fields)
    indexes = {name: index for index, name in enumerate(table.fields, first)}
    multiple = _SHAPES[table.shape] if table.shape.startswith("Multi") else None
    while batch := list(islice(features, _BATCH)):
        shapes = shapely.to_wkb([feature.geometry for feature in batch])
        for feature, wkb in zip(batch, shapes, strict=True):
            row = ogr.Feature(definition)
            if wkb is not None and table.shape != "NoGeometry":
                geometry = ogr.CreateGeometryFromWkb(wkb)
                row.SetGeometry(ogr.ForceTo(geometry, multiple) if multiple else geometry)
            for name, value in feature.fields.items():
                if value is not None:
                    _SETTERS.get(type(value), ogr.Feature.SetField)(row, indexes[name], value)
                elif not unset_is_null:
                    row.SetFieldNull(indexes[name])
            layer.CreateFeature(row)


def feature_from(row: Any) -> Feature:
    geometry = row.GetGeometryRef()
    flat = geometry and shapely.from_wkb(bytes(geometry.GetLinearGeometry().ExportToIsoWkb()))
    return Feature(shapely.force_2d(flat) if geometry else None, row.items())


def read_features(path: Path | str, layer_name: str | None = None) -> tuple[list[Feature], str]:
    """The features of a layer and their CRS. `path` may name the layer as QGIS does."""
    with _reading(path, layer_name) as layer:
        return [feature_from(row) for row in layer], _crs(layer)


def crs_of(path: Path, layer_name: str) -> str:
    with _reading(path, layer_name) as layer:
        return _crs(layer)


@contextmanager
def _reading(source: Path | str, name: str | None) -> Iterator[Any]:
    path, _, named = str(source).partition("|layername=")
    with (
        gdal_errors(YolsoError, f"Cannot read {path}"),
        gdal.OpenEx(path, gdal.OF_VECTOR) as dataset,
    ):
        layers = list(map(dataset.GetLayer, range(dataset.GetLayerCount())))
        if name := name or named:
            layers = [layer for layer in layers if layer.GetName().casefold() == name.casefold()]
        elif layers[1:]:
            layers = [layer for layer in layers if layer.GetGeomType() != ogr.wkbNone]
        if not layers:
            raise YolsoError(f"{path} has no layer {name or 'of features'}.")
        if layers[1:]:
            raise YolsoError(
                f"{path} has several layers: {', '.join(layer.GetName() for layer in layers)}. "
                f'Name one, as in "{path}|layername={layers[0].GetName()}".'
            )
        yield layers[0]


def _crs(layer: Any) -> str:
    reference = layer.GetSpatialRef()
    return identified(reference.ExportToWkt()) if reference and not reference.IsLocal() else ""


def _for_spreadsheets(table: Table) -> Table:
    """A spreadsheet would run a name that starts like a formula."""

    def inert(value: Any) -> Any:
        is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_risky else value

    names = {name: inert(name) for name in table.fields}
    features = (
        Feature(row.geometry, {names[name]: inert(value) for name, value in row.fields.items()})
        for row in table.features
    )
    fields = {names[name]: kind for name, kind in table.fields.items()}
    return Table(table.name, table.shape, fields, features)
