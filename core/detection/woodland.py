"""Joins fragments into finished woods: smooth, without pinholes, and of one class each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..network.model import Model
from .boundaries import grain
from .fragments import Fragment
from .outlines import polygons, smoothed, without_slivers

# Areas are in symbol boxes, each about 0.01 ha for the bundled model.
SMALLEST_WOOD = 5
SMALLEST_CLEARING = 30
SMALLEST_STAND = 15
"""Part of a wood keeps a class of its own only if it is this large, and this sure of it:"""
SURE_STAND = 0.8
LEAST_CONFIDENCE = 0.7
MIXED_FROM = 0.3


@dataclass(frozen=True)
class Wood:
    outline: Any
    kind: int
    confidence: float


def join_woods(fragments: Sequence[Fragment], model: Model, limit: Any) -> list[Wood]:
    """Woods in lattice pixels, cut to the polygon `limit`."""
    groups = [[fragments[i] for i in group] for group in _touching([f.outline for f in fragments])]
    outlines = [filled_outline(group, model) for group in groups]
    # A patch inside a clearing that was filled is already part of the wood round it.
    inner, outer = shapely.STRtree(outlines).query(np.array(outlines, object), "within")
    enclosed = set(inner[inner != outer])
    woods = [
        Wood(part, stand.kind, stand.confidence)
        for index, (group, outline) in enumerate(zip(groups, outlines, strict=True))
        if index not in enclosed
        for stand in _finished(group, outline, model)
        for part in polygons(stand.outline & limit)
        if part.area >= model.cell**2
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


def _finished(group: Sequence[Fragment], outline: Any, model: Model) -> Iterator[Wood]:
    box, whole = model.symbol_px**2, _merged(group)
    if outline.area < SMALLEST_WOOD * box or _confidence(whole) < LEAST_CONFIDENCE:
        return
    remaining = smoothed(outline, grain(model))
    *others, largest = _stands(group, box)
    for stand in others:
        reach = smoothed(filled_outline([stand], model), grain(model))
        rest = shapely.union_all([f.outline for f in (*others, largest) if f is not stand])
        # It takes the wood's own edge wherever no other stand is near.
        reach |= stand.outline.buffer(model.cell) - rest.buffer(model.cell)
        yield Wood(remaining & reach, _class_of(stand, model), _confidence(stand))
        remaining = without_slivers(remaining - reach, box)
    yield Wood(remaining, _class_of(largest, model), _confidence(largest))


def _stands(group: Sequence[Fragment], box: float) -> list[Fragment]:
    """The parts of a wood that keep their own class, smallest first. Most woods are one part."""
    patches = _by_class(group)
    sure = [
        patch
        for patch in patches
        if patch.outline.area >= SMALLEST_STAND * box
        and patch.votes[patch.kind] >= SURE_STAND * patch.votes.sum()
    ]
    if len({patch.kind for patch in sure}) < 2:
        return [_merged(group)]
    doubtful = [patch for patch in patches if not any(patch is other for other in sure)]
    for patch in doubtful:
        fringe = patch.outline.buffer(1)
        host = max(sure, key=lambda s: ((s.outline & fringe).area, -s.outline.distance(fringe)))
        sure.append(Fragment(patch.outline, host.kind, patch.votes))
    return _by_class(sure)


def _by_class(fragments: Sequence[Fragment]) -> list[Fragment]:
    patches = []
    for kind in {fragment.kind for fragment in fragments}:
        alike = [fragment for fragment in fragments if fragment.kind == kind]
        for group in _touching([fragment.outline for fragment in alike]):
            patches.append(_merged([alike[index] for index in group], kind))
    return sorted(patches, key=lambda patch: (patch.outline.area, patch.outline.bounds))


def _merged(fragments: Sequence[Fragment], kind: int | None = None) -> Fragment:
    votes = np.sum([fragment.votes for fragment in fragments], axis=0)
    outline = shapely.union_all([fragment.outline for fragment in fragments])
    return Fragment(outline, int(votes.argmax()) if kind is None else kind, votes)


def _class_of(stand: Fragment, model: Model) -> int:
    """A few firs among broadleaves make the whole of a wood mixed."""
    votes = stand.votes.copy()
    if len(model.mixture) == 3 and set(model.mixture) <= set(model.region_classes):
        mixed, first, second = map(model.region_classes.index, model.mixture)
        evidence = votes[mixed] + 2 * min(votes[first], votes[second])
        if evidence >= MIXED_FROM * votes.sum():
            votes[mixed] = votes[[mixed, first, second]].sum()
    return int(votes.argmax())


def _confidence(fragment: Fragment) -> float:
    return min(float(fragment.votes.sum() / fragment.outline.area), 1.0)


def _touching(outlines: Sequence[Any]) -> list[list[int]]:
    first, second = shapely.STRtree(outlines).query(np.array(outlines, object), "intersects")
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (len(outlines),) * 2)
    count, labels = connected_components(links, directed=False)
    groups: list[list[int]] = [[] for _ in range(count)]
    for index, label in enumerate(labels):
        groups[label].append(index)
    return groups
