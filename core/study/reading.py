"""Brings layers onto the plane as arrays. Only a batch of rows is in memory at a time."""

import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import shapely

from ..arrays import Array, Floats, Ints
from ..dataset.labels import area_of
from ..errors import LimitError, RasterError, YolsoError
from ..feedback import SILENT, Feedback
from ..results.schema import CANDIDATE_STATUSES
from ..results.words import counted
from .layers import NO_PLACES, Box, Layer, has_place
from .pieces import Pieces
from .plane import Plane

MOST_FEATURES = 50_000_000
_BATCH = 20_000


@dataclass(frozen=True)
class Categories:
    """A text field of many features. Letter case and outer spaces make no difference."""

    names: list[str]
    """The empty string stands for no value."""
    codes: Ints


@dataclass(frozen=True)
class Trees:
    xy: Floats
    classes: Categories
    settings: Categories


@dataclass(frozen=True)
class Woods:
    shapes: Array
    classes: Categories


class Records:
    """All the fields of a layer's features, by index, in a file that SQLite deletes."""

    def __init__(self, fields: dict[str, type]) -> None:
        self.fields, self._store = fields, sqlite3.connect("")
        columns = ", ".join(f"c{index}" for index in range(len(fields) + 1))
        self._store.execute(f"CREATE TABLE records ({columns})")
        self._insert = f"INSERT INTO records VALUES (NULL{', ?' * len(fields)})"  # nosec B608

    def extend(self, rows: Sequence[Sequence[Any]]) -> None:
        self._store.executemany(self._insert, rows)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        found = self._store.execute("SELECT * FROM records WHERE rowid = ?", (index + 1,))
        return found.fetchone()[1:]

    def close(self) -> None:
        self._store.close()


def batches(
    layer: Layer,
    names: Sequence[str],
    feedback: Feedback = SILENT,
    boxes: Sequence[Box] | None = None,
    every_status: bool = False,
) -> Iterator[tuple[Array, list[Sequence[Any]]]]:
    """Shapes in the layer's own CRS and their values, less near misses and rejections."""
    if layer.count > MOST_FEATURES:
        raise LimitError(
            f"{layer.name} has {layer.count:,} features, and the limit is {MOST_FEATURES:,}."
        )
    check_text([names], layer)
    # In an inventory, a `candidate` is a real tree that may prove a veteran.
    status = None if every_status or not layer.field("confidence") else layer.field("status")
    asked = [*names, status] if status and status not in names else list(names)
    rows, done, usable, placeless = layer.rows(asked, boxes), 0, 0, 0
    while batch := list(islice(rows, _BATCH)):
        feedback.check()
        done += len(batch)
        feedback.progress(min(1, done / max(layer.count, 1)))
        if status:
            at = asked.index(status)
            batch = [row for row in batch if _plain(row[1][at]) not in CANDIDATE_STATUSES]
        shapes = shapely.from_wkb(np.array([row[0] for row in batch], object), on_invalid="ignore")
        placed = has_place(shapes)
        usable += int(placed.sum())
        # A spreadsheet's blank rows are not features.
        placeless += sum(any(batch[at][1]) or not asked for at in np.flatnonzero(~placed))
        yield shapes[placed], [batch[at][1][: len(names)] for at in np.flatnonzero(placed).tolist()]
    if placeless and not usable and boxes is None:
        raise YolsoError(NO_PLACES.format(layer.name))
    if placeless:
        feedback.warn(f"Left out {counted(placeless, 'row')} of {layer.name} with no usable place.")


def read_trees(
    layer: Layer,
    plane: Plane,
    feedback: Feedback = SILENT,
    records: Records | None = None,
    boxes: Sequence[Box] | None = None,
) -> Trees:
    """Each point of a multipoint is a tree, and a crown's outline is a tree at its centre."""
    places: list[Floats] = [np.zeros((0, 2))]
    coders = _coders(layer, ("class", "setting"), records)
    for shapes, values in batches(layer, coders[0].asked, feedback, boxes):
        if (dimensions := shapely.get_dimensions(shapes)).any():
            if (dimensions == 1).any():
                raise YolsoError(f"The trees must be points, and {layer.name} has lines.")
            shapes[dimensions == 2] = shapely.centroid(shapes[dimensions == 2])
        xy, rows = shapely.get_coordinates(shapes, return_index=True)
        with _converting(shapes, layer):
            places.append(plane.from_map(xy, layer.crs))
        _note([values[row] for row in rows.tolist()], coders, records, layer)
    return Trees(np.vstack(places), *(coder.categories() for coder in coders))


def read_woods(
    layer: Layer,
    plane: Plane,
    feedback: Feedback = SILENT,
    records: Records | None = None,
    boxes: Sequence[Box] | None = None,
) -> Woods:
    outlines, coders = [np.zeros(0, object)], _coders(layer, ("class",), records)
    for shapes, values in batches(layer, coders[0].asked, feedback, boxes):
        outlines.append(placed_polygons(shapes, layer, plane))
        _note(values, coders, records, layer)
    return Woods(np.concatenate(outlines), coders[0].categories())


def read_ground(layer: Layer, plane: Plane, feedback: Feedback = SILENT) -> Pieces:
    """All that a layer's polygons cover, once."""
    read = batches(layer, [], feedback, every_status=True)
    outlines = [placed_polygons(shapes, layer, plane) for shapes, _ in read]
    every = np.concatenate([np.zeros(0, object), *outlines])
    return Pieces.of(every, feedback).disjoint(feedback).owned_by(0)


def placed_polygons(shapes: Array, layer: Layer, plane: Plane) -> Array:
    if (shapely.get_dimensions(shapes) < 2).any():
        raise YolsoError(f"{layer.name} must be polygons, and it has points or lines.")
    with _converting(shapes, layer):
        return mended(plane.place(shapes, layer.crs))


def mended(shapes: Array) -> Array:
    for at in np.flatnonzero(~shapely.is_valid(shapes)):
        shapes[at] = area_of(shapes[at])
    return shapes


def check_text(values: Sequence[Sequence[Any]], layer: Layer) -> None:
    """GDAL hands over the bytes that it could not decode as surrogates."""
    try:
        "".join(v for row in values for v in row if isinstance(v, str)).encode()
    except UnicodeError:
        raise YolsoError(
            f"{layer.name} has text in an unknown encoding. Save it as UTF-8."
        ) from None


@contextmanager
def _converting(shapes: Array, layer: Layer) -> Iterator[None]:
    """PROJ names neither the layer nor the value that it could not convert."""
    try:
        yield
    except RasterError as error:
        span = "{:.8g}, {:.8g} to {:.8g}, {:.8g}".format(*shapely.total_bounds(shapes))
        raise YolsoError(f"{layer.name} has coordinates from {span}. {error}") from error


class _Coder:
    def __init__(self, asked: list[str], field: str | None) -> None:
        self.asked, self._at = asked, asked.index(field) if field else None
        self._seen: dict[Any, int] = {}
        self._codes = [np.zeros(0, np.int32)]

    def extend(self, rows: Sequence[Sequence[Any]]) -> None:
        values = [None] * len(rows) if self._at is None else (row[self._at] for row in rows)
        codes = [self._seen.setdefault(value, len(self._seen)) for value in values]
        self._codes.append(np.array(codes, np.int32))

    def categories(self) -> Categories:
        names = sorted(set(map(_plain, self._seen)))
        ranks = {name: rank for rank, name in enumerate(names)}
        merged = np.array([ranks[_plain(value)] for value in self._seen], np.int32)
        return Categories(names, merged[np.concatenate(self._codes)])


def _coders(layer: Layer, names: Sequence[str], records: Records | None) -> list[_Coder]:
    fields = [layer.field(name) for name in names]
    asked = list(records.fields) if records else [field for field in fields if field]
    return [_Coder(asked, field) for field in fields]


def _note(
    values: Sequence[Sequence[Any]], coders: list[_Coder], records: Records | None, layer: Layer
) -> None:
    check_text(values, layer)
    for coder in coders:
        coder.extend(values)
    if records:
        records.extend(values)


def _plain(value: Any) -> str:
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip().lower()
