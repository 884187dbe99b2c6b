"""The tables of a result, their fields and their statuses. docs/results.md gives the format.

To add a field or a table, add it to `TABLES`. Older files gain it when they are next written to.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..features import Feature, Table

FORMAT_VERSION = 2

DETECTED, ACCEPTED, ADDED = TREE_STATUSES = ("detected", "accepted", "added")
"""What counts. Only these are in a `trees` or `woodland` layer."""
CANDIDATE, REJECTED = CANDIDATE_STATUSES = ("candidate", "rejected")
UNDECIDED_STATUSES = (DETECTED, CANDIDATE)
CORRECTED_STATUSES = (ACCEPTED, ADDED, REJECTED)
STATUSES = (*TREE_STATUSES, *CANDIDATE_STATUSES)

BOUNDARY, OPEN = "boundary", "open"
"""A tree's `setting`."""

POINTS = TREES, CANDIDATES = "trees", "candidates"
WOODS = WOODLAND, REJECTED_WOODS = "woodland", "rejected_woodland"
"""In each pair the first holds what counts, and the second what does not."""
CHECKED, SEARCHED, UNREAD, SHEETS = "checked", "searched", "unread", "sheets"
ORNAMENT, PARCELS, BOUNDARIES = "ornament", "parcels", "boundaries"
EDITED = (*POINTS, *WOODS, CHECKED)
"""The tables that a review changes."""
WATCHED = (*POINTS, *WOODS, PARCELS, BOUNDARIES)
"""Those from which a deletion is remembered."""

POINT_FIELDS: dict[str, type] = {"class": str, "confidence": float, "status": str}
WOODLAND_FIELDS: dict[str, type] = {**POINT_FIELDS, "area_ha": float}
"""What a label has, in a result or in a dataset."""
UNREAD_FIELDS: dict[str, type] = {"area_ha": float}
SHEET_FIELD: dict[str, type] = {"sheet": str}
ORIGIN = "found_as"
"""The field in which `origin.py` records what the model found."""


@dataclass(frozen=True)
class Definition:
    title: str
    shape: str
    fields: dict[str, type]


_STAMP = {**POINT_FIELDS, "setting": str}
_TREE = {**_STAMP, ORIGIN: str}
_PARCEL = {"area_ha": float, "acres": float, "cover": str, "trees": int, "whole": bool}
_LINE = {"length_m": float, "trees": int}
_WOOD = {**WOODLAND_FIELDS, ORIGIN: str}
_SHEET = {"name": str, "status": str, "trees": int, "woods": int, "error": str, "note": str}
TABLES = {
    TREES: Definition("Trees", "Point", _TREE),
    CANDIDATES: Definition("Near misses", "Point", _TREE),
    ORNAMENT: Definition("Ornament", "Point", _STAMP),
    WOODLAND: Definition("Woodland", "MultiPolygon", _WOOD),
    REJECTED_WOODS: Definition("Rejected woods", "MultiPolygon", _WOOD),
    BOUNDARIES: Definition("Boundaries", "LineString", {**_LINE, ORIGIN: str}),
    PARCELS: Definition("Parcels", "MultiPolygon", {**_PARCEL, ORIGIN: str}),
    CHECKED: Definition("Checked", "MultiPolygon", {}),
    UNREAD: Definition("Not read", "MultiPolygon", UNREAD_FIELDS),
    SEARCHED: Definition("Searched ground", "MultiPolygon", UNREAD_FIELDS),
    SHEETS: Definition("Sheets", "MultiPolygon", _SHEET),
}
"""By role, in the order of the legend. A table is named after its role, unless that is taken."""
_OTHER_NAMES = {"symbols": TREES}


def role_of(name: str) -> str:
    return _OTHER_NAMES.get(name, name)


def table(
    role: str, features: Iterable[Feature] = (), more_fields: Mapping[str, type] | None = None
) -> Table:
    definition = TABLES[role]
    return Table(role, definition.shape, {**definition.fields, **(more_fields or {})}, features)


def home_of(pair: Sequence[str], status: str | None) -> str:
    """The table of `POINTS` or `WOODS` in which a feature with this status belongs."""
    return pair[status in CANDIDATE_STATUSES]
