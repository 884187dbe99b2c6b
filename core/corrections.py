"""The one rule by which a new result gives way to what a user has already decided."""

from collections.abc import Sequence

import numpy as np
import shapely

from .features import Feature

_WORTH_KEEPING = 0.5
"""A new wood is dropped if less than this share of it lies outside the corrected ones."""


def without_corrected(
    new_points: Sequence[Feature], corrected_points: Sequence[Feature], radius: float
) -> list[Feature]:
    """The new points, less the one nearest to each accepted, added or rejected point.

    `radius` is in map units; half a symbol suits. A tree that touches a corrected one stays.
    """
    places = shapely.STRtree([feature.geometry for feature in new_points])
    decided = np.array([feature.geometry for feature in corrected_points], object)
    taken = set(places.query_nearest(decided, radius, all_matches=False)[1])
    return [feature for index, feature in enumerate(new_points) if index not in taken]


def without_corrected_woods(
    new_woods: Sequence[Feature], corrected_woods: Sequence[Feature]
) -> list[Feature]:
    """The new woods, cut back from the ground of accepted, added and rejected ones."""
    outlines = shapely.make_valid(np.array([wood.geometry for wood in corrected_woods], object))
    decided, kept = shapely.STRtree(outlines), []
    for wood in new_woods:
        near = outlines[decided.query(wood.geometry, "intersects")]
        rest = wood.geometry - shapely.union_all(near) if len(near) else wood.geometry
        share = rest.area / wood.geometry.area
        if share > 1 - 1e-6:  # At most they share an edge.
            kept.append(wood)
        elif share >= _WORTH_KEEPING:
            hectares = wood.fields.get("area_ha")
            kept.append(Feature(rest, wood.fields | {"area_ha": hectares and hectares * share}))
    return kept
