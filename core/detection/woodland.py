"""Joins fragments into finished woods, and settles which of their stamps are trees."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ..arrays import Mask
from ..network.model import Model
from .fragments import Fragment
from .grains import grain
from .links import groups_of, touching_pairs
from .outlines import merged, polygons, smoothed
from .points import Points
from .stands import Stand, stands_of

# Areas are in symbol boxes, each about 0.01 ha for the bundled models.
SMALLEST_CLEARING = 30
_SMALLEST_SHARE = 2
ORNAMENT_DEPTH = 0.6
"""In symbols. A hedgerow tree on a wood's boundary is seldom further inside than this."""
DOUBT = 0.45
"""Of the chance that a stamp is ornament, the share that is given back if no wood is there."""


@dataclass(frozen=True)
class Wood:
    outline: Any
    kind: int
    confidence: float


def join_woods(
    fragments: Sequence[Fragment], model: Model, limit: Any
) -> tuple[list[Wood], Points]:
    """The woods and the fragments' stamps, in lattice pixels, cut to the polygon `limit`."""
    if not fragments:
        return [], Points()
    stands = stands_of(fragments, model)
    groups = _touching(stands)
    outlines = [filled_outline([patch for patch, _ in group], model) for group in groups]
    # A patch inside a clearing that was filled is already part of the wood round it.
    inner, outer = shapely.STRtree(outlines).query(np.array(outlines, object), "within")
    apart = np.setdiff1d(np.arange(len(groups)), inner[inner != outer])
    woods = [
        Wood(part, wood.kind, wood.confidence)
        for index in apart
        for wood in _finished(groups[index], outlines[index], model)
        for part in polygons(wood.outline & limit)
        if part.area >= model.symbol_px**2 / 4
    ]
    stamps = Points.joined([fragment.stamps for fragment in fragments if fragment.stamps])
    taken = {id(fragment) for stand in stands for fragment in stand.fragments}
    in_stands = np.repeat([id(f) in taken for f in fragments], [len(f.stamps) for f in fragments])
    stamps = _settled(stamps, in_stands, [outlines[index] for index in apart], model)
    woods.sort(key=lambda wood: wood.outline.bounds)
    return woods, stamps[shapely.contains_xy(limit, *stamps.xy.T)]


def filled_outline(outlines: Sequence[Any], model: Model) -> Any:
    smallest = SMALLEST_CLEARING * model.symbol_px**2
    return merged(
        shapely.Polygon(
            part.exterior, [h for h in part.interiors if shapely.Polygon(h).area >= smallest]
        )
        for part in polygons(merged(outlines))
    )


def _settled(stamps: Points, in_stands: Mask, woods: Sequence[Any], model: Model) -> Points:
    """Well inside a wood only a very clear tree is one. Where no wood is, ornament is doubted."""
    angles = np.arange(8) * np.pi / 4
    ring = np.r_[[(0, 0)], np.c_[np.cos(angles), np.sin(angles)]] * ORNAMENT_DEPTH * model.symbol_px
    ground = shapely.MultiPolygon([part for wood in woods for part in polygons(wood)])
    shapely.prepare(ground)
    wooded = shapely.contains_xy(ground, *(stamps.xy[:, None] + ring).T).T
    tree = stamps.confidence
    freed = tree + DOUBT * (stamps.stamp - tree) * stamps.stamp**2
    # A small enclosure of trees may lie in a hole that was filled.
    deep = wooded.all(axis=1) & in_stands
    confidence = np.select([deep, wooded.any(axis=1)], [tree**3, tree], freed)
    return replace(stamps, confidence=confidence, wooded=wooded[:, 0])


def _touching(stands: Sequence[Stand]) -> list[list[tuple[Any, Stand]]]:
    """Each group of touching patches of one class, with their outlines, the smallest first."""
    fragments = [(fragment, stand.kind) for stand in stands for fragment in stand.fragments]
    first, second = touching_pairs([fragment.outline for fragment, _ in fragments])
    kinds = np.array([kind for _, kind in fragments], int)
    alike, group_of = kinds[first] == kinds[second], np.zeros(len(kinds), int)
    groups: list[list[tuple[Any, Stand]]] = []
    for members in groups_of(len(kinds), first, second):
        group_of[members] = len(groups)
        groups.append([])
    for members in groups_of(len(kinds), first[alike], second[alike]):
        patch = Stand([fragments[index][0] for index in members], int(kinds[members[0]]))
        groups[group_of[members[0]]].append((merged(f.outline for f in patch.fragments), patch))
    return [sorted(group, key=lambda each: (each[0].area, each[0].bounds)) for group in groups]


def _finished(group: Sequence[tuple[Any, Stand]], outline: Any, model: Model) -> Iterator[Wood]:
    shares = _shared_out(smoothed(outline, grain(model)), [patch for patch, _ in group], model)
    for (_, stand), share in zip(group, shares, strict=True):
        yield Wood(share, stand.kind, stand.confidence)


def _shared_out(outline: Any, patches: Sequence[Any], model: Model) -> list[Any]:
    """Divide a smooth outline among its patches, with neither gaps nor overlaps."""
    if len(patches) == 1:
        return [outline]
    # Each reaches a little past its own edge, where the smaller of two neighbours wins.
    size = grain(model)
    reaches = [smoothed(filled_outline([p], model), size).buffer(size, 2) for p in patches[:-1]]
    index = shapely.STRtree(reaches)
    shares = [
        (outline & reach) - _union(reaches[other] for other in index.query(reach) if other < own)
        for own, reach in enumerate(reaches)
    ]
    shares.append(outline - _union(reaches))
    parts = [(own, part) for own, share in enumerate(shares) for part in polygons(share)]
    kept = [(own, part) for own, part in parts if part.area >= _SMALLEST_SHARE * model.symbol_px**2]
    hosts = shapely.STRtree([part for _, part in kept])
    pieces: list[list[Any]] = [[] for _ in patches]
    for own, part in parts:
        nearest = hosts.query_nearest(part.point_on_surface())
        pieces[kept[nearest.min()][0] if len(nearest) else own].append(part)
    return [_union(piece) for piece in pieces]


def _union(outlines: Iterable[Any]) -> Any:
    return shapely.union_all([shapely.Polygon(), *outlines])
