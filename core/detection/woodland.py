"""Joins fragments into finished woods: smooth, without pinholes, and of one class each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..network.model import Model
from .boundaries import grain
from .fragments import Fragment
from .outlines import polygons, smoothed

# Areas are in symbol boxes, each about 0.01 ha for the bundled model.
SMALLEST_WOOD = 5
SMALLEST_CLEARING = 30
STAND = 8, 0.7
"""Part of a wood keeps a class of its own only if it is this large, and this sure of it."""
PURE_STAND = 20, 0.88
"""The same beside a mixed wood, in which a few trees of one kind often stand together."""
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
    wholes = [_merged(group) for group in groups]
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
    stands = _stands(group, model) or [whole]
    shares = _shared_out(smoothed(outline, grain(model)), stands, model)
    for stand, share in zip(stands, shares, strict=True):
        yield Wood(share, _class_of(stand, model), _confidence(stand))


def _stands(group: Sequence[Fragment], model: Model) -> list[Fragment]:
    """The parts of a wood that keep their own class, smallest first. Most woods have none."""
    patches = _by_class(group)
    kinds = {i: patch.kind for i, patch in enumerate(patches) if _is_sure(patch, model, *STAND)}
    if (mixture := _mixture(model)) and mixture[0] in kinds.values():
        kinds = {
            i: kind
            for i, kind in kinds.items()
            if kind not in mixture[1:] or _is_sure(patches[i], model, *PURE_STAND)
        }
    if len(set(kinds.values())) < 2:
        return []
    outlines = [patch.outline for patch in patches]
    pairs = shapely.STRtree(outlines).query(outlines, "intersects").T.tolist()
    # Doubtful patches join, ring by ring, whichever neighbour their votes favour.
    while pairs := [(patch, other) for patch, other in pairs if patch not in kinds]:
        offers = [(patches[p].votes[kinds[o]], kinds[o], p) for p, o in pairs if o in kinds]
        if not offers:
            break
        kinds |= {patch: kind for _, kind, patch in sorted(offers)}
    return _by_class([replace(patches[index], kind=kind) for index, kind in kinds.items()])


def _mixture(model: Model) -> tuple[int, ...]:
    known = len(model.mixture) == 3 and set(model.mixture) <= set(model.region_classes)
    return tuple(map(model.region_classes.index, model.mixture)) if known else ()


def _is_sure(patch: Fragment, model: Model, boxes: float, share: float) -> bool:
    large = patch.outline.area >= boxes * model.symbol_px**2
    return large and patch.votes[patch.kind] >= share * patch.votes.sum()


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


def _by_class(fragments: Sequence[Fragment]) -> list[Fragment]:
    patches = []
    for kind in {fragment.kind for fragment in fragments}:
        alike = [fragment for fragment in fragments if fragment.kind == kind]
        for group in _touching([fragment.outline for fragment in alike]):
            patches.append(_merged([alike[index] for index in group], kind))
    return sorted(patches, key=lambda patch: (patch.outline.area, patch.outline.bounds))


def _merged(fragments: Sequence[Fragment], kind: int | None = None) -> Fragment:
    votes = np.sum([fragment.votes for fragment in fragments], axis=0)
    outlines = [fragment.outline for fragment in fragments]
    outline = shapely.union_all(outlines) if outlines[1:] else outlines[0]
    return Fragment(outline, int(votes.argmax()) if kind is None else kind, votes)


def _class_of(stand: Fragment, model: Model) -> int:
    """A few firs among broadleaves make the whole of a wood mixed."""
    votes = stand.votes.copy()
    if mixture := _mixture(model):
        mixed, first, second = mixture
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
