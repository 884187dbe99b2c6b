"""Decides the class of each parcel of a wood.

The network favours a class cell by cell, from what it sees within 65 m. Patches that run into one
another with no line between are one parcel, and vote together.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..network.model import Model
from .boundaries import grain
from .fragments import Fragment, merged, touching
from .outlines import common_edges

# Areas are in symbol boxes, each about 0.01 ha for the bundled model.
SMALLEST_PARCEL = 3
UNFENCED_FROM = 0.3
"""Of the edge between two patches. Ornament hides much of the rest, even where no fence is."""
STAND = 6, 0.7
"""With no fence, part of a wood keeps its own class only if it is this large, and this sure."""
PURE_STAND = 100, 0.93
"""The same beside a mixed wood, in which many trees of one kind often stand together."""
MIXED_FROM = 0.35


@dataclass
class _Parcel:
    patches: list[Fragment]
    area: float
    votes: Floats
    edges: dict[int, Floats] = field(default_factory=dict)
    """By neighbour: the length of their common edge, and how much of it is unfenced."""


def stands_of(group: Sequence[Fragment], model: Model) -> list[Fragment]:
    """Touching fragments as one fragment for each stand of one class, the smallest first."""
    patches = _by_class(group)
    if len(patches) == 1:  # As most woods are, with no edges to match.
        return [replace(patches[0], kind=_class_of(patches[0].votes, model))]
    parcels = _with_edges(patches, grain(model))
    queue = [(parcel.area, number) for number, parcel in parcels.items()]
    while queue:
        area, number = heapq.heappop(queue)
        if area == parcels[number].area and (host := _host(number, parcels, model)) is not None:
            _join(number, host, parcels)
            heapq.heappush(queue, (parcels[host].area, host))
    return _by_class(
        [
            replace(patch, kind=_class_of(parcel.votes, model))
            for parcel in parcels.values()
            for patch in parcel.patches
        ]
    )


def _by_class(fragments: Sequence[Fragment]) -> list[Fragment]:
    patches = [
        merged(group)
        for kind in {fragment.kind for fragment in fragments}
        for group in touching([fragment for fragment in fragments if fragment.kind == kind])
    ]
    return sorted(patches, key=lambda patch: (patch.outline.area, patch.outline.bounds))


def _with_edges(patches: Sequence[Fragment], size: int) -> dict[int, _Parcel]:
    parcels = {n: _Parcel([p], p.outline.area, p.votes) for n, p in enumerate(patches)}
    first, second, lengths = common_edges([patch.outline for patch in patches], size)
    # A patch knows its unfenced edge by class only, so neighbours of one class share it out.
    kinds = np.array([patch.kind for patch in patches])
    unfenced = np.array([patch.unfenced for patch in patches])
    sides, common = ((first, kinds[second]), (second, kinds[first])), np.zeros_like(unfenced)
    for side in sides:
        np.add.at(common, side, lengths)
    shares = np.minimum(*(unfenced[side] / np.maximum(common[side], 1) for side in sides))
    for one, other, length, share in zip(first, second, lengths, shares, strict=True):
        parcels[one].edges[other] = parcels[other].edges[one] = np.array([length, length * share])
    return parcels


def _host(number: int, parcels: dict[int, _Parcel], model: Model) -> int | None:
    """The neighbour that a parcel is really part of, if any."""
    parcel = parcels[number]
    tiny = parcel.area < SMALLEST_PARCEL * model.symbol_px**2
    offers = [
        (unfenced + length / 10, neighbour)
        for neighbour, (length, unfenced) in parcel.edges.items()
        if tiny
        or (unfenced > UNFENCED_FROM * length and not _differ(parcel, parcels[neighbour], model))
    ]
    return max(offers)[1] if offers else None


def _differ(first: _Parcel, second: _Parcel, model: Model) -> bool:
    """Whether the ornament clearly changes from one to the other."""
    kinds, mixture = {_class_of(parcel.votes, model) for parcel in (first, second)}, _mixture(model)
    boxes, share = PURE_STAND if kinds < {*mixture} and mixture[0] in kinds else STAND
    return len(kinds) == 2 and all(
        parcel.area >= boxes * model.symbol_px**2
        and parcel.votes.max() >= share * parcel.votes.sum()
        for parcel in (first, second)
    )


def _join(number: int, host: int, parcels: dict[int, _Parcel]) -> None:
    guest, into = parcels[number], parcels[host]
    into.patches += guest.patches
    into.area, into.votes = into.area + guest.area, into.votes + guest.votes
    for neighbour, edge in guest.edges.items():
        del parcels[neighbour].edges[number]
        if neighbour != host:
            joined = into.edges.get(neighbour, 0) + edge
            into.edges[neighbour] = parcels[neighbour].edges[host] = joined
    parcels[number] = _Parcel([], 0, guest.votes)


def _class_of(votes: Floats, model: Model) -> int:
    """A few firs among broadleaves make the whole of a parcel mixed."""
    votes = votes.copy()
    if mixture := _mixture(model):
        mixed, first, second = mixture
        evidence = votes[mixed] + min(votes[first], votes[second])
        if evidence >= MIXED_FROM * votes.sum():
            votes[mixed] = votes[[mixed, first, second]].sum()
    return int(votes.argmax())


def _mixture(model: Model) -> tuple[int, ...]:
    known = len(model.mixture) == 3 and set(model.mixture) <= set(model.region_classes)
    return tuple(map(model.region_classes.index, model.mixture)) if known else ()
