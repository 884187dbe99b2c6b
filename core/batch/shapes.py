"""What each sheet hands on to a later join, kept in the output with a spatial index."""

from collections.abc import Iterator, Sequence
from typing import Any

import shapely

from ..results.database import Database, quoted


class SheetShapes:
    """A table `yolso_<name>s` of an id, a sheet, some columns, and a shape in lattice pixels."""

    def __init__(self, database: Database, name: str, columns: Sequence[str]) -> None:
        self._execute = database.execute
        self._table, self._boxes = quoted(f"yolso_{name}s"), quoted(f"yolso_{name}_boxes")
        self._execute(
            f"CREATE TABLE IF NOT EXISTS {self._table} (id INTEGER PRIMARY KEY AUTOINCREMENT, "
            f"sheet TEXT, {', '.join(columns)}, shape BLOB)"
        )
        self._execute(f"CREATE INDEX IF NOT EXISTS yolso_{name}s_sheet ON {self._table} (sheet)")
        self._execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {self._boxes} "
            "USING rtree_i32 (id, minx, maxx, miny, maxy)"
        )

    def add(self, sheet: str, values: Sequence[Any], shape: Any, over: int | None = None) -> int:
        """`over` is the id of one that it replaces."""
        marks = ", ".join("?" * (len(values) + 3))
        query = f"REPLACE INTO {self._table} VALUES ({marks})"
        number = self._execute(query, (over, sheet, *values, shape.wkb)).lastrowid or 0
        left, top, right, bottom = shape.bounds
        box = number, left, right, top, bottom
        self._execute(f"REPLACE INTO {self._boxes} VALUES (?, ?, ?, ?, ?)", box)
        return number

    def remove(self, sheet: str | None) -> None:
        """None is every sheet."""
        where, values = ("1", ()) if sheet is None else ("sheet = ?", (sheet,))
        own = f"FROM {self._table} WHERE {where}"
        self._execute(f"DELETE FROM {self._boxes} WHERE id IN (SELECT id {own})", values)  # nosec B608
        self._execute(f"DELETE {own}", values)

    def near(self, bounds: Sequence[float]) -> list[int]:
        """The ids of those whose boxes meet `bounds`."""
        return self._boxed("maxx >= ? AND maxy >= ? AND minx <= ? AND miny <= ?", bounds)

    def inside(self, bounds: Sequence[float]) -> list[int]:
        return self._boxed("minx >= ? AND miny >= ? AND maxx <= ? AND maxy <= ?", bounds)

    def rows(self, numbers: Sequence[int]) -> Iterator[tuple[Any, ...]]:
        """The sheet, the columns and the shape of each."""
        for number in numbers:
            query = f"SELECT * FROM {self._table} WHERE id = ?"  # nosec B608
            _, *values, shape = self._execute(query, (number,)).fetchone()
            yield *values, shapely.from_wkb(shape)

    def _boxed(self, where: str, bounds: Sequence[float]) -> list[int]:
        query = f"SELECT id FROM {self._boxes} WHERE {where}"  # nosec B608
        return [number for (number,) in self._execute(query, bounds)]
