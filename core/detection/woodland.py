"""Joins fragments into finished woods: smooth, without pinholes, and of one class each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..network.model import Model
from .boundaries import grain
from .fragments import Fragment, merged, touching
from .outlines import polygons, smoothed
from .stands import stands_of

# Areas are in symbol boxes, each about 0.01 ha for the bundled model.
SMALLEST_WOOD = 5
SMALLEST_CLEARING = 30
LEAST_CONFIDENCE = 0.7


@dataclass(frozen=True)
class Wood:
    outline: Any
    kind: int
    confidence: float


def join_woods(fragments: Sequence[Fragment], model: Model, limit: Any) -> list[Wood]:
    """Woods in lattice pixels, cut to the polygon `limit`."""
    groups = touching(fragments)
    wholes = [merged(group) for group in groups]
    outlines = [filled_outline([whole], model) for whole in wholes]
    # A patch inside a clearing that was filled is already part of the wood round it.
    inner, outer = shapely.STRtree(outlines).query(np.array(outlines, object), "within")
    enclosed = set(inner[inner != outer])
    woods = [
        Wood(part, stand.kind, stand.confidence)
        for index, group in enumerate(groups)
        if index not in enclosed
        for stand in _finished(group, wholes[index], outlines[index], model)
        for part in polygons(stand.outline & limit)
        if part.area >= model.symbol_px**2 / 4
    ]
    return sorted(woods, key=lambda wood: wood.outline.bounds)


def filled_outline(group: Sequence[Fragment], model: Model) -> Any:
    smallest = SMALLEST_CLEARING * model.symbol_px**2
    return shapely.union_all(
        [
            shapely.Polygon(
                part.exterior, [h for h in part.interiors if shapely.Polygon(h).area >= smallest]
            )
            for part in polygons(shapely.union_all([fragment.outline for fragment in group]))
        ]
    )


def _finished(
    group: Sequence[Fragment], whole: Fragment, outline: Any, model: Model
) -> Iterator[Wood]:
    if outline.area < SMALLEST_WOOD * model.symbol_px**2 or _confidence(whole) < LEAST_CONFIDENCE:
        return
    stands = stands_of(group, model)
    shares = _shared_out(smoothed(outline, grain(model)), stands, model)
    for stand, share in zip(stands, shares, strict=True):
        yield Wood(share, stand.kind, _confidence(stand))


def _shared_out(outline: Any, stands: Sequence[Fragment], model: Model) -> list[Any]:
    """Divide a smooth outline among its stands, with neither gaps nor overlaps."""
    if len(stands) == 1:
        return [outline]
    # Each reaches a little past its own edge, where the smaller of two neighbours wins.
    size = grain(model)
    reaches = [smoothed(filled_outline([s], model), size).buffer(size, 2) for s in stands[:-1]]
    index = shapely.STRtree(reaches)
    shares = [
        (outline & reach) - _union(reaches[other] for other in index.query(reach) if other < own)
        for own, reach in enumerate(reaches)
    ]
    shares.append(outline - _union(reaches))
    parts = [(own, part) for own, share in enumerate(shares) for part in polygons(share)]
    kept = [(own, part) for own, part in parts if part.area >= SMALLEST_WOOD * model.symbol_px**2]
    hosts = shapely.STRtree([part for _, part in kept])
    pieces: list[list[Any]] = [[] for _ in stands]
    for own, part in parts:
        nearest = hosts.query_nearest(part.point_on_surface())
        pieces[kept[nearest.min()][0] if len(nearest) else own].append(part)
    return [_union(piece) for piece in pieces]


def _union(outlines: Iterable[Any]) -> Any:
    return shapely.union_all([shapely.Polygon(), *outlines])


def _confidence(fragment: Fragment) -> float:
    return min(float(fragment.votes.sum() / fragment.outline.area), 1.0)
