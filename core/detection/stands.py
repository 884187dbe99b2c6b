"""Decides, once for each parcel, whether it is a wood and of which class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..network.model import Model
from .fragments import BARE, Fragment, mixture_of, pooled_votes, rival_votes
from .links import by_owner, components, groups_of, linked_pairs, touching_pairs
from .outlines import merged
from .points import Points, finds_stamps


@dataclass(frozen=True)
class Least:
    """What it takes to be a wood."""

    boxes: float
    """Its area, in symbol boxes of about 0.01 ha."""
    vote: float
    stamps: int
    width: float = 0
    """In symbols. Votes spill over a fence, and along a hedge, in strips narrower than this."""


FENCED, UNFENCED = Least(3, 0.35, 3), Least(8, 0.75, 4, 0.75)
OWN_CLASS = 40, 0.95
"""With no fence, an orchard and a wood stay apart only if each is this large, and this sure."""
BY_VOTES, OWN_CLASS_BY_VOTES = Least(5, 0.7, 0), (6, 0.7)
"""In place of those, for a model that finds no stamps and for a class that has none."""
MIXED_VOTES = 0.4
MIXED_STAMPS, MIXED_SHARES = 3, (0.12, 0.06)
"""The fewest of each kind of tree that make a wood mixed, and the least shares of broadleaves and
of firs. A blotted fir often passes for a broadleaf, but seldom the reverse."""
_LIKELY_TREE, _CLEAR_ORNAMENT, _BY_CHANCE = 0.7, 0.7, 0.1


@dataclass
class Stand:
    fragments: list[Fragment]
    kind: int = BARE

    @cached_property
    def area(self) -> float:
        return float(sum(fragment.outline.area for fragment in self.fragments))

    @cached_property
    def votes(self) -> Floats:
        return np.sum([fragment.votes for fragment in self.fragments], axis=0)

    @cached_property
    def perimeter(self) -> float:
        return float(merged(fragment.outline for fragment in self.fragments).length)

    @property
    def confidence(self) -> float:
        return min(float(self.votes.sum()) / self.area, 1.0)

    @cached_property
    def ornament(self) -> Points:
        stamps = Points.joined([each.stamps for each in self.fragments if each.stamps])
        return stamps[(stamps.stamp >= 0.5) & (stamps.confidence < _LIKELY_TREE)]

    @cached_property
    def trees(self) -> Ints:
        """How many of its stamps are clearly broadleaves, and how many clearly firs.

        Hedgerow trees on its fence say nothing of its class.
        """
        clear = self.ornament[self.ornament.stamp - self.ornament.confidence >= _CLEAR_ORNAMENT]
        return np.array([(clear.fir < 0.2).sum(), (clear.fir > 0.8).sum()])


def stands_of(fragments: Sequence[Fragment], model: Model) -> list[Stand]:
    """The wooded parcels, or parts of parcels, among some fragments."""
    outlines = [fragment.outline for fragment in fragments]
    if model.detailed:
        first, second = linked_pairs(outlines, [fragment.links for fragment in fragments])
    else:
        first, second = touching_pairs(outlines)
    kinds, count = np.array([fragment.kind for fragment in fragments]), len(fragments)
    alike = kinds[first] == kinds[second]
    pieces, piece_of = groups_of(count, first[alike], second[alike]), np.zeros(count, int)
    field = np.zeros(count, bool)
    for number, piece in enumerate(pieces):
        piece_of[piece] = number
        field[piece] = kinds[piece[0]] == BARE and (
            not model.detailed or any(fragments[index].unenclosed for index in piece)
        )
    beside_field = np.zeros(count, bool)
    beside_field[first[field[second]]] = beside_field[second[field[first]]] = True
    within = ~field[first] & ~field[second]

    stands, scraps = list[Stand](), list[Stand]()
    votes = np.array([fragment.votes for fragment in fragments]).sum(axis=1)
    fewest = min(each.boxes * each.vote for each in (UNFENCED, BY_VOTES)) * model.symbol_px**2
    labels = components(count, first[within], second[within])
    sides, voters, total = (np.bincount(labels, w) for w in (beside_field, kinds != BARE, votes))
    # Nearly all groups are bare, or a few votes that have spilt over a fence.
    likely = np.flatnonzero(((voters > 0) & ((sides == 0) | (total >= fewest)))[labels])
    likely = likely[labels[likely].argsort(kind="stable")]
    for number, group in by_owner(labels[likely], likely).items():
        fenced = not sides[number]
        parts = [Stand([fragments[i] for i in pieces[n]]) for n in sorted({*piece_of[group]})]
        wooded = [part for part in parts if part.fragments[0].kind != BARE]
        whole = _together(parts)
        if _is_wood(whole, fenced, model):
            stands += _classified(parts, model)
        elif fenced and whole.confidence >= UNFENCED.vote:
            scraps.append(whole)
        else:
            for part in wooded:
                stands += _classified([part], model) if _is_wood(part, False, model) else []
    return _with_neighbours(stands, scraps, model) if model.detailed else stands


def _has_stamps(kind: int, model: Model) -> bool:
    """Only a wood or an orchard has any."""
    return finds_stamps(model) and model.region_classes[kind] in (*model.mixture, "orchard")


def _is_wood(stand: Stand, fenced: bool, model: Model) -> bool:
    if stand.area < min(each.boxes for each in (FENCED, UNFENCED, BY_VOTES)) * model.symbol_px**2:
        return False  # Most are slivers, and the rest of this is slow.
    counted = _has_stamps(int(stand.votes.argmax()), model)
    least = FENCED if fenced and model.detailed else UNFENCED if counted else BY_VOTES
    return (
        stand.area >= least.boxes * model.symbol_px**2
        and stand.confidence >= least.vote
        and (not counted or len(stand.ornament) >= least.stamps)
        and not (least.width and 2 * stand.area < least.width * model.symbol_px * stand.perimeter)
    )


def _classified(parts: list[Stand], model: Model) -> Iterator[Stand]:
    usual = int(rival_votes(_together(parts).votes, model).argmax())
    rest = []
    for part in parts:
        if part.fragments[0].kind not in (BARE, usual) and _stays_apart(part, usual, model):
            yield Stand(part.fragments, _class_of(part, model))
        else:
            rest.append(part)
    if rest:
        whole = _together(rest)
        yield Stand(whole.fragments, _class_of(whole, model))


def _stays_apart(part: Stand, usual: int, model: Model) -> bool:
    kind, votes = part.fragments[0].kind, rival_votes(part.votes, model)
    mixture, both = mixture_of(model), {kind, usual}
    # In a mixed wood many trees of one kind often stand together.
    by_chance = both < {*mixture} and mixture[0] in both
    alike = by_chance or all(_has_stamps(each, model) for each in both)
    boxes, share = OWN_CLASS if alike else OWN_CLASS_BY_VOTES
    return bool(part.area >= boxes * model.symbol_px**2 and votes[kind] >= share * votes.sum())


def _class_of(stand: Stand, model: Model) -> int:
    """A few firs among broadleaves make the whole of a parcel mixed."""
    kind, mixture = int(pooled_votes(stand.votes, model).argmax()), mixture_of(model)
    if not mixture or kind != mixture[0]:
        return kind
    mixed, *pure = stand.votes[list(mixture)]
    enough = np.maximum(np.multiply(MIXED_SHARES, stand.trees.sum()), MIXED_STAMPS)
    if mixed + min(pure) >= MIXED_VOTES * (mixed + sum(pure)) or (stand.trees >= enough).all():
        return kind
    return mixture[1 + int(np.argmax(pure))]


def _with_neighbours(stands: list[Stand], scraps: list[Stand], model: Model) -> list[Stand]:
    """Rides and drains cut small parts off a wood, which show too little to be judged alone."""
    everything = stands + scraps
    owners = np.repeat(np.arange(len(everything)), [len(each.fragments) for each in everything])
    pairs = owners[np.array(touching_pairs([f.outline for s in everything for f in s.fragments]))]
    hosts: dict[int, Stand] = {}
    for guest, host in np.unique(np.c_[pairs, pairs[::-1]], axis=1).T:
        largest = hosts.get(guest, everything[guest] if guest < len(stands) else None)
        if host < len(stands) and (largest is None or stands[host].area > largest.area):
            hosts[guest] = stands[host]
    for guest in sorted(hosts, key=lambda guest: -everything[guest].area):
        if guest >= len(stands) or _could_be_part(stands[guest], hosts[guest], model):
            everything[guest].kind = hosts[guest].kind
    return [stand for stand in everything if stand.kind != BARE]


def _could_be_part(guest: Stand, host: Stand, model: Model) -> bool:
    """Whether so few stamps of a mixed wood could well be all of one kind."""
    mixture = mixture_of(model)
    if guest.kind not in mixture[1:] or host.kind != mixture[0] or not host.trees.any():
        return False
    share = host.trees[mixture.index(guest.kind) - 1] / host.trees.sum()
    return bool(share ** guest.trees.sum() > _BY_CHANCE)


def _together(parts: Sequence[Stand]) -> Stand:
    return Stand([fragment for part in parts for fragment in part.fragments])
