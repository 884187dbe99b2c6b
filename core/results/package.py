"""One result in a GeoPackage: opening it, bringing it up to date, reading and changing it."""

import itertools
import os
import sqlite3
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from ..errors import OutputError
from ..features import Feature, Table
from ..files import check_writable, output_errors, replacing
from ..vectors import changing_tables, create_layer, crs_of
from . import migration
from .database import Database, decoded, quoted
from .description import BATCH, DOCK, Description, stored_descriptions, storing, watching
from .schema import CHECKED, FORMAT_VERSION, ORIGIN, ORNAMENT, POINTS, TABLES, WOODS, table

_SQL_TYPES = {str: "TEXT", float: "REAL", int: "INTEGER"}


def descriptions(path: Path) -> list[Description]:
    """Of the results in a file, which is not changed. None at all unless it is a GeoPackage."""
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return []
    try:
        with closing(Database(path)) as database:
            found = stored_descriptions(database)
            described = {name for each in found for name in each.tables.values()}
            older = migration.inferred_description(database, path, described)
            return [each for each in (*found, older) if each and each.reviewable]
    except sqlite3.Error:
        return []


@contextmanager
def open_package(path: Path, description: Description | None = None) -> Iterator["Package"]:
    """`description` chooses among several results in one file. Opening changes nothing."""
    if description is None:
        found = descriptions(path)
        if len(found) != 1:
            raise OutputError(f"{path} holds {len(found) or 'no'} YOLSO results, not one.")
        (description,) = found
    if not path.is_file():
        raise OutputError(f"{path} is not there any more.")
    with output_errors(path), closing(Database(path)) as database:
        stored = (each for each in stored_descriptions(database) if each.id == description.id)
        yield Package(path, database, next(stored, description))


def copy_package(source: Path, target: Path) -> None:
    """Through SQLite, since QGIS may have the file open."""
    with (
        replacing(target) as scratch,
        closing(sqlite3.connect(source)) as old,
        closing(sqlite3.connect(scratch)) as new,
    ):
        old.backup(new)


def adopt(path: Path, about: Description, roles: Sequence[str], searched: Sequence[Any]) -> None:
    """Make a result of tables that were just copied into a new file, under their roles' names."""
    with open_package(path, replace(about, tables={role: role for role in roles})) as package:
        package.upgrade()
        package.describe(migration.with_classes_in_use(package.database, package.description))
        if searched:
            package.set_searched("", union(searched))


class Package:
    """Tables are named by their roles, and all geometry is in the result's CRS."""

    def __init__(self, path: Path, database: Database, description: Description) -> None:
        self.path, self.database, self.description = path, database, description
        self._removed: dict[Sequence[str], tuple[int, Any]] = {}

    def crs(self) -> str:
        return crs_of(self.path, next(iter(self.description.tables.values())))

    def rows(self, role: str, bounds: Sequence[float] | None = None) -> dict[int, Feature]:
        """By id, those that have a shape. A table that the result lacks has none."""
        if not (name := self.description.tables.get(role)):
            return {}
        rows = self.database.rows(name) if bounds is None else self.database.near(name, bounds)
        return {fid: row for fid, row in rows if row.geometry}

    def decided_woods(self, bounds: Sequence[float]) -> list[Feature]:
        names = filter(None, map(self.description.tables.get, WOODS))
        rows = (self.database.near(name, bounds, "status != 'detected'") for name in names)
        return [row for each in rows for _, row in each if row.geometry]

    def ornament_on(self, parts: Sequence[Any]) -> tuple[dict[int, Feature], list[Any]]:
        """By id, the ornament in some polygons. Then those of them in which none is recorded."""
        stamps, bare = dict[int, Feature](), []
        for part in parts:
            shapely.prepare(part)
            near = self.rows(ORNAMENT, part.bounds).items()
            if own := {fid: row for fid, row in near if part.contains(row.geometry)}:
                stamps |= own
            else:
                bare.append(part)
        return stamps, bare

    def fields(self, role: str) -> list[str]:
        return self.database.fields(self.description.tables[role])

    def checked(self, bounds: Sequence[float] | None = None) -> Any:
        return union([row.geometry for row in self.rows(CHECKED, bounds).values()])

    def searched(self) -> dict[str, Any]:
        """The ground that was searched and read, by sheet or by search. Empty if it is unknown."""
        if self.description.version == 1:
            return migration.searched_by_batch(self.database)
        query = "SELECT sheet, shape FROM yolso_searched WHERE result = ?"
        rows = self.database.execute(query, (self.description.id,))
        return {sheet: shapely.from_wkb(shape) for sheet, shape in rows}

    def searched_sheets(self) -> list[str]:
        if self.description.version == 1:
            return list(self.searched())
        query = "SELECT sheet FROM yolso_searched WHERE result = ?"
        return [sheet for (sheet,) in self.database.execute(query, (self.description.id,))]

    def searched_on(self, sheet: str) -> Any:
        query = "SELECT shape FROM yolso_searched WHERE result = ? AND sheet = ?"
        row = self.database.execute(query, (self.description.id, sheet)).fetchone()
        return row and shapely.from_wkb(row[0])

    def removed(self, pair: Sequence[str], bounds: Sequence[float]) -> list[Any]:
        """The shapes that were deleted from two `WATCHED` tables, or moved, without the dock."""
        if pair not in self._removed or self._removed[pair][0] != self._last_removal():
            query = "SELECT shape FROM yolso_removed WHERE result = ? AND role IN (?, ?)"
            rows = self.database.execute(query, (self.description.id, *pair))
            shapes = shapely.STRtree([decoded(shape) for (shape,) in rows])
            self._removed[pair] = self._last_removal(), shapes
        shapes = self._removed[pair][1]
        return list(shapes.geometries[shapes.query(shapely.box(*bounds))])

    def is_alone(self) -> bool:
        """Whether the file is this result's, and not one of the user's that it was put in."""
        listed = {name for (name,) in self.database.execute("SELECT table_name FROM gpkg_contents")}
        own = {*self.description.tables.values(), "layer_styles", "yolso_results"}
        return self.description.maker in (BATCH, DOCK) or listed <= own

    def may_be_changed(self) -> bool:
        """Tables that only look like a result, among others, are not migrated where they are."""
        return not is_read_only(self.path) and (self.description.version > 1 or self.is_alone())

    def is_outdated(self) -> bool:
        lacking = map(self._missing_fields, self.description.tables)
        return self.description.version < FORMAT_VERSION or any(lacking)

    def upgrade(self) -> None:
        """Call it before any change. It migrates an older file, and adds the fields it lacks."""
        with self.database.transaction():
            old, searched = self.description, {}
            stored = {each.id for each in stored_descriptions(self.database)}
            had_origins = old.version > 1 and old.id in stored
            if old.version == 1:
                old, searched = replace(old, id=old.id or uuid.uuid4().hex), self.searched()
            if old.maker == BATCH and CHECKED not in old.tables and self._has_ground(CHECKED):
                old = replace(old, tables=old.tables | {CHECKED: CHECKED})
            self.describe(replace(old, version=FORMAT_VERSION))
            new_to_origins = [role for role in old.tables if ORIGIN in self._add_fields(role)]
            # Where the user has deleted the codes, a guess would take their edits for finds.
            migration.record_origins(self.database, old, () if had_origins else new_to_origins)
            for sheet, ground in searched.items():
                self.set_searched(sheet, ground)

    def describe(self, description: Description) -> None:
        with self.database.transaction():
            for statement in storing(description):
                self.database.execute(statement)
            for role, name in description.tables.items():
                for statement in watching(description, role, self.database.geometry(name)[0]):
                    self.database.execute(statement)
        self.description = description

    def add_tables(self, tables: Iterable[Table]) -> None:
        """Those that it lacks, empty. One whose name is taken, in any letter case, is numbered."""
        missing = [each for each in tables if each.name not in self.description.tables]
        if not missing:
            return
        check_writable(self.path)
        taken, crs = {name.casefold() for name in self.database.names()}, self.crs()
        names = {each.name: _unused(each.name, taken) for each in missing}
        described = replace(self.description, tables=self.description.tables | names)
        with changing_tables(self.path) as dataset:
            for each in missing:
                create_layer(dataset, replace(each, name=names[each.name]), crs).SyncToDisk()
            triggers = (statement for role in names for statement in watching(described, role))
            for statement in (*storing(described), *triggers):
                dataset.ExecuteSQL(statement)
        self.description = described

    def add_review_tables(self) -> None:
        """Each has its partner's fields, so that rejecting and accepting again loses nothing."""
        kinds, wanted = {sql: kind for kind, sql in _SQL_TYPES.items()}, [table(CHECKED)]
        has_woods = self.description.region_classes or self.description.tables.keys() & {*WOODS}
        for pair in (POINTS, WOODS) if has_woods else (POINTS,):
            query = "SELECT name, type FROM pragma_table_info(?) WHERE NOT pk"
            fields = {
                name: kinds[sql]
                for role in pair
                for name, sql in self.database.execute(query, (self.description.tables.get(role),))
                if sql in kinds
            }
            wanted += [table(role, (), fields) for role in pair]
        self.add_tables(wanted)

    def insert(self, role: str, features: Iterable[Feature]) -> list[int]:
        return self.database.insert(self.description.tables[role], features)

    def exchange(
        self, role: str, fids: list[int], features: Iterable[Feature]
    ) -> tuple[list[int], list[Feature]]:
        """Withdraw some rows and insert others. Returns the arguments that reverse that."""
        name, known = self.description.tables[role], {"rowid", *self.fields(role)}
        listed = self.database.rows(name, "rowid IN (SELECT value FROM json_each(?))", [str(fids)])
        # A row comes back with its id, by which an earlier exchange knows it.
        old = [Feature(row.geometry, row.fields | {"rowid": fid}) for fid, row in listed]
        new = (
            Feature(f.geometry, {n: f.fields[n] for n in f.fields if n in known}) for f in features
        )
        self.withdraw(role, fids)
        return self.insert(role, new), old

    def withdraw(self, role: str, fids: Collection[int]) -> None:
        """Delete features without that counting as the user's decision."""
        if fids:
            last = self._last_removal()
            self.database.delete(self.description.tables[role], fids)
            self.database.execute("DELETE FROM yolso_removed WHERE id > ?", (last,))

    def forget_removals(self, known: Mapping[tuple[str, int], Sequence[float]]) -> None:
        """The dock records its own rejections. `known` has old bounds, by role and feature id."""
        query = "SELECT id, role, feature, shape FROM yolso_removed WHERE result = ?"
        ids = [
            number
            for number, role, fid, shape in self.database.execute(query, (self.description.id,))
            if (role, fid) in known and shape and decoded(shape).bounds == tuple(known[role, fid])
        ]
        if ids:
            with self.database.transaction():
                self.database.delete("yolso_removed", ids)

    def set_searched(self, sheet: str, ground: Any) -> None:
        """None takes the sheet out."""
        key = self.description.id, sheet
        self.database.execute("DELETE FROM yolso_searched WHERE result = ? AND sheet = ?", key)
        if ground is not None:
            self.database.execute("INSERT INTO yolso_searched VALUES (?, ?, ?)", (*key, ground.wkb))

    def _has_ground(self, name: str) -> bool:
        """Whether another program has added such a table of polygons, indexed and in its CRS."""
        query = (
            "SELECT 1 FROM gpkg_geometry_columns "
            "WHERE table_name = ? AND geometry_type_name LIKE '%POLYGON'"
        )
        column, srs = self.database.geometry(name)
        return (
            bool(self.database.execute(query, (name,)).fetchone())
            and f"rtree_{name}_{column}" in self.database.names()
            and srs == self.database.geometry(self.description.tables[POINTS[0]])[1]
        )

    def _last_removal(self) -> int:
        return self.database.execute("SELECT max(id) FROM yolso_removed").fetchone()[0] or 0

    def _missing_fields(self, role: str) -> dict[str, type]:
        present = {field.casefold() for field in self.fields(role)}
        wanted = TABLES[role].fields if role in (*POINTS, *WOODS) else {}
        return {field: kind for field, kind in wanted.items() if field not in present}

    def _add_fields(self, role: str) -> dict[str, type]:
        name, missing = quoted(self.description.tables[role]), self._missing_fields(role)
        for field, kind in missing.items():
            self.database.execute(f"ALTER TABLE {name} ADD {quoted(field)} {_SQL_TYPES[kind]}")
        return missing


def union(outlines: Iterable[Any]) -> Any:
    """Valid, even if the user's own lines cross."""
    return shapely.union_all([shapely.Polygon(), *shapely.make_valid(list(outlines))]).buffer(0)


def is_read_only(path: Path) -> bool:
    return not all(
        each.stat().st_mode & 0o222 and os.access(each, os.W_OK) for each in (path, path.parent)
    )


def _unused(name: str, taken: Collection[str]) -> str:
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(each for each in names if each not in taken)
