"""What an edit implies, and the one rule by which new finds join a result.

The rule:
- What is the user's stays, and nothing comes back where they rejected, deleted or moved it.
- Checked ground stays as it is. A new point there is only a near miss.
- On the rest of the searched ground, the new finds replace the model's earlier ones.
- The user's woods settle which stamps are trees: none in a wood, all in a rejected one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..detection.woodland import ORNAMENT_DEPTH
from ..features import Feature
from ..raster.lattice import Lattice
from .origin import as_found, is_annotated, is_given_back, is_the_models
from .schema import (
    ACCEPTED,
    ADDED,
    BOUNDARY,
    CANDIDATE,
    DETECTED,
    OPEN,
    ORIGIN,
    POINTS,
    REJECTED,
    STATUSES,
    TREE_STATUSES,
    WOODS,
)

_WORTH_KEEPING = 0.5
"""A new wood is dropped if less than this share of it lies outside the user's."""
_WORTH_REMEMBERING = 0.05
"""Ground that is cut off a wood is recorded as rejected, if it is at least this share of it."""
_SMOOTHING = 0.15
"""In symbols: how far outside its wood's smoothed outline a stamp of ornament may lie."""
_NOWHERE = shapely.Polygon()


class Search(NamedTuple):
    """Where new finds come from, in the result's CRS."""

    ground: Any
    radius: float
    """Two points this near are one symbol. Half a symbol suits."""
    checked: Any = _NOWHERE
    removed: Sequence[Any] = ()
    """The shapes of features that were deleted or moved without the dock."""


class Merge(NamedTuple):
    stale: list[int]
    """The indices of the old features that go."""
    added: list[Feature]
    """They are the model's: write them `as_found`."""


def merge(pair: Sequence[str], old: Sequence[Feature], new: Sequence[Feature], at: Search) -> Merge:
    """`pair` is `POINTS` or `WOODS`, and `old` is from both of its tables."""
    shapely.prepare([at.ground, at.checked])
    return (_merge_points if pair == POINTS else _merge_woods)(old, new, at)


def beside_edited(shape: Any, edited: Any, radius: float) -> list[Any]:
    """What is left of a new parcel or boundary, where those that the user has edited stay."""
    if not (near := edited.query(shape.buffer(radius / 4) if len(edited) else None)).size:
        return [shape]
    taken = shapely.union_all(shapely.make_valid(edited.geometries[near]))
    if shape.area:
        rest = _trimmed(shape - taken, radius / 100)
        return [part for part in shapely.get_parts(rest) if not part.is_empty]
    rest = shape - taken.buffer(radius / 4)
    if rest.length > shape.length - radius:  # They only meet.
        return [shape] * (rest.length > 0)
    return [part for part in shapely.get_parts(rest) if part.length > radius]


def same_symbols(old: Sequence[Any], new: Sequence[Any], radius: float) -> dict[int, int]:
    """For each new point that is the nearest to an old one, that old one. All are indices.

    Only the nearest, so that a tree which touches a decided one stays.
    """
    pairs = shapely.STRtree(new).query_nearest(np.array(old, object), radius, all_matches=False)
    return dict(zip(pairs[1].tolist(), pairs[0].tolist(), strict=True))


def beside_annotated(
    stamps: Sequence[Feature], old: Iterable[Feature], radius: float
) -> list[Feature]:
    """New ornament, less that which the user has annotated, and which therefore stays."""
    if not (kept := [stamp.geometry for stamp in old if is_annotated(stamp)]):
        return list(stamps)
    taken = same_symbols(kept, _shapes(stamps), radius or 1e-9)
    return [stamp for at, stamp in enumerate(stamps) if at not in taken]


def settled_stamps(
    points: Sequence[Feature], ornament: Sequence[Feature], woods: Sequence[Feature], symbol: float
) -> tuple[list[Feature], list[Feature]]:
    """New points and ornament, as the woods that the user has decided on would have them."""
    if not woods:
        return list(points), list(ornament)
    counted = [wood for wood in woods if wood.fields["status"] in (ACCEPTED, ADDED)]
    rejected = [wood.geometry for wood in woods if wood.fields["status"] == REJECTED]
    hidden = _in_woods(points, counted, symbol)
    cleared = shapely.buffer(shapely.make_valid(rejected), _SMOOTHING * symbol, quad_segs=2)
    standing = [wood for wood in woods if wood.fields["status"] in TREE_STATUSES]
    freed = _within(ornament, cleared) - _within(ornament, shapely.make_valid(_shapes(standing)))
    trees = [point for at, point in enumerate(points) if at not in hidden]
    stamps = [stamp for at, stamp in enumerate(ornament) if at not in freed]
    return (
        trees + [ornament[at] for at in sorted(freed)],
        stamps + [points[at] for at in sorted(hidden)],
    )


def _within(points: Sequence[Feature], outlines: Any) -> set[int]:
    if not len(outlines):
        return set()
    return set(shapely.STRtree(_shapes(points)).query(outlines, "contains")[1].tolist())


def _in_woods(points: Sequence[Feature], woods: Sequence[Feature], symbol: float) -> set[int]:
    """Near a wood's edge a stamp may be a hedgerow tree, unless it is known not to be."""
    if not woods:
        return set()
    places, outlines = _shapes(points), shapely.make_valid(_shapes(woods))
    wood, point = shapely.STRtree(places).query(outlines, "contains")
    cores = shapely.buffer(outlines, -ORNAMENT_DEPTH * symbol)
    shapely.prepare(cores)
    is_deep = shapely.contains(cores[wood], places[point])
    return {
        at
        for at, own, deep in zip(point.tolist(), wood.tolist(), is_deep, strict=True)
        if deep
        or is_given_back(points[at])
        or (woods[own].fields["status"] == ADDED and points[at].fields.get("setting") == OPEN)
    }


def _merge_points(old: Sequence[Feature], new: Sequence[Feature], at: Search) -> Merge:
    places = _shapes(old)
    is_open = shapely.intersects(at.ground, places) & ~shapely.intersects(at.checked, places)
    stale = [index for index in np.flatnonzero(is_open).tolist() if is_the_models(old[index])]
    taken = same_symbols([*np.delete(places, stale), *at.removed], _shapes(new), at.radius)
    is_checked = shapely.intersects(at.checked, _shapes(new))
    added = [
        Feature(find.geometry, find.fields | {"status": CANDIDATE})
        if is_checked[index] and find.fields["status"] == DETECTED
        else find
        for index, find in enumerate(new)
        if index not in taken
    ]
    return Merge(stale, added)


def _merge_woods(old: Sequence[Feature], new: Sequence[Feature], at: Search) -> Merge:
    """A wood that runs out of the open ground keeps its part beyond, and stays one wood."""
    outlines, seam = shapely.make_valid(_shapes(old)), at.radius / 100
    models = [index for index, wood in enumerate(old) if is_the_models(wood)]
    users = shapely.STRtree([*np.delete(outlines, models), *shapely.make_valid(list(at.removed))])
    ground = at.ground if at.checked.is_empty else at.ground - at.checked
    shapely.prepare(ground)
    kept = [(wood, part) for wood in new if (part := _open_part(wood, ground, users, at.radius))]
    uncut, added = shapely.STRtree([wood.geometry for wood, _ in kept]), [part for _, part in kept]
    stale, beyond = [], []
    for index in models:
        wood, outline = old[index], outlines[index]
        is_searched = ground.intersects(outline.buffer(-seam))
        rest = _trimmed(outline - ground, at.radius) if is_searched else outline
        swollen = rest.buffer(seam, join_style="mitre")
        alike = [
            other
            for other in uncut.query(swollen, "intersects")
            if added[other].fields["class"] == wood.fields["class"]
            and added[other].geometry.intersects(swollen)
        ]
        if alike:
            same = max(alike, key=lambda other: (uncut.geometries[other] & outline).area)
            joined = swollen | added[same].geometry.buffer(seam, join_style="mitre")
            added[same] = _reshaped(added[same], joined.buffer(-seam, join_style="mitre"))
        elif is_searched and not rest.is_empty:
            beyond.append(_reshaped(wood, rest))
        if alike or is_searched:
            stale.append(index)
    return Merge(stale, added + beyond)


def _open_part(wood: Feature, ground: Any, users: Any, radius: float) -> Feature | None:
    whole = wood.geometry
    part = whole if ground.covers(whole) else _trimmed(whole & ground, radius)
    near = users.geometries[users.query(part, "intersects")]
    rest = part - shapely.union_all(near) if len(near) else part
    if rest.area > (1 - 1e-6) * whole.area:  # At most they share an edge.
        return wood
    worthwhile = rest.area and rest.area >= _WORTH_KEEPING * part.area
    return _reshaped(wood, _trimmed(rest, 0)) if worthwhile else None


@dataclass
class Surroundings:
    """What a correction needs to know of the map."""

    crs: str = ""
    georeferenced: bool = True
    symbol: float = 0
    """A symbol's height in map units, or 0 if that is unknown."""
    sheet: str | None = None
    """The sheet in hand, for a batch."""

    def hectares(self, shape: Any) -> float | None:
        lattice = Lattice(self.crs, self.crs, 1, self.georeferenced)
        outline = lattice.place(shapely.make_valid(shape))
        hectares = lattice.hectares(outline) if outline.area else 0.0
        return hectares and round(hectares, 4)


class Edit(NamedTuple):
    """Of one feature, by the dock or by any other tool. None stands for no feature."""

    before: Feature | None
    after: Feature | None

    def is_reshaped(self) -> bool:
        return not (self.before and self.after and self.before.geometry == self.after.geometry)


def implied_values(edit: Edit, around: Surroundings, usual_class: str) -> dict[str, Any]:
    """The values that an edited feature gets. To change a find is to confirm it."""
    if (after := edit.after) is None:
        return {}
    now, is_reshaped = after.fields, edit.is_reshaped()
    values: dict[str, Any] = {"status": now["status"]}
    is_reclassified = edit.before and edit.before.fields["class"] != now["class"]
    if now["status"] == DETECTED and (is_reshaped or is_reclassified):
        values["status"] = ACCEPTED
    if edit.before is None:
        values["class"] = now["class"] or usual_class or None
        values["sheet"] = now.get("sheet") or around.sheet
        if now["status"] == ADDED and now["confidence"] is None:
            values["confidence"] = 1.0
    if is_reshaped and not isinstance(after.geometry, shapely.Point):
        values["area_ha"] = around.hectares(after.geometry)
    return values


def needs_setting(edit: Edit) -> bool:
    """A point's `setting` follows it. Words of the user's own in that field stay."""
    before, after = edit
    if after is None or after.fields["status"] == REJECTED:
        return False
    setting = after.fields.get("setting") or None
    was_deleted = before is not None and before.fields["status"] == REJECTED and not setting
    return setting in (None, BOUNDARY, OPEN) and (edit.is_reshaped() or was_deleted)


def cleared_ground(former: Sequence[Feature], woods: Sequence[Feature], symbol: float) -> list[Any]:
    """The polygons of `former_woods` that the `woods` near them no longer cover."""
    was, cover = (
        shapely.union_all([_NOWHERE, *shapely.make_valid(_shapes(each))])
        for each in (former, woods)
    )
    lost = _trimmed(was - cover, symbol / 2)
    return list(_trimmed(lost.buffer(_SMOOTHING * symbol, 2) - cover, 0).geoms)


def former_woods(edits: Sequence[Edit]) -> list[Feature]:
    """As they were, those that may have lost ground."""
    return [e.before for e in edits if e.before and _counts(e.before) and _changes_cover(e)]


def new_woods(edits: Sequence[Edit]) -> list[Feature]:
    """Those that may cover ground that they did not cover before."""
    return [e.after for e in edits if e.after and _counts(e.after) and _changes_cover(e)]


def hidden_by(woods: Sequence[Feature], points: Sequence[Feature], symbol: float) -> list[int]:
    """The indices of the undecided points that `new_woods` turn into ornament."""
    inside = sorted(_in_woods(points, woods, symbol))
    return [at for at in inside if is_the_models(points[at]) or is_given_back(points[at])]


def to_give_back(
    stamps: Sequence[Feature], points: Sequence[Feature], symbol: float
) -> list[Feature]:
    """Of the stamps on `cleared_ground`, those that have no point yet, of any status."""
    taken = same_symbols(_shapes(points), _shapes(stamps), symbol / 3 or 1e-9)
    return [stamp for at, stamp in enumerate(stamps) if at not in taken]


def _counts(wood: Any) -> bool:
    return wood is not None and wood.fields["status"] in TREE_STATUSES


def _changes_cover(edit: Edit) -> bool:
    return _counts(edit.before) != _counts(edit.after) or edit.is_reshaped()


def implied_rejections(
    pair: Sequence[str], edits: Sequence[Edit], around: Surroundings
) -> list[Feature]:
    """What was deleted, moved away or cut off must not be detected again where it was."""
    rejection = {"status": REJECTED, "sheet": around.sheet}
    gone = _lost_ground(edits, around) if pair == WOODS else _left_places(edits, around)
    return [Feature(feature.geometry, feature.fields | rejection) for feature in gone]


def _left_places(edits: Sequence[Edit], around: Surroundings) -> list[Feature]:
    return [
        before
        for before, after in edits
        if before and before.fields["status"] != REJECTED
        if after is None
        or (
            before.fields["status"] != ADDED
            and before.geometry.distance(after.geometry) > around.symbol / 3
        )
    ]


def _lost_ground(edits: Sequence[Edit], around: Surroundings) -> list[Feature]:
    """A split or a merge loses none."""
    changed = [
        edit.before
        for edit in edits
        if edit.before and edit.before.fields["status"] in TREE_STATUSES and edit.is_reshaped()
    ]
    if not changed:
        return []
    left = shapely.union_all(shapely.make_valid(_shapes([e.after for e in edits if e.after])))
    lost = []
    for wood in changed:
        was = shapely.make_valid(wood.geometry)
        part = _trimmed(was - left, (was.area / 1000) ** 0.5)
        if part.area > _WORTH_REMEMBERING * was.area:
            lost.append(Feature(part, wood.fields | {"area_ha": around.hectares(part)}))
    return lost


class Parcel(NamedTuple):
    values: dict[str, Any]
    """Of the new wood."""
    replaced: list[int]
    cut: dict[int, Feature]
    """By index, the neighbours that give way. That is no decision on them: each keeps its owner."""


def parcel_as_wood(parcel: Any, woods: Sequence[Feature]) -> Parcel:
    """It replaces the woods that lie mostly in it, takes their values, and cuts others back."""
    outlines = shapely.make_valid(_shapes(woods))
    shared = shapely.area(shapely.intersection(outlines, parcel))
    shares = shared / np.maximum(shapely.area(outlines), 1e-300)
    replaced, cut = np.flatnonzero(shares > 0.5).tolist(), {}
    for index in np.flatnonzero((shares > 0.01) & (shares <= 0.5)).tolist():
        rest = _reshaped(woods[index], _trimmed(outlines[index] - parcel, 0))
        cut[index] = as_found(rest, rest.fields) if is_the_models(woods[index]) else rest
    values = combined_values([woods[index] for index in replaced]) | {"confidence": None}
    kind = woods[int(shared.argmax())].fields["class"] if shared.any() else None
    return Parcel(values | {"class": kind, "status": ADDED, ORIGIN: None}, replaced, cut)


def combined_values(woods: Sequence[Feature]) -> dict[str, Any]:
    """For woods that become one: each field's value in the largest that has one."""
    by_size = sorted(woods, key=lambda wood: wood.geometry.area)
    return {n: v for wood in by_size for n, v in wood.fields.items() if v is not None}


def accepted(status: str, kind: str) -> dict[str, Any]:
    """The values of a feature that is accepted, or given a class. What was added stays `added`."""
    return {"status": ADDED if status == ADDED else ACCEPTED} | ({"class": kind} if kind else {})


def is_superseded(checked: Feature, ground: Any) -> bool:
    """Whether newly checked ground makes an area needless. One with the user's values stays."""
    is_plain = all(value is None or name == "sheet" for name, value in checked.fields.items())
    return is_plain and ground.covers(shapely.make_valid(checked.geometry))


def own_label(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """The standard values of a label that the user brings. It is theirs, as it has no origin."""
    confidence, status = values.get("confidence"), values.get("status")
    is_share = isinstance(confidence, float) and 0 <= confidence <= 1
    return {
        "class": (str(kind).strip() or None) if kind or kind == 0 else None,
        "confidence": confidence if is_share else None,
        "status": status if status in STATUSES else DETECTED,
        "setting": next((str(v) for n, v in values.items() if n.lower() == "setting" and v), None),
    }


def _reshaped(wood: Feature, outline: Any) -> Feature:
    hectares = wood.fields.get("area_ha")
    scaled = hectares and round(hectares * outline.area / wood.geometry.area, 4)
    return Feature(outline, wood.fields | {"area_ha": scaled})


def _trimmed(geometry: Any, side: float) -> Any:
    """Without the lines and crumbs that cutting leaves."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([part for part in parts if part.area > side**2])


def _shapes(features: Sequence[Feature]) -> Any:
    return np.array([feature.geometry for feature in features], object)
