"""Which sheet or wood each of a batch's features came from, so that it can be done again.

Whether a feature may be replaced is for `results.corrections` to say.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ..features import Feature
from ..results.corrections import Search, beside_annotated, merge, settled_stamps
from ..results.database import quoted
from ..results.origin import as_found, is_annotated, is_the_models
from ..results.package import Package, union
from ..results.schema import ORNAMENT, POINTS, WOODS, home_of

SCHEMA = (
    "CREATE TABLE yolso_written (owner TEXT, layer TEXT, fid INTEGER, "
    "PRIMARY KEY (layer, fid)) WITHOUT ROWID",
    "CREATE INDEX yolso_written_owner ON yolso_written (owner)",
)
_UNOWNED_ORNAMENT = (
    "NOT EXISTS (SELECT 1 FROM yolso_written WHERE layer = 'ornament' AND fid = {}.rowid)"
)
Rows = dict[tuple[str, int], Feature]


class Ledger:
    """A find that no sheet or wood owns is from an earlier model, the dock, or checked ground."""

    def __init__(self, package: Package) -> None:
        self._package, self._execute = package, package.database.execute
        self._radius = (package.description.symbol_height or 0) / 2

    def withdraw(self, owner: str) -> None:
        """Take out what an owner wrote, as if its ground had been searched and found empty."""
        owned = "rowid IN (SELECT fid FROM yolso_written WHERE owner = ? AND +layer = ?)"
        query = "SELECT DISTINCT +layer FROM yolso_written WHERE owner = ?"
        roles = {role for (role,) in self._execute(query, (owner,))}
        for pair in (POINTS, WOODS):
            old = {
                (role, fid): row
                for role in roles.intersection(pair)
                for fid, row in self._package.database.rows(role, owned, (owner, role))
                if row.geometry
            }
            if old:
                bounds = self._around([row.geometry for row in old.values()])
                at = Search(shapely.box(*bounds), self._radius, self._package.checked(bounds))
                self._merge("", pair, old, [], at)
        if ORNAMENT in roles & self._package.description.tables.keys():
            name = self._package.description.tables[ORNAMENT]
            rows = self._package.database.rows(name, owned, (owner, ORNAMENT))
            self._package.withdraw(ORNAMENT, [fid for fid, row in rows if not is_annotated(row)])
        self._execute("DELETE FROM yolso_written WHERE owner = ?", (owner,))

    def write_stamps(
        self,
        owner: str,
        points: Sequence[Feature],
        ornament: Sequence[Feature] = (),
        ground: Any = None,
    ) -> None:
        """`ground` is as for `write`."""
        package, shapes = self._package, [stamp.geometry for stamp in (*points, *ornament)]
        woods = package.decided_woods(self._around(shapes)) if shapes else []
        points, ornament = settled_stamps(points, ornament, woods, 2 * self._radius)
        self.write(owner, POINTS, points, ground)
        if ORNAMENT not in package.description.tables:
            return
        if ground is not None and not ground.is_empty:
            shapely.prepare(ground)
            name = package.description.tables[ORNAMENT]
            rows = package.database.near(
                name, ground.bounds, _UNOWNED_ORNAMENT.format(quoted(name))
            )
            stale = [f for f, r in rows if ground.intersects(r.geometry) and not is_annotated(r)]
            package.withdraw(ORNAMENT, stale)
        if ornament:
            old = package.rows(ORNAMENT, self._around(shapes)).values()
            ornament = beside_annotated(ornament, old, self._radius)
        self._insert_into(owner, ORNAMENT, ornament)

    def write(
        self, owner: str, pair: Sequence[str], new: Sequence[Feature], ground: Any = None
    ) -> None:
        """`ground` is what was searched, in map coordinates. Without it, the finds' own."""
        shapes = [find.geometry for find in new]
        if not shapes and (ground is None or ground.is_empty):
            return
        package, bounds = self._package, self._around([*shapes, ground])
        query = "SELECT 1 FROM yolso_written WHERE layer = ? AND fid = ?"
        old = {
            (role, fid): row
            for role in pair
            for fid, row in package.rows(role, bounds).items()
            if not (self._execute(query, (role, fid)).fetchone() and is_the_models(row))
        }
        checked, removed = package.checked(bounds), package.removed(pair, bounds)
        if old or removed or not checked.is_empty:
            searched = union(shapes) if ground is None else ground
            self._merge(owner, pair, old, new, Search(searched, self._radius, checked, removed))
        else:
            self._insert(owner, pair, new)

    def rewrite(self, owner: str, role: str, new: Sequence[Feature]) -> None:
        """For parcels and boundaries, once they have made room for the `edited` ones."""
        owned = "rowid IN (SELECT fid FROM yolso_written WHERE owner = ?)"
        rows = self._package.database.rows(self._package.description.tables[role], owned, (owner,))
        self._package.withdraw(role, [fid for fid, row in rows if is_the_models(row)])
        self._execute("DELETE FROM yolso_written WHERE owner = ?", (owner,))
        self._insert_into(owner, role, new)

    def disown_woods(self) -> None:
        self._execute("DELETE FROM yolso_written WHERE owner LIKE 'wood %'")

    def _merge(
        self, owner: str, pair: Sequence[str], old: Rows, new: Sequence[Feature], at: Search
    ) -> None:
        keys, (stale, added) = list(old), merge(pair, list(old.values()), new, at)
        for role in pair:
            self._package.withdraw(role, [keys[i][1] for i in stale if keys[i][0] == role])
        self._insert(owner, pair, added)

    def _insert(self, owner: str, pair: Sequence[str], finds: Sequence[Feature]) -> None:
        for role in pair:
            if own := [find for find in finds if home_of(pair, find.fields["status"]) == role]:
                self._insert_into(owner, role, own)

    def _insert_into(self, owner: str, role: str, finds: Sequence[Feature]) -> None:
        fields = self._package.fields(role)
        fids = self._package.insert(role, (as_found(find, fields) for find in finds))
        for fid in fids if owner else ():
            self._execute(
                "INSERT OR REPLACE INTO yolso_written (owner, layer, fid) VALUES (?, ?, ?)",
                (owner, role, fid),
            )

    def _around(self, shapes: Sequence[Any]) -> list[float]:
        return (shapely.total_bounds(shapes) + np.array([-1, -1, 1, 1]) * self._radius).tolist()
