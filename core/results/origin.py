"""Says whose a feature is: the model's, or the user's.

Each find carries a check code of its shape and values. It is the model's for as long as it still
matches that code. So any edit to any field, by any program, makes it the user's, and undoing the
edit gives it back. A feature without a code is the user's.
"""

import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import shapely

from ..features import Feature, Table
from .schema import CORRECTED_STATUSES, ORIGIN, ORNAMENT, SHEET_FIELD, TABLES

_NOT_VALUES = ORIGIN, "fid"
_GIVEN_BACK = "w"
"""It starts the code of a stamp that a wood gave back, which no later search may take away."""


def is_the_models(feature: Feature) -> bool:
    """Give it all of the feature's fields, the user's own too."""
    recorded = feature.fields.get(ORIGIN)
    return bool(recorded and feature.geometry) and recorded == _code(feature)


def is_annotated(stamp: Feature) -> bool:
    """Ornament has no code, so it is the user's only by a value in a field that they added."""
    own = {*TABLES[ORNAMENT].fields, *SHEET_FIELD}
    return any(value not in (None, "") for name, value in stamp.fields.items() if name not in own)


def is_given_back(feature: Feature) -> bool:
    """And untouched since."""
    return feature.fields.get(ORIGIN) == _GIVEN_BACK + _code(feature)


def as_given_back(stamp: Feature, fields: Collection[str]) -> Feature:
    found = as_found(stamp, fields)
    return Feature(found.geometry, found.fields | {ORIGIN: _GIVEN_BACK + _code(found)})


def as_found(feature: Feature, fields: Collection[str]) -> Feature:
    """A find as it goes into a table that has these fields."""
    found = Feature(feature.geometry, {n: v for n, v in feature.fields.items() if n in fields})
    if ORIGIN in fields and found.fields.get("status") not in CORRECTED_STATUSES:
        found.fields[ORIGIN] = _code(found)
    return found


def all_as_found(table: Table) -> Table:
    return replace(table, features=[as_found(each, table.fields) for each in table.features])


def _code(feature: Feature) -> str:
    """The same in every format, whatever it does to the order of rings and to the last digits."""
    shape = feature.geometry
    parts = [f"{edge:.10g}" for edge in shape.bounds]
    if not isinstance(shape, shapely.Point):
        parts += [f"{shape.area:.7g}", f"{shape.length:.7g}"]
    parts += sorted(
        f"{name.lower()}={_text(value)}"
        for name, value in feature.fields.items()
        if value is not None and value != "" and name not in _NOT_VALUES
    )
    return f"{zlib.crc32(ascii(parts).encode()):08x}"


def _text(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float | bool) else str(value)
