"""Writes an algorithm's tables to files, all or nothing, and never over anyone's work."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from osgeo import gdal

from ..errors import OutputError
from ..features import Feature, Table
from ..files import check_writable, output_errors, replacing
from ..gdal_calls import gdal_errors
from ..vectors import changing_tables, feature_from, write_layer, write_tables
from .database import Database, literal
from .description import Description, stored_descriptions, storing, watching
from .migration import was_written_by
from .origin import is_annotated, is_the_models
from .schema import CHECKED, CORRECTED_STATUSES, ORIGIN, ORNAMENT, POINTS, WATCHED, WOODS, role_of

GEOPACKAGE = "GPKG"
_EXACT_FORMATS = "ESRI Shapefile", "GeoJSON", "FlatGeobuf", "SQLite"
"""They give back the fields and values that were written."""
_NOT_OURS = (
    "{} holds the table {}, which yolso:{} did not make and will not replace. "
    "Choose another output, or delete it first."
)
_WOULD_LOSE = (
    "{} holds {}, which a new result would overwrite. "
    "Choose another output, or detect again from the dock, which keeps your review."
)


@dataclass(frozen=True)
class Output:
    path: Path
    tables: Mapping[str, Table]
    """By the name that each is to have there. Only a GeoPackage takes more than one."""
    driver: str = GEOPACKAGE


def geopackage(path: Path, tables: Iterable[Table]) -> Output:
    return Output(path, {table.name: table for table in tables})


def check_output(output: Output, maker: str) -> None:
    """Call it before a long job too, with empty tables."""
    path = output.path
    check_writable(path)
    if path.suffix.lower() == ".shp" != path.suffix:  # GDAL writes it in lower case.
        check_output(replace(output, path=path.with_suffix(".shp")), maker)
    if not (path.exists() and path.stat().st_size):
        return
    if output.driver != GEOPACKAGE:
        _check_file(output, maker)
        return
    with output_errors(path), closing(Database(path)) as database:
        try:
            database.layers()
        except sqlite3.DatabaseError as error:
            raise OutputError(f"{path} is not a GeoPackage, and will not be replaced.") from error
        wanted = {name.casefold() for name in output.tables}
        for name in database.names():
            if name.casefold() in wanted:
                _check_table(database, output, name, maker)


def write_outputs(
    outputs: Sequence[Output], crs: str, description: Description, searched: Any = None
) -> None:
    """A GeoPackage keeps its other tables, and gets the description and the searched ground."""
    with ExitStack() as staged:
        for output in outputs:
            check_output(output, description.maker)
        for output in outputs:
            if output.driver == GEOPACKAGE:
                staged.enter_context(_in_geopackage(output, crs, description, searched))
            else:
                scratch = staged.enter_context(replacing(output.path))
                write_tables(scratch, list(output.tables.values()), crs, output.driver)


def layer_sources(output: Output) -> dict[str, str]:
    """By name, as QGIS and GDAL open them: the file alone, unless it has several layers."""
    several = False
    if output.driver == GEOPACKAGE:
        with output_errors(output.path), closing(Database(output.path)) as database:
            several = len(database.layers()) > 1
    return {
        n: f"{output.path}|layername={n}" if several else str(output.path) for n in output.tables
    }


@contextmanager
def _in_geopackage(output: Output, crs: str, new: Description, searched: Any) -> Iterator[None]:
    new = replace(new, tables={role_of(table.name): n for n, table in output.tables.items()})
    statements = [*_giving_way(output), *storing(new)]
    statements += [statement for role in new.tables for statement in watching(new, role)]
    if searched is not None:
        row = f"{literal(new.id)}, '', x'{searched.wkb_hex}'"
        statements.append(f"INSERT INTO yolso_searched VALUES ({row})")  # nosec B608
    with changing_tables(output.path) as dataset:
        for index in reversed(range(dataset.GetLayerCount())):
            if dataset.GetLayer(index).GetName() in output.tables:
                dataset.DeleteLayer(index)
        for name, table in output.tables.items():
            write_layer(dataset, replace(table, name=name), crs)
        for statement in statements:
            dataset.ExecuteSQL(statement)
        yield


def _giving_way(output: Output) -> Iterator[str]:
    """The SQL that takes the tables to be replaced out of earlier descriptions."""
    if not output.path.exists():
        return
    with output_errors(output.path), closing(Database(output.path)) as database:
        for old in stored_descriptions(database):
            left = {role: name for role, name in old.tables.items() if name not in output.tables}
            yield from storing(replace(old, tables=left))


def _check_table(database: Database, output: Output, name: str, maker: str) -> None:
    path, fields = output.path, database.fields(name)
    owner = next((d for d in stored_descriptions(database) if name in d.tables.values()), None)
    is_ours = (
        owner.maker == maker
        if owner
        else was_written_by(maker, fields) and "yolso_run" not in database.names()
    )
    if name not in output.tables or not is_ours:
        raise OutputError(_NOT_OURS.format(path, name, maker))
    if not (owner.reviewable if owner else ORIGIN in output.tables[name].fields):
        return
    role = next(r for r, n in owner.tables.items() if n == name) if owner else role_of(name)
    checked = owner.tables.get(CHECKED, CHECKED) if owner else CHECKED
    if checked in database.layers() and next(database.rows(checked), None):
        raise OutputError(_WOULD_LOSE.format(path, "checked ground"))
    count = 0
    if owner and role in WATCHED:
        query = "SELECT count(*) FROM yolso_removed WHERE result = ? AND role = ?"
        (count,) = database.execute(query, (owner.id, role)).fetchone()
    elif role == ORNAMENT:
        count = sum(is_annotated(row) for _, row in database.rows(name))
    _check_uncorrected(path, (row for _, row in database.rows(name)), ORIGIN in fields, count)
    rejections = WOODS[1] if role in WOODS else POINTS[1]
    if (partner := owner.tables.get(rejections) if owner else rejections) in database.layers():
        _check_uncorrected(path, (row for _, row in database.rows(str(partner))), False)


def _check_file(output: Output, maker: str) -> None:
    """Such a file has no place for a description, so it is known by its fields."""
    path, (table,) = output.path, output.tables.values()
    with (
        gdal_errors(OutputError, f"{path} cannot be read, so it will not be replaced"),
        gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset,
    ):
        exact = output.driver in _EXACT_FORMATS
        for layer in map(dataset.GetLayer, range(dataset.GetLayerCount())):
            fields = [field.name for field in layer.schema if field.name != "WKT"]
            # GeoJSON keeps no fields without features.
            if (fields or layer.GetFeatureCount()) and not (
                _has_fields_of(table, fields, exact) or was_written_by(maker, fields)
            ):
                raise OutputError(_NOT_OURS.format(path, layer.GetName(), maker))
            if ORIGIN in table.fields:
                _check_uncorrected(path, map(feature_from, layer), exact and ORIGIN in fields)


def _has_fields_of(table: Table, fields: Collection[str], exact: bool) -> bool:
    """Some formats add fields of their own."""
    ours, present = ({name.lower()[:10] for name in names} for names in (table.fields, fields))
    return ours == present if exact else bool(ours) and ours <= present


def _check_uncorrected(path: Path, rows: Iterable[Feature], by_origin: bool, more: int = 0) -> None:
    count = more + sum(
        not is_the_models(row) if by_origin else row.fields.get("status") in CORRECTED_STATUSES
        for row in rows
    )
    if count:
        raise OutputError(_WOULD_LOSE.format(path, f"{count:,} corrections"))
