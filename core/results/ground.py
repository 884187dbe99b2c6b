"""What a search tells of the ground, as against its finds. None of it is the user's to decide."""

from dataclasses import dataclass, replace
from typing import Any

import shapely

from ..features import Feature
from .corrections import Surroundings, beside_annotated
from .description import BATCH, Description
from .finds import Finds
from .origin import is_annotated
from .package import Package, union
from .schema import EDITED, ORNAMENT, SHEET_FIELD, UNREAD, table


@dataclass
class GroundChange:
    """To the searched ground, the description, and the tables that a review does not edit."""

    sheet: str
    searched: Any
    description: Description
    rows: dict[str, tuple[list[int], list[Feature]]]
    """By role, the ids that go and the features that come."""

    def swap(self, package: Package) -> None:
        """Make the change, and become its reverse."""
        was, searched = package.description, package.searched_on(self.sheet)
        with package.database.transaction():
            package.set_searched(self.sheet, self.searched)
            package.describe(replace(self.description, tables=was.tables))
            rows = {role: package.exchange(role, *change) for role, change in self.rows.items()}
        self.searched, self.description, self.rows = searched, was, rows


def ground_change(package: Package, finds: Finds, around: Surroundings) -> GroundChange:
    """The package gains any table that the change needs, but is not changed otherwise."""
    old, sheet = package.description, around.sheet or ""
    roles = [r for r in finds.tables if r not in EDITED and (r in old.tables or finds.features(r))]
    package.add_tables(table(role, (), SHEET_FIELD if sheet else {}) for role in roles)
    searched, rows = union([package.searched_on(sheet), finds.searched]), {}
    shapely.prepare(finds.searched)
    for role in roles:
        near = {
            fid: row
            for fid, row in package.rows(
                role, None if role == UNREAD else finds.searched.bounds
            ).items()
            if role == UNREAD or finds.searched.intersects(row.geometry.point_on_surface())
        }
        new = finds.features(role)
        if role == UNREAD:
            new = _still_unread([*near.values(), *new], searched, around)
        elif role == ORNAMENT:
            new = beside_annotated(new, near.values(), around.symbol / 2)
            near = {fid: row for fid, row in near.items() if not is_annotated(row)}
        rows[role] = list(near), [Feature(f.geometry, {"sheet": sheet} | f.fields) for f in new]
    # A batch's description is of its run, whatever is tried on one of its sheets.
    new_model = replace(
        finds.description,
        **{name: getattr(old, name) for name in ("id", "maker", "title")},
        point_classes=old.point_classes,
        region_classes=old.region_classes,
    ).with_classes(finds.description.point_classes, finds.description.region_classes)
    return GroundChange(sheet, searched, old if old.maker == BATCH else new_model, rows)


def _still_unread(parts: list[Feature], searched: Any, around: Surroundings) -> list[Feature]:
    unread, taken = [], searched
    for part in parts:
        pieces = shapely.get_parts(union([part.geometry - taken]))
        taken = taken | part.geometry
        if kept := [piece for piece in pieces if piece.area > around.symbol**2]:
            rest = shapely.MultiPolygon(kept)
            unread.append(Feature(rest, part.fields | {"area_ha": around.hectares(rest)}))
    return unread
