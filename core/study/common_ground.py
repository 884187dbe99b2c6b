"""The ground that two surveys both cover, in the newer one's coordinates."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from ..arrays import Floats
from ..dataset.labels import area_of
from ..errors import YolsoError
from .displacement import Displacement
from .layers import NO_CRS
from .pieces import Pieces

_SEAM = 1.0
_ENOUGH_TO_OUTLINE = 30
_PLAINLY_PARTIAL = 2 / 3
_STRAY = 3
"""From the middle of an inventory, in widths of the bulk of it."""


@dataclass(frozen=True)
class Side:
    title: str
    searched: Pieces | None
    places: Floats
    """Of its trees, and of its woods' corners."""
    has_crs: bool


@dataclass
class CommonGround:
    """Each outline is None where nothing is known, and then limits nothing."""

    old: Any = None
    """In the older survey's coordinates."""
    new: Any = None
    cautions: list[str] = field(default_factory=list)

    def outline(self, displacement: Displacement) -> Any:
        old = self.old and area_of(displacement.move(self.old))
        return area_of(old & self.new) if old and self.new else old or self.new


def common_ground(old: Side, new: Side, area: Pieces | None, farthest: float) -> CommonGround:
    for side in (old, new):
        if not (side.searched or len(side.places) or area is not None):
            raise YolsoError(f"{side.title} is empty. If it truly found nothing, give its area.")
    ground = CommonGround(*(_joined(side.searched) for side in (old, new)))
    boxes = [
        outline or _hull(side.places).buffer(farthest + _SEAM)
        for outline, side in ((ground.old, old), (ground.new, new))
    ]
    if all(boxes) and not _overlap(*boxes):
        lacking = [side.title for side in (old, new) if not side.has_crs]
        raise YolsoError(
            f"{old.title} and {new.title} do not overlap. "
            + (NO_CRS.format(lacking[0]) if len(lacking) == 1 else "Are both in the right CRS?")
        )
    if area is not None:
        within = _joined(area)
        searched = [outline for outline in (ground.old, ground.new) if outline]
        if not within or not _overlap(within, *(searched or [shapely.union_all(boxes)])):
            raise YolsoError("The area lies outside the searched ground. Is its CRS right?")
        ground.new = area_of(ground.new & within) if ground.new else within
    elif not (ground.old or ground.new):
        ground.cautions.append(
            "The ground that each date covers is not known, so all features count. Where only "
            "one date looked, everything shows as lost or new: give an area to prevent that."
        )
    elif not ground.new:
        ground.new = _plain_cover(new, ground.old, farthest, ground.cautions)
    elif not ground.old:
        ground.old = _plain_cover(old, ground.new, farthest, ground.cautions)
    return ground


def _overlap(*shapes: Any) -> bool:
    """Neighbouring sheets meet, but share no ground."""
    return bool(shapely.intersection_all(shapes).area > _SEAM**2)


def _joined(pieces: Pieces | None) -> Any:
    """Without the hairline gaps that lie between sheets."""
    if not pieces:
        return None
    return pieces.union().buffer(_SEAM, join_style="mitre").buffer(-_SEAM, join_style="mitre")


def _hull(places: Floats) -> Any:
    # As a line, which needs no object for each of a million points.
    return shapely.LineString(np.vstack([places, places[:1]])).convex_hull


def _without_strays(places: Floats, searched: Any) -> Floats:
    """A mistyped digit puts a tree far from the rest, and off the searched ground."""
    low, high = np.quantile(places, (0.05, 0.95), axis=0)
    stray = (np.abs(places - (low + high) / 2) > _STRAY * (high - low).max()).any(axis=1)
    stray[stray] = ~shapely.contains_xy(searched, *places[stray].T)
    return places[~stray]


def _plain_cover(side: Side, searched: Any, farthest: float, cautions: list[str]) -> Any:
    """A town's inventory must not make all the rest of a county's trees lost."""
    if len(side.places) >= _ENOUGH_TO_OUTLINE:
        hull = _hull(places := _without_strays(side.places, searched))
        spacing = np.sqrt(hull.area / len(places))
        reached = hull.buffer(farthest + 2 * spacing) & searched
        if reached.area < _PLAINLY_PARTIAL * searched.area:
            cautions.append(
                f"{side.title} reaches only part of the searched ground, so the comparison stops "
                "at the outline of its features. Give an area to say what it really covers."
            )
            return hull.buffer(farthest + _SEAM)
    cautions.append(
        f"{side.title} is taken to cover all the searched ground. If it does not, give an area."
    )
    return None
