"""Results as they go into layers: the fields, the statuses and the rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

DETECTED, ACCEPTED, ADDED = TREE_STATUSES = ("detected", "accepted", "added")
"""What counts. Only these are in a `trees` or `woodland` layer."""
CANDIDATE, REJECTED = CANDIDATE_STATUSES = ("candidate", "rejected")
CORRECTED_STATUSES = (ACCEPTED, ADDED, REJECTED)

POINT_FIELDS: dict[str, type] = {"class": str, "confidence": float, "status": str}
WOODLAND_FIELDS: dict[str, type] = {**POINT_FIELDS, "area_ha": float}
UNREAD_FIELDS: dict[str, type] = {"area_ha": float}


@dataclass(frozen=True)
class Feature:
    geometry: Any
    """A Shapely point or polygon, in map coordinates."""
    fields: dict[str, Any]


@dataclass(frozen=True)
class Table:
    """One layer's worth of features."""

    name: str
    shape: str
    """Point, Polygon or MultiPolygon."""
    fields: dict[str, type]
    features: Iterable[Feature]
