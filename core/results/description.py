"""What a result says of itself, and the private tables that hold that."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import OutputError
from ..network.model import Model
from .database import Database, literal, quoted
from .schema import FORMAT_VERSION, WATCHED, WOODS

DETECT, BATCH, FIND, DOCK = "detect", "detectsheets", "findsymbols", "dock"
_PRIVATE_TABLES = (
    "CREATE TABLE IF NOT EXISTS yolso_results (fid INTEGER PRIMARY KEY, id TEXT UNIQUE, "
    "version INTEGER, description TEXT)",
    # Listing one plain table keeps GDAL from offering the other private ones as layers.
    "INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier) "
    "VALUES ('yolso_results', 'attributes', 'yolso_results')",
    "CREATE TABLE IF NOT EXISTS yolso_searched (result TEXT, sheet TEXT, shape BLOB, "
    "PRIMARY KEY (result, sheet))",
    "CREATE TABLE IF NOT EXISTS yolso_removed (id INTEGER PRIMARY KEY, result TEXT, role TEXT, "
    "feature INTEGER, shape BLOB)",
)


@dataclass(frozen=True)
class Description:
    maker: str
    """The name of the algorithm that wrote it, and that alone may replace it."""
    title: str = ""
    point_classes: tuple[str, ...] = ()
    region_classes: tuple[str, ...] = ()
    map_file: str = ""
    web_map: str = ""
    """A web map's `map_identity`. Its address is never kept."""
    model: str = ""
    """Its name."""
    fingerprint: str = ""
    chosen_model: str = ""
    """A bundled model's file, if it was chosen from the map."""
    threshold: float | None = None
    symbol_size: float | None = None
    symbol_metres: float | None = None
    """These two are as the user gave them."""
    symbol_height: float | None = None
    """In the units of the CRS."""
    georeferenced: bool = True
    reviewable: bool = True
    """False for tables that are no result, such as a summary."""
    tables: dict[str, str] = field(default_factory=dict)
    """By role, their names in its GeoPackage."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    version: int = FORMAT_VERSION

    def with_model(self, model: Model, threshold: float | None) -> "Description":
        """Earlier classes stay, since corrections may have them."""
        return replace(
            self.with_classes(model.point_classes, model.region_classes),
            model=model.name,
            fingerprint=model.fingerprint(),
            threshold=model.threshold if threshold is None else threshold,
        )

    def with_classes(self, points: Any, regions: Any) -> "Description":
        return replace(
            self,
            point_classes=tuple(dict.fromkeys((*self.point_classes, *points))),
            region_classes=tuple(dict.fromkeys((*self.region_classes, *regions))),
        )

    def classes(self, role: str) -> tuple[str, ...]:
        return self.region_classes if role in WOODS else self.point_classes

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Description":
        try:
            values = json.loads(text)
            if values["version"] > FORMAT_VERSION:
                raise OutputError("This result was written by a newer YOLSO. Upgrade the plugin.")
            known = cls(**{n: v for n, v in values.items() if n in cls.__dataclass_fields__})
            return known.with_classes((), ())
        except (KeyError, TypeError, ValueError) as error:
            raise OutputError(f"A result's description is damaged: {error!r}.") from error


def stored_descriptions(database: Database) -> list[Description]:
    """Each without the tables that the user has dropped or renamed."""
    if "yolso_results" not in (names := database.names()):
        return []
    rows = database.execute("SELECT description FROM yolso_results ORDER BY fid")
    return [
        replace(each, tables={role: name for role, name in each.tables.items() if name in names})
        for each in (Description.from_json(text) for (text,) in rows)
    ]


def storing(description: Description) -> Iterator[str]:
    """The SQL that writes a description, or takes it out if it has no tables left."""
    key = literal(description.id)
    yield from _PRIVATE_TABLES
    if description.tables:
        yield (
            f"INSERT INTO yolso_results VALUES (NULL, {key}, {description.version:d}, "  # nosec B608
            f"{literal(description.to_json())}) ON CONFLICT (id) DO UPDATE SET "
            "version = excluded.version, description = excluded.description"
        )
    else:
        yield f"DELETE FROM yolso_results WHERE id = {key}"  # nosec B608
        yield f"DELETE FROM yolso_searched WHERE result = {key}"  # nosec B608
        yield f"DELETE FROM yolso_removed WHERE result = {key}"  # nosec B608


def watching(description: Description, role: str, column: str = "geom") -> Iterator[str]:
    """The SQL for triggers that note where a feature was, whatever program deletes or moves it."""
    if description.reviewable and role in WATCHED:
        shape, name = quoted(column), quoted(description.tables[role])
        note = (
            f"INSERT INTO yolso_removed VALUES (NULL, {literal(description.id)}, "  # nosec B608
            f"{literal(role)}, OLD.rowid, OLD.{shape})"
        )
        for suffix, event in (
            ("deleted", f"DELETE ON {name}"),
            ("moved", f"UPDATE OF {shape} ON {name} WHEN OLD.{shape} IS NOT NEW.{shape}"),
        ):
            trigger = quoted(f"yolso_{description.id}_{role}_{suffix}")
            yield f"CREATE TRIGGER IF NOT EXISTS {trigger} AFTER {event} BEGIN {note}; END"
