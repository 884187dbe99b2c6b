"""Saves what counts in a result, for other people and programs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..arrays import Array
from ..errors import OutputError
from ..features import Feature, Table
from ..feedback import SILENT, Feedback, Stage
from ..files import output_errors
from ..network.model import STAMP_KINDS
from ..raster.crs import transform
from ..results.database import Database
from ..results.description import Description, stored_descriptions, storing
from ..results.schema import BOUNDARIES, CHECKED, ORIGIN, PARCELS, SEARCHED, TREES, WOODLAND
from ..results.writing import Output, geopackage, write_outputs
from ..vectors import changing_tables
from .fields import RESERVED, FieldNames
from .grid_reference import LONGITUDE_LATITUDE, grid_references
from .layers import Layer
from .reading import batches, check_text
from .survey import Survey
from .wording import listed

MAKER = "save"
FORMATS = {".gpkg": "GeoPackage", ".shp": "Shapefiles", ".csv": "CSV for a spreadsheet"}
TRUNK = 0.45
"""How far the foot of a tree's trunk is below the centre of its symbol, in symbol heights."""
_ONE_LAYER_DRIVERS = {".shp": "ESRI Shapefile", ".csv": "CSV"}
_SHAPES = {
    TREES: "Point",
    WOODLAND: "MultiPolygon",
    BOUNDARIES: "MultiLineString",
    PARCELS: "MultiPolygon",
    SEARCHED: "MultiPolygon",
    CHECKED: "MultiPolygon",
}
_PLACE_FIELDS: dict[str, type] = {
    "place_of": str,
    "x": float,
    "y": float,
    "grid_ref": str,
    "latitude": float,
    "longitude": float,
}


def save(survey: Survey, path: Path, feedback: Feedback = SILENT) -> list[Path]:
    """Returns the files. Where a file holds one layer, the rest go beside it under longer names."""
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise OutputError(f"Cannot save {path.name}: its name must end in {', '.join(FORMATS)}.")
    layers: dict[str, Layer] = {
        role: layer
        for role in (list(_SHAPES)[:2] if suffix == ".csv" else _SHAPES)
        if (layer := getattr(survey, role)) and (layer.count or role in (TREES, WOODLAND))
    }
    ends = np.cumsum([0, *(layer.count + 1 for layer in layers.values())])
    steps = (Stage(feedback, a / ends[-1], b / ends[-1]) for a, b in pairwise(ends))
    make = partial(_with_places, survey) if suffix == ".csv" else _table
    tables = [make(role, layer, next(steps)) for role, layer in layers.items()]
    outputs = [geopackage(path, tables)]
    if suffix in _ONE_LAYER_DRIVERS:
        paths = [path, *(path.with_stem(f"{path.stem}_{table.name}") for table in tables[1:])]
        outputs = [
            Output(file, {file.stem: table}, _ONE_LAYER_DRIVERS[suffix])
            for file, table in zip(paths, tables, strict=True)
        ]
    write_outputs(outputs, survey.crs, Description(MAKER, survey.title, reviewable=False))
    absent = [role for role in _SHAPES if role not in layers]
    beside = (path.with_stem(f"{path.stem}_{role}") for role in absent)
    if suffix not in _ONE_LAYER_DRIVERS:
        _drop_earlier(path, absent)
    elif others := [file.name for file in beside if file.exists()]:
        feedback.warn(f"Not of this save: {listed(others)}.")
    if suffix == ".csv" and survey.trees and not survey.symbol_size:
        feedback.warn("The symbols' size is not recorded, so the places are of their centres.")
    paths = [output.path for output in outputs]
    feedback.info(f"Saved {listed([file.name for file in paths])} in {path.absolute().parent}.")
    return paths


def _drop_earlier(path: Path, names: list[str]) -> None:
    """Those of the tables that an earlier save left, which would pass for this one's."""
    with output_errors(path), closing(Database(path)) as database:
        saves = [each for each in stored_descriptions(database) if each.maker == MAKER]
    if stale := [each for each in saves if set(each.tables.values()) & set(names)]:
        with changing_tables(path) as dataset:
            for each in stale:
                for name in each.tables.values():
                    dataset.DeleteLayer(name)
                for statement in storing(replace(each, tables={})):
                    dataset.ExecuteSQL(statement)


def _read(layer: Layer, feedback: Feedback) -> tuple[dict[str, type], Iterator[tuple[Array, Any]]]:
    fields = {n: kind for n, kind in layer.fields.items() if n.lower() not in (ORIGIN, *RESERVED)}

    def rows() -> Iterator[tuple[Array, Any]]:
        for shapes, values in batches(layer, list(fields), feedback):
            check_text(values, layer)
            yield shapely.force_2d(shapes), values

    return fields, rows()


def _table(role: str, layer: Layer, feedback: Feedback) -> Table:
    fields, read = _read(layer, feedback)
    rows = (pair for shapes, values in read for pair in zip(shapes, values, strict=True))
    # A shapefile must have a field.
    features = (
        Feature(shape, dict(zip(fields, row, strict=True)) or {"part": number})
        for number, (shape, row) in enumerate(rows, 1)
    )
    return Table(role, _SHAPES[role], fields or {"part": int}, features)


def _with_places(survey: Survey, role: str, layer: Layer, feedback: Feedback) -> Table:
    """A tree is at its trunk, another symbol at its centre, and a wood at a point inside it."""
    own, rows = _read(layer, feedback)
    names, kind = FieldNames(_PLACE_FIELDS), layer.field("class")
    fields = {names.claim(name): each for name, each in own.items()} | _PLACE_FIELDS
    has_trunks = bool(role == TREES and survey.symbol_size and kind)
    at = list(own).index(kind) if kind else 0

    def features() -> Iterator[Feature]:
        for shapes, values in rows:
            xy = shapely.get_coordinates(shapely.point_on_surface(shapes))
            trunks = np.array([has_trunks and row[at] in STAMP_KINDS for row in values], bool)
            xy[trunks, 1] -= TRUNK * (survey.symbol_size or 0)
            what = np.where(trunks, "trunk", "centre" if role == TREES else "inside").tolist()
            for row, *place in zip(values, what, *_places(xy, layer.crs), strict=True):
                yield Feature(None, dict(zip(fields, (*row, *place), strict=True)))

    return Table(role, "NoGeometry", fields, features())


def _places(xy: Array, crs: str) -> list[list[Any]]:
    """The columns from x to longitude."""
    if not crs:
        return [*xy.round(2).T.tolist(), *[[None] * len(xy)] * 3]
    degrees = transform(xy, crs, LONGITUDE_LATITUDE)
    decimals = 7 if np.abs(xy).max(initial=0) <= 360 else 2
    longitude, latitude = degrees.round(6).T.tolist()
    return [*xy.round(decimals).T.tolist(), grid_references(xy, crs), latitude, longitude]
