"""Which sheet answers for which ground, and which sheets it depends on."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..detection.detect import OVERHANG_CELLS, PAST_AREA_CELLS
from ..detection.sweep import reach
from ..network.model import Model
from .sources import Source, digest

_ROWS_A_BAND = 4


@dataclass(frozen=True, slots=True)
class PlacedSheet:
    source: Source
    footprint: Any
    """In lattice pixels, or None if the file could not be opened."""
    status: str = ""
    """As an earlier run left it. Empty if it has no row in `sheets`."""


@dataclass(frozen=True)
class Task:
    sheet: PlacedSheet
    around: tuple[PlacedSheet, ...]
    """It and its neighbours, in order of precedence."""
    ground: Any
    """What it answers for. The grounds of all tasks tile the map."""
    limit: Any
    """The mapped ground near it, inside the area of the run."""
    signature: str
    parcels: bool = False


class Plan:
    def __init__(
        self, sheets: Sequence[PlacedSheet], model: Model, area: Any = None, parcels: bool = False
    ) -> None:
        placed = (sheet for sheet in sheets if sheet.footprint is not None)
        self.sheets = sorted(placed, key=lambda sheet: sheet.source.name)
        self._footprints = np.array([sheet.footprint for sheet in self.sheets], object)
        self._index = shapely.STRtree(self._footprints)
        self._overhang = OVERHANG_CELLS * model.cell
        self._past_area = PAST_AREA_CELLS * model.cell
        self._reach = reach(model) + 2 * self._overhang
        self._area, self._parcels = area, parcels
        shapely.prepare(area)

    def working_order(self) -> list[int]:
        """Along bands a few sheets tall, so that neighbours are still open when they are needed."""
        if not self.sheets:
            return []
        left, top, _, bottom = shapely.bounds(self._footprints).T
        band = (top + bottom) / 2 // (_ROWS_A_BAND * np.median(bottom - top))
        return np.lexsort((top, left, band)).tolist()

    def signature(self, index: int) -> str:
        """Changes when the sheet or a neighbour is added, changed or removed."""
        sources = (self.sheets[other].source for other in self._near(self._footprints[index]))
        return digest([(s.name, s.stamp, s.face) if s.face else (s.name, s.stamp) for s in sources])

    def task(self, index: int) -> Task:
        near = self._near(self._footprints[index])
        own, earlier = self._footprints[index], self._footprints[near[near < index]]
        mapped = shapely.union_all(self._footprints[near])
        overhang = (
            self._beyond(own) - mapped - shapely.union_all([_NOTHING, *self._beyond(earlier)])
        )
        ground = (own - shapely.union_all([_NOTHING, *earlier])) | overhang
        limit = self.limit(own)
        if self._area is not None:
            ground &= limit.buffer(self._past_area, join_style="mitre")
        around = tuple(self.sheets[other] for other in near)
        sheet, signature = self.sheets[index], self.signature(index)
        return Task(sheet, around, ground.buffer(0), limit, signature, self._parcels)

    def limit(self, near: Any, among: Container[str] | None = None) -> Any:
        """The mapped ground round a geometry, with the hairline cracks between sheets closed."""
        chosen = [
            i for i in self._near(near) if among is None or self.sheets[i].source.name in among
        ]
        mapped = shapely.union_all([_NOTHING, *self._footprints[chosen]])
        mapped = mapped.buffer(1, join_style="mitre").buffer(-1, join_style="mitre")
        if self._area is None or self._area.contains(mapped):
            return mapped
        return (mapped & self._area).buffer(0)

    def names_near(self, geometry: Any) -> list[str]:
        return [self.sheets[index].source.name for index in self._near(geometry)]

    def _near(self, geometry: Any) -> Any:
        bounds = np.add(geometry.bounds, np.array([-1, -1, 1, 1]) * self._reach)
        return np.sort(self._index.query(shapely.box(*bounds)))

    def _beyond(self, geometry: Any) -> Any:
        return shapely.buffer(geometry, self._overhang, join_style="mitre")


def as_footprint(outline: Any) -> Any:
    """Nudged, so that the centre of no grain lies exactly on the edge between two sheets."""
    return shapely.transform(outline.simplify(0.01), lambda xy: xy + np.pi / 1000)


_NOTHING = shapely.Polygon()
