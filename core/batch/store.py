"""The GeoPackage that a batch writes and resumes from. docs/results.md gives the format."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

import shapely

from ..detection.results import point_features
from ..errors import OutputError
from ..features import Feature
from ..feedback import Feedback
from ..files import output_errors, replacing
from ..network.model import Model
from ..raster.lattice import Lattice
from ..results.database import Database, encoded
from ..results.description import BATCH, Description
from ..results.package import Package, descriptions, union
from ..results.schema import (
    FORMAT_VERSION,
    PARCELS,
    POINTS,
    SHEET_FIELD,
    SHEETS,
    TREES,
    UNREAD,
    WOODLAND,
    WOODS,
    table,
)
from ..results.writing import geopackage, write_outputs
from . import ledger, woods
from .parcels import Parcels
from .plan import PlacedSheet, Plan, Task
from .sources import Source, lasting_path
from .worker import Outcome

PENDING, DONE, PARTIAL, FAILED = "pending", "done", "partial", "failed"
_SCHEMA = (
    "CREATE TABLE yolso_run (fid INTEGER PRIMARY KEY, name TEXT, value TEXT)",
    "INSERT INTO gpkg_contents (table_name, data_type, identifier) "
    "VALUES ('yolso_run', 'attributes', 'yolso_run')",
    "CREATE TABLE yolso_sheets (name TEXT PRIMARY KEY, source TEXT, footprint BLOB, "
    "signature TEXT)",
    "CREATE INDEX sheets_name ON sheets (name)",
    "CREATE INDEX trees_sheet ON trees (sheet)",
    "CREATE INDEX woodland_sheet ON woodland (sheet)",
    *ledger.SCHEMA,
)


def read_record(path: Path) -> dict[str, Any] | None:
    """The version, settings and lattice of an earlier run, or None if there is no file yet."""
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        with closing(Database(path)) as database:
            rows = database.execute("SELECT name, value FROM yolso_run").fetchall()
    except sqlite3.Error as error:
        raise OutputError(
            f"{path} exists, and is not a batch result that can be resumed ({error}). "
            "Choose another output."
        ) from error
    record = {name: json.loads(value) for name, value in rows}
    if record["version"] > FORMAT_VERSION:
        raise OutputError(f"{path} was written by a newer YOLSO. Upgrade the plugin.")
    return record


def description_of(path: Path) -> Description:
    for description in descriptions(path):
        if description.maker == BATCH and {*POINTS, WOODLAND, SHEETS} <= description.tables.keys():
            return description
    raise OutputError(f"{path} has lost some of a batch's tables. Choose another output.")


def create(
    path: Path, description: Description, settings: dict[str, Any], lattice: Lattice
) -> None:
    roles = TREES, WOODLAND, POINTS[1], *[UNREAD] * bool(description.web_map)
    tables = [*(table(role, (), SHEET_FIELD) for role in roles), table(SHEETS)]
    with replacing(path) as scratch:
        write_outputs([geopackage(scratch, tables)], lattice.crs, description)
        with closing(Database(scratch)) as database, database.transaction():
            for statement in _SCHEMA:
                database.execute(statement)
            write_record(database, settings, lattice)


def write_record(database: Database, settings: dict[str, Any], lattice: Lattice) -> None:
    database.execute("DELETE FROM yolso_run")
    for name, value in {"version": FORMAT_VERSION, **settings, "lattice": asdict(lattice)}.items():
        database.execute("INSERT INTO yolso_run VALUES (NULL, ?, ?)", (name, json.dumps(value)))


def stored_sheets(path: Path) -> list[PlacedSheet]:
    query = "SELECT source, footprint, status FROM yolso_sheets LEFT JOIN sheets USING (name)"
    with closing(Database(path)) as database:
        sheets = []
        for stored, footprint, status in database.execute(query):
            values: Any = (tuple(v) if isinstance(v, list) else v for v in json.loads(stored))
            source = Source(*values)
            source = replace(source, path=lasting_path(source.path))
            sheets.append(PlacedSheet(source, shapely.from_wkb(footprint), status or ""))
        return sheets


def outline_of(path: Path, sheet: str) -> Any:
    with output_errors(path), closing(Database(path)) as database:
        for _, row in list(database.rows(SHEETS, "name = ? AND geom IS NOT NULL", (sheet,))):
            return row.geometry
    raise OutputError(f"{path.name} has lost its outline of {sheet}.")


class Store:
    """The one writer."""

    def __init__(self, package: Package, model: Model, lattice: Lattice, threshold: float) -> None:
        self._package, self._database = package, package.database
        self._execute = package.database.execute
        self._model, self._lattice, self._threshold = model, lattice, threshold
        self._ledger = ledger.Ledger(package)
        self.woods = woods.Woods(self._database, self._ledger, model, lattice, threshold)
        self.parcels = None
        if PARCELS in package.description.tables:
            self.parcels = Parcels(package, self._ledger, model, lattice)

    def signatures(self) -> dict[str, str]:
        """Empty for a sheet that is due, as are those done before parcels were asked for."""
        signed = dict(self._execute("SELECT name, signature FROM yolso_sheets"))
        traced = self.parcels.signatures() if self.parcels else signed
        return {name: signature * (name in traced) for name, signature in signed.items()}

    def join(self, plan: Plan, feedback: Feedback) -> None:
        self.woods.join(plan, feedback)
        if self.parcels:
            self.parcels.join(plan, feedback)

    def start_again(self, former: Lattice) -> None:
        """Every sheet is due. What was found on each stands until it has been searched again."""
        self._execute("UPDATE yolso_sheets SET signature = ''")
        self._execute("UPDATE sheets SET status = ? WHERE status != ?", (PENDING, FAILED))
        self._ledger.disown_woods()
        self.woods.clear()
        if self.parcels:
            self.parcels.start_again(former)

    def enrol(self, changed: Sequence[PlacedSheet], removed: Sequence[PlacedSheet]) -> None:
        for sheet in removed:
            self._replace(Outcome(sheet.source.name, ""), None)
            self._execute("DELETE FROM yolso_sheets WHERE name = ?", (sheet.source.name,))
            self._execute("DELETE FROM sheets WHERE name = ?", (sheet.source.name,))
        for sheet in changed:
            self._enrol(sheet)

    def note_searched(self, task: Task) -> None:
        """For a sheet that was done by release 0.1.0, inside an area."""
        self._package.set_searched(task.sheet.source.name, self._searched(task, None))

    def save(self, done: Iterable[tuple[Task, Outcome]]) -> None:
        """A sheet that fails keeps what was found on it before."""
        with self._database.transaction():
            for task, outcome in done:
                if not outcome.error:
                    self._replace(outcome, self._searched(task, outcome.unread))
                status = FAILED if outcome.error else DONE if outcome.unread is None else PARTIAL
                row = status, outcome.error or None, outcome.note or None, outcome.name
                self._execute(
                    "UPDATE sheets SET status = ?, error = ?, note = ? WHERE name = ?", row
                )
                signed = outcome.signature, outcome.name
                self._execute("UPDATE yolso_sheets SET signature = ? WHERE name = ?", signed)

    def tally(self) -> dict[str, Any]:
        """Bring the counts and extents up to date, and sum up the whole file."""
        tables = self._package.description.tables
        with self._database.transaction():
            self._execute(
                "UPDATE sheets SET trees = (SELECT count(*) FROM trees WHERE sheet = sheets.name), "
                "woods = (SELECT count(*) FROM woodland WHERE sheet = sheets.name)"
            )
            for name in tables.values():
                self._database.update_extent(name)
        query = "SELECT name, error FROM sheets WHERE status = ? ORDER BY name"
        totals = {"failed": self._execute(query, (FAILED,)).fetchall(), "unread_ha": 0}
        for layer in (SHEETS, TREES, WOODLAND):
            (totals[layer],) = self._execute(f"SELECT count(*) FROM {layer}").fetchone()  # nosec B608
        if UNREAD in tables:
            (totals["unread_ha"],) = self._execute("SELECT total(area_ha) FROM unread").fetchone()
        return totals

    def _enrol(self, sheet: PlacedSheet) -> None:
        """Its row of `sheets` is updated, since the user may have added fields to it."""
        source, footprint = sheet.source, sheet.footprint
        outline = footprint and shapely.transform(footprint, self._lattice.to_map)
        shape = encoded(outline, self._database.geometry(SHEETS)[1])
        query = "UPDATE sheets SET geom = ? WHERE name = ?"
        if not self._execute(query, (shape, source.name)).rowcount:
            self._package.insert(SHEETS, [Feature(outline, {"name": source.name})])
            self._execute("UPDATE yolso_sheets SET signature = '' WHERE name = ?", (source.name,))
        self._execute(
            "UPDATE sheets SET error = ?2, status = CASE WHEN ?2 IS NOT NULL THEN 'failed' "
            "WHEN status IN ('done', 'partial') THEN status ELSE 'pending' END WHERE name = ?1",
            (source.name, source.error or None),
        )
        stored = json.dumps(astuple(replace(source, path=lasting_path(source.path))))
        self._execute(
            "INSERT INTO yolso_sheets VALUES (?1, ?2, ?3, '') ON CONFLICT (name) DO UPDATE SET "
            "source = ?2, footprint = ?3, "
            "signature = CASE WHEN ?3 = footprint AND NOT ?4 THEN signature ELSE '' END",
            (source.name, stored, footprint and footprint.wkb, bool(source.error)),
        )

    def _searched(self, task: Task, unread: Any) -> Any:
        ground = task.ground & task.limit
        ground = union([ground if unread is None else ground - unread])
        return shapely.transform(ground, self._lattice.to_map)

    def _replace(self, outcome: Outcome, searched: Any) -> None:
        name, before = outcome.name, self._package.searched_on(outcome.name)
        ground = searched if before is None else union([before, searched])
        points = point_features(outcome.points, self._model, self._lattice, self._threshold)
        for point, sheet in zip(points, outcome.drawn_on, strict=True):
            point.fields["sheet"] = sheet
        self._ledger.withdraw(f"sheet {name}")
        self._ledger.write_stamps(f"sheet {name}", points, ground=ground)
        self.woods.replace(name, outcome.fragments)
        if self.parcels:
            self.parcels.replace(name, outcome.pieces)
        self._ledger.write("", WOODS, [], ground)
        self._package.set_searched(name, searched)
        if UNREAD in self._package.description.tables:
            self._execute("DELETE FROM unread WHERE sheet = ?", (name,))
            if outcome.unread is not None:
                fields = {"area_ha": self._lattice.hectares(outcome.unread), "sheet": name}
                outline = shapely.transform(outcome.unread, self._lattice.to_map)
                self._package.insert(UNREAD, [Feature(outline, fields)])
