"""A GeoPackage opened as SQLite, so that each group of changes is one transaction."""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely

from ..features import Feature

_WAIT_SECONDS = 30
_ENVELOPE_BYTES = 0, 32, 48, 48, 64
_WITH_ENVELOPE, _WITHOUT_ENVELOPE = 3, 1


class Database:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)
        self.execute = self._connection.execute
        # The triggers that keep a GeoPackage's spatial indexes expect the host to provide these.
        self._connection.create_function("ST_IsEmpty", 1, lambda blob: bool(blob[3] & 16))
        for index, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
            self._connection.create_function(name, 1, lambda blob, i=index: _bounds(blob)[i])

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def insert(self, layer: str, features: Iterable[Feature]) -> list[int]:
        """Add features, and return their ids. Layer and field names are the program's own."""
        query = "SELECT srs_id FROM gpkg_contents WHERE table_name = ?"
        (srs,) = self.execute(query, (layer,)).fetchone()
        ids = []
        for feature in features:
            values = _encoded(feature.geometry, srs), *feature.fields.values()
            ids.append(
                self.execute(_insertion(layer, tuple(feature.fields)), values).lastrowid or 0
            )
        return ids

    def row(self, layer: str, fid: int) -> Feature | None:
        found = self.execute(f"SELECT geom, class, status FROM {layer} WHERE fid = ?", (fid,))  # nosec B608
        return next(map(_feature, found), None)

    def delete(self, layer: str, fid: int) -> None:
        self.execute(f"DELETE FROM {layer} WHERE fid = ?", (fid,))  # nosec B608

    def near(self, layer: str, bounds: Sequence[float]) -> dict[int, Feature]:
        """By id, the features whose boxes meet `bounds`."""
        query = (
            f"SELECT fid, geom, class, status FROM rtree_{layer}_geom JOIN {layer} ON fid = id "  # nosec B608
            "WHERE maxx >= ? AND maxy >= ? AND minx <= ? AND miny <= ?"
        )
        return {fid: _feature(rest) for fid, *rest in self.execute(query, bounds)}

    def update_extent(self, layer: str) -> None:
        self.execute(
            "UPDATE gpkg_contents SET (min_x, min_y, max_x, max_y) = "  # nosec B608
            f"(SELECT min(minx), min(miny), max(maxx), max(maxy) FROM rtree_{layer}_geom), "
            "last_change = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE table_name = ?",
            (layer,),
        )


@lru_cache
def _insertion(layer: str, names: tuple[str, ...]) -> str:
    return f"INSERT INTO {layer} (geom, {', '.join(names)}) VALUES (?{', ?' * len(names)})"  # nosec B608


def _encoded(geometry: Any, srs: int) -> bytes | None:
    if geometry is None:
        return None
    if isinstance(geometry, shapely.Point):
        return struct.pack("<2sBBi", b"GP", 0, _WITHOUT_ENVELOPE, srs) + geometry.wkb
    left, bottom, right, top = geometry.bounds
    header = struct.pack("<2sBBi4d", b"GP", 0, _WITH_ENVELOPE, srs, left, right, bottom, top)
    return header + shapely.MultiPolygon(list(shapely.get_parts(geometry))).wkb


def _decoded(blob: bytes | None) -> Any:
    return blob and shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])


def _feature(row: Sequence[Any]) -> Feature:
    return Feature(_decoded(row[0]), {"class": row[1], "status": row[2]})


@lru_cache(1)
def _bounds(blob: bytes) -> tuple[float, ...]:
    return _decoded(blob).bounds
