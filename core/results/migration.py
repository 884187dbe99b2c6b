"""Reads what release 0.1.0 wrote, which had no description and recorded no origin."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import shapely

from ..features import Feature
from .database import Database, encoded, quoted
from .description import BATCH, DETECT, DOCK, FIND, Description
from .origin import as_found
from .schema import (
    CHECKED,
    ORIGIN,
    POINTS,
    REJECTED_WOODS,
    SHEETS,
    TABLES,
    TREES,
    UNDECIDED_STATUSES,
    UNREAD,
    WOODLAND,
    WOODS,
    role_of,
)

_LABEL = "class", "confidence", "status"
_FOUND = (*_LABEL, "sheet", "size_px", "group")
_WROTE: dict[str, list[tuple[str, ...]]] = {
    DETECT: [_LABEL, (*_LABEL, "area_ha"), ("area_ha",)],
    FIND: [_FOUND],
    "importdataset": [(*_LABEL, "sheet"), (*_LABEL, "area_ha", "sheet"), ("sheet",)],
}
"""The fields of each table that an algorithm wrote."""
_AMONG_USERS_FIELDS = {
    "snaplabels": {"match", "poor_match"},
    "summarise": {"mapped_ha", "mapped_pc", "trees_km2"},
    "compare": {"change", "dates"},
    "save": {"place_of", "grid_ref"},
}
_OWN_FIELDS = {*_FOUND, "area_ha", ORIGIN}


def was_written_by(maker: str, fields: Collection[str]) -> bool:
    if maker in _AMONG_USERS_FIELDS:
        return _AMONG_USERS_FIELDS[maker] <= set(fields)
    return any(set(fields) == set(written) for written in _WROTE.get(maker, ()))


def inferred_description(
    database: Database, path: Path, described: Collection[str]
) -> Description | None:
    """Of the tables that no description lists, if they are those of a result."""
    tables = {
        role_of(name): name
        for name in database.layers()
        if name not in described
        if role_of(name) in TABLES and _has_fields_of(role_of(name), database.fields(name))
    }
    if not tables.keys() & {*POINTS, WOODLAND}:
        return None
    run = _batch_settings(database) if SHEETS in tables else {}
    if not run:
        tables.pop(SHEETS, None)
    inferred = Description(
        BATCH if run else DOCK if REJECTED_WOODS in tables else "",
        path.stem.removesuffix("_review"),
        model=run.get("model name", ""),
        fingerprint=run.get("model", ""),
        threshold=run.get("confidence"),
        symbol_size=run.get("symbol size"),
        symbol_metres=run.get("symbol height in metres"),
        georeferenced=run.get("lattice", {}).get("georeferenced", True),
        tables=tables,
        id="",
        version=1,
    )
    return with_classes_in_use(database, inferred)


def with_classes_in_use(database: Database, description: Description) -> Description:
    points, regions = (
        sorted({kind for role in pair for kind in _classes(database, description.tables.get(role))})
        for pair in (POINTS, WOODS)
    )
    return description.with_classes(points, regions)


def searched_by_batch(database: Database) -> dict[str, Any]:
    """By sheet. Nothing for a run inside an area, of which only a digest was kept."""
    if not (run := _batch_settings(database)) or run["area"]:
        return {}
    done = database.rows(SHEETS, "status IN ('done', 'partial')")
    ground = {row.fields["name"]: row.geometry for _, row in done if row.geometry}
    for _, row in database.rows(UNREAD) if UNREAD in database.layers() else ():
        if row.fields["sheet"] in ground:
            ground[row.fields["sheet"]] -= row.geometry
    return ground


def record_origins(database: Database, description: Description, roles: Sequence[str]) -> None:
    """For tables that have just gained the field."""
    is_batch = description.maker == BATCH and description.version == 1
    for role in roles:
        name = description.tables[role]
        rows = dict(database.rows(name))
        untouched = _in_ledger(database, description, role, rows) if is_batch else _by_guess(rows)
        fields = database.fields(name)
        codes = [
            (as_found(row, fields).fields[ORIGIN], fid)
            for fid in untouched
            if _has_no_values_of_the_users(row := rows[fid])
        ]
        database.set_values(name, ORIGIN, codes)
    if is_batch:
        for role, shape in database.execute("SELECT layer, shape FROM yolso_overruled").fetchall():
            _note_removed(database, description, role, shapely.from_wkb(shape))
        database.execute("DROP TABLE yolso_overruled")
        database.execute("UPDATE yolso_written SET class = NULL, shape = NULL")
        database.execute("UPDATE yolso_run SET value = '2' WHERE name = 'version'")


def _in_ledger(
    database: Database, description: Description, role: str, rows: dict[int, Feature]
) -> list[int]:
    """A batch kept the class and shape of everything that it wrote."""
    query, untouched = "SELECT fid, class, shape FROM yolso_written WHERE layer = ?", []
    for fid, kind, wkb in database.execute(query, (role,)).fetchall():
        row, shape = rows.get(fid), shapely.from_wkb(wkb)
        if row is None or row.geometry is None or encoded(row.geometry) != encoded(shape):
            _note_removed(database, description, role, shape)
        elif row.fields["class"] == kind and row.fields["status"] in UNDECIDED_STATUSES:
            untouched.append(fid)
    return untouched


def _by_guess(rows: dict[int, Feature]) -> list[int]:
    """Elsewhere nothing was kept, so this is judged once, for a whole table, and cautiously.

    A model gave every find a confidence of many digits. A person gives round ones, or none.
    """
    stated = {
        fid: row.fields["confidence"]
        for fid, row in rows.items()
        if row.geometry and row.fields["status"] in UNDECIDED_STATUSES
        if isinstance(row.fields["confidence"], float)
    }
    long = sum(round(confidence, 2) != confidence for confidence in stated.values())
    return list(stated) if 2 * long > len(stated) else []


def _has_no_values_of_the_users(row: Feature) -> bool:
    return all(value in (None, "") or name in _OWN_FIELDS for name, value in row.fields.items())


def _note_removed(database: Database, description: Description, role: str, shape: Any) -> None:
    row = description.id, role, encoded(shape)
    database.execute("INSERT INTO yolso_removed VALUES (NULL, ?, ?, NULL, ?)", row)


def _has_fields_of(role: str, fields: Sequence[str]) -> bool:
    if role in (*POINTS, *WOODS):
        return set(_LABEL) <= set(fields)
    return role in (CHECKED, SHEETS) or (role == UNREAD and "area_ha" in fields)


def _classes(database: Database, name: str | None) -> list[str]:
    rows = database.execute(f"SELECT DISTINCT class FROM {quoted(name)}") if name else ()  # nosec B608
    return [kind for (kind,) in rows if kind and isinstance(kind, str)]


def _batch_settings(database: Database) -> dict[str, Any]:
    if not {"yolso_run", TREES} <= set(database.names()):
        return {}
    rows = database.execute("SELECT name, value FROM yolso_run")
    return {name: json.loads(value) for name, value in rows}
