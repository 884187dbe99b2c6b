"""Keeps each sheet's woodland fragments, and joins again only the woods that have changed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely

from ..detection.fragments import Fragment
from ..detection.points import Points
from ..detection.results import ornament_features, point_features, wood_features
from ..detection.woodland import filled_outline, join_woods
from ..features import Feature
from ..feedback import Feedback
from ..network.model import Model
from ..raster.lattice import Lattice
from ..results.database import Database
from ..results.schema import WOODS
from .ledger import Ledger
from .plan import Plan
from .shapes import SheetShapes

# `wood` numbers a group of touching fragments, and is NULL until they have been joined.
_COLUMNS = "wood INTEGER", "kind INTEGER", "sums BLOB"
_SCHEMA = (
    "CREATE INDEX IF NOT EXISTS yolso_fragments_wood ON yolso_fragments (wood)",
    "CREATE TABLE IF NOT EXISTS yolso_fragment_details (id INTEGER PRIMARY KEY, "
    "unenclosed INTEGER, links BLOB, stamps BLOB)",
    "CREATE TRIGGER IF NOT EXISTS yolso_fragment_deleted AFTER DELETE ON yolso_fragments "
    "BEGIN DELETE FROM yolso_fragment_details WHERE id = old.id; END",
)
_WOODS_A_TRANSACTION = 200

Group = dict[int, tuple[str, Fragment]]


class Woods:
    def __init__(
        self, database: Database, ledger: Ledger, model: Model, lattice: Lattice, threshold: float
    ) -> None:
        self._database, self._execute, self._ledger = database, database.execute, ledger
        self._model, self._lattice, self._threshold = model, lattice, threshold
        self._fragments = SheetShapes(database, "fragment", _COLUMNS)
        self._left_to_the_end: set[int] = set()
        for statement in _SCHEMA:
            self._execute(statement)

    def replace(self, sheet: str, fragments: Sequence[Fragment]) -> None:
        query = "SELECT DISTINCT wood FROM yolso_fragments WHERE sheet = ?"
        for (wood,) in self._execute(query, (sheet,)).fetchall():
            self._dissolve(wood)
        self._fragments.remove(sheet)
        for each in fragments:
            number = self._fragments.add(sheet, (None, each.kind, _bytes(each.votes)), each.outline)
            row = number, each.unenclosed, _bytes(each.links), _bytes(each.stamps.as_rows())
            self._execute("INSERT INTO yolso_fragment_details VALUES (?, ?, ?, ?)", row)

    def clear(self) -> None:
        self._fragments.remove(None)

    def join(self, plan: Plan, feedback: Feedback) -> None:
        (waiting,) = self._execute(
            "SELECT count(*) FROM yolso_fragments WHERE wood IS NULL"
        ).fetchone()
        joined = 0
        while self._unjoined() is not None:
            feedback.progress(min(joined / waiting, 1), "Joining woods")
            with self._database.transaction():
                for _ in range(_WOODS_A_TRANSACTION):
                    if (seed := self._unjoined()) is not None:
                        group = self._group_of(seed, feedback, lambda *_: False)
                        joined += self._finish(seed, group, plan)

    def join_early(
        self, sheet: str, plan: Plan, may_grow: Callable[[Any], bool], feedback: Feedback
    ) -> None:
        """Join a sheet's woods while others are searched, but for any that may yet grow."""

        def waits(number: int, outline: Any) -> bool:
            return number in self._left_to_the_end or may_grow(outline)

        query = "SELECT id FROM yolso_fragments WHERE sheet = ? AND +wood IS NULL"
        met: set[int] = set()
        with self._database.transaction():
            for (seed,) in self._execute(query, (sheet,)).fetchall():
                if seed not in met:
                    met.update(group := self._group_of(seed, feedback, waits))
                    if any(waits(number, each.outline) for number, (_, each) in group.items()):
                        self._left_to_the_end.update(group)
                    else:
                        self._finish(seed, group, plan)

    def _unjoined(self) -> int | None:
        row = self._execute("SELECT id FROM yolso_fragments WHERE wood IS NULL LIMIT 1").fetchone()
        return row and row[0]

    def _finish(self, seed: int, group: Group, plan: Plan) -> int:
        members = sorted(group.values(), key=lambda m: (m[1].outline.bounds, m[1].kind, m[0]))
        fragments = [fragment for _, fragment in members]
        outlines = shapely.STRtree([fragment.outline for fragment in fragments])
        limit = plan.limit(shapely.box(*shapely.total_bounds(outlines.geometries)))
        woods, stamps = join_woods(fragments, self._model, limit)

        def with_sheets(features: list[Feature]) -> list[Feature]:
            places = shapely.point_on_surface(np.array([f.geometry for f in features], object))
            nearest = outlines.query_nearest(self._lattice.place(places), all_matches=False)[1]
            return [
                Feature(feature.geometry, feature.fields | {"sheet": members[index][0]})
                for feature, index in zip(features, nearest, strict=True)
            ]

        owner, placing = f"wood {seed}", (self._model, self._lattice)
        self._ledger.write(owner, WOODS, with_sheets(wood_features(woods, *placing)))
        points = point_features(stamps, *placing, self._threshold)
        ornament = ornament_features(stamps, *placing, self._threshold)
        self._ledger.write_stamps(owner, with_sheets(points), with_sheets(ornament))
        for number in group:
            self._execute("UPDATE yolso_fragments SET wood = ? WHERE id = ?", (seed, number))
        return len(group)

    def _group_of(self, seed: int, feedback: Feedback, stop: Callable[[int, Any], bool]) -> Group:
        """The fragments that touch the seed through one another, and those in their pinholes.

        It is cut short at any for which `stop` holds, so that a forest is not walked many times.
        """
        group: Group = {}
        seen: dict[int, tuple[Any, ...]] = {}
        frontier = [self._take(seed, next(self._fragments.rows([seed])), group)]
        while frontier:
            feedback.check()
            outline = group[number := frontier.pop()][1].outline
            if stop(number, outline):
                return group
            frontier += self._take_touching(outline, group, seen)
        outlines = [each.outline for _, each in group.values()]
        bounds = shapely.total_bounds(outlines).tolist()
        if not group.keys() >= {*self._fragments.inside(bounds)}:
            self._take_touching(filled_outline(outlines, self._model), group, seen)
        return group

    def _take_touching(
        self, outline: Any, group: Group, seen: dict[int, tuple[Any, ...]]
    ) -> list[int]:
        near = [number for number in self._fragments.near(outline.bounds) if number not in group]
        unseen = [number for number in near if number not in seen]
        seen.update(zip(unseen, self._fragments.rows(unseen), strict=True))
        shapely.prepare(outline)
        touching = [number for number in near if outline.intersects(seen[number][-1])]
        shapely.destroy_prepared(outline)
        return [self._take(number, seen[number], group) for number in touching]

    def _take(self, number: int, row: tuple[Any, ...], group: Group) -> int:
        sheet, wood, kind, sums, outline = row
        self._dissolve(wood)
        # Format 1 has no details, and more sums after the votes.
        query = "SELECT unenclosed, links, stamps FROM yolso_fragment_details WHERE id = ?"
        unenclosed, links, stamps = self._execute(query, (number,)).fetchone() or (0, b"", b"")
        votes = np.frombuffer(sums, "<f8")[: len(self._model.region_classes)]
        places = np.frombuffer(links, "<f8").reshape(-1, 2)
        points = Points.from_rows(np.frombuffer(stamps, "<f8"))
        group[number] = sheet, Fragment(outline, kind, votes, bool(unenclosed), places, points)
        return number

    def _dissolve(self, wood: int | None) -> None:
        if wood is not None:
            self._ledger.withdraw(f"wood {wood}")
            self._execute("UPDATE yolso_fragments SET wood = NULL WHERE wood = ?", (wood,))


def _bytes(numbers: Any) -> bytes:
    return np.asarray(numbers, "<f8").tobytes()
