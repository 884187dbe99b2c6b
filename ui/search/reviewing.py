"""Follows a search's review: re-ranks what is left, and files what is accepted."""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import shapely
from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...algorithms.map_source import MapSource, crs_text
from ...algorithms.searching import open_map
from ...core.errors import RasterError, ScaleError, YolsoError
from ...core.features import (
    ACCEPTED,
    ADDED,
    CANDIDATE_STATUSES,
    CORRECTED_STATUSES,
    POINT_FIELDS,
    TREE_STATUSES,
    Feature,
    Table,
)
from ...core.feedback import Feedback
from ...core.raster.lattice import SMALLEST_SYMBOL_PX, lattice_for
from ...core.search.examples import MAX_EXAMPLES, Example, cut_example
from ...core.search.found import Found
from ...core.search.library import merged
from ...core.search.options import SearchError
from ...core.search.session import Place, Session
from ..project import project
from ..review.items import Item
from ..review.making import write_result
from ..review.results import CANDIDATES, TREES
from ..review.storage import fresh_file
from .shelf import Shelf

if TYPE_CHECKING:
    from ..dock import Dock

MOST_OF_A_CLASS = 200
"""Accepted symbols join the library until their class has so many."""
_PAUSE_MS = 500


class Reviewing(QObject):
    changed = pyqtSignal()

    def __init__(self, dock: "Dock", shelf: Shelf) -> None:
        super().__init__(dock)
        self._dock, self._shelf = dock, shelf
        self.session: Session | None = None
        self._runs: dict[str, int] = {}
        """The page that each of the session's reviews shows."""
        self._ever: set[str] = set()
        self._items: dict[int, list[Item]] = {}
        self._unfiled: dict[Place, Item] = {}
        self._filing: tuple[MapSource, Session, int] | None = None
        self._joined: dict[tuple[str, Place], Example] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self.file_accepted)
        dock.decided.connect(self._decided)
        dock.review_changed.connect(self._switched)

    def page(self) -> int | None:
        """The one under review, if the review is of this search."""
        review = self._dock.desk.review
        return self._runs.get(review.result.run) if review else None

    def begin(self, found: Found, raster_id: str) -> None:
        """`raster_id` is the layer that was searched, or empty for a folder."""
        self.file_accepted()
        self.session, self._runs, self._items = Session(found), {}, {}
        if not raster_id:
            self.turn_to(int(found.hits.page[0]))
        elif raster := project().mapLayer(raster_id):
            self._open(0, raster)
        else:
            self._dock.warn("The map was removed during the search, so there is nothing to review.")
        self.changed.emit()

    def turn_to(self, page: int) -> None:
        if not self.session:
            return
        for result in self._dock.desk.results:
            if self._runs.get(result.run) == page:
                self._dock.desk.open(result)
                self._dock.show_page(self._dock.review_step)
                return
        source = self.session.found.pages[page]
        loaded = (each for each in project().mapLayers().values() if each.source() == source.path)
        options = QgsRasterLayer.LayerOptions()
        options.skipCrsValidation = True
        raster = next(loaded, None) or QgsRasterLayer(source.path, source.name, "gdal", options)
        if not raster.isValid():
            raise RasterError(f"Cannot open {source.path} any more.")
        project().addMapLayer(raster)
        self._open(page, raster)

    def groups(self) -> dict[int, list[Item]]:
        if not self.session or (page := self.page()) is None:
            return {}
        return {
            group: list(map(_item, places)) for group, places in self.session.groups(page).items()
        }

    def file_accepted(self) -> None:
        """Bring the library up to date with the decisions, undone ones included."""
        self._pause.stop()
        items, filing, self._unfiled, self._filing = self._unfiled, self._filing, {}, None
        if filing:
            self._shelf.change(lambda held, feedback: self._filed(held, items, *filing, feedback))

    def is_idle(self) -> bool:
        return self._filing is None

    def shut_down(self) -> None:
        self._pause.stop()

    def _open(self, page: int, raster: QgsRasterLayer) -> None:
        dock, session = self._dock, self.session
        if session is None:
            return
        dock.map_choice.choose(raster)
        before, earlier = dock.desk.review, []
        if before and before.result.run in self._ever and before.result.raster() == raster:
            earlier = list(map(_feature, dock.items(*CORRECTED_STATUSES)))
        points = session.points(page, crs_text(raster.crs()), earlier)
        self._items[page] = list(map(_item, session.places(page)))
        self._offer_size(raster, session.usual_size(page))
        classes = [*session.found.class_names, *(point.fields["class"] for point in earlier)]
        self._show(raster, points, list(dict.fromkeys(classes)))
        if dock.desk.review and dock.desk.review is not before:
            self._runs[dock.desk.review.result.run] = page
            self._ever.add(dock.desk.review.result.run)
            self._switched()

    def _show(self, raster: QgsRasterLayer, points: list[Feature], classes: list[str]) -> None:
        """Some of the points are decided already, and go to their layers as they are."""
        title, dock = f"{classes[0]} on {raster.name()}", self._dock
        rows = [
            Feature(p.geometry, {name: p.fields[name] for name in POINT_FIELDS}) for p in points
        ]
        tables = [
            Table(role, "Point", POINT_FIELDS, [r for r in rows if r.fields["status"] in statuses])
            for role, statuses in ((TREES, TREE_STATUSES), (CANDIDATES, CANDIDATE_STATUSES))
        ]
        path, crs = fresh_file(title), crs_text(raster.crs())
        dock.desk.open_record(write_result(path, title, tables, crs, {TREES: classes}), raster)
        dock.review_step.show_likeliest_first()
        dock.show_page(dock.review_step)

    def _offer_size(self, raster: QgsRasterLayer, size: float | None) -> None:
        """Thumbnails and export need a size. One that detection could use is left alone."""
        known, source = self._dock.symbol_size(), MapSource(raster)
        if size and not (known.symbol_size or known.symbol_metres or source.is_web):
            with suppress(YolsoError):
                try:
                    lattice_for(source.open(), self._dock.model())
                except ScaleError:
                    self._dock.set_symbol_size(max(size, SMALLEST_SYMBOL_PX))

    def _switched(self) -> None:
        self.file_accepted()
        if self.session and (page := self.page()) is not None:
            self._dock.rank(self._items[page], self.session.scores(page).tolist())
        self.changed.emit()

    def _decided(self, items: list[Item]) -> None:
        if not self.session or (page := self.page()) is None:
            return
        self.session.decide(page, (((item.x, item.y), item.status) for item in items))
        self._dock.rank(self._items[page], self.session.scores(page).tolist())
        self._unfiled.update(((item.x, item.y), item) for item in items)
        with self._dock.desk.reporting():
            self._filing = self._filing or (MapSource(self._dock.raster()), self.session, page)
        self._pause.start()
        self.changed.emit()

    def _filed(
        self,
        held: list[Example],
        items: dict[Place, Item],
        source: MapSource,
        session: Session,
        page: int,
        feedback: Feedback,
    ) -> list[Example]:
        hits, held = session.found.hits, list(held)
        counts = Counter(example.name for example in held)
        best = int(np.argmax(hits.page == page))
        metres = next((example.metres for example in held if example.metres), None)
        scan = open_map(source, shapely.Point(next(iter(items))), metres, feedback)
        # A web map's pixels are not those that were searched.
        sizes = hits.reach / abs(scan.geotransform[5]) if source.is_web else hits.size
        for place, item in items.items():
            feedback.check()
            row, key = session.row_at(page, place), (source.layer_id, place)
            if (old := self._joined.pop(key, None)) in held:
                held.remove(old)
                counts[old.name] -= 1
            given = row is not None and hits.is_example[row]
            full = counts[item.kind] >= MOST_OF_A_CLASS or len(held) >= MAX_EXAMPLES
            if item.status in (ACCEPTED, ADDED) and not given and not full:
                size = sizes[best if row is None else row]
                with suppress(SearchError):  # A point that was added on blank paper shows nothing.
                    self._joined[key] = cut_example(scan, place, float(size), item.kind)
                    held.append(self._joined[key])
                    counts[item.kind] += 1
        return merged([], held)


def _item(place: Place) -> Item:
    """The dock knows a point by its place alone."""
    return Item(*place, "", 0, "")


def _feature(item: Item) -> Feature:
    confidence = None if np.isnan(item.confidence) else item.confidence
    fields = {"class": item.kind, "confidence": confidence, "status": item.status}
    return Feature(shapely.Point(item.x, item.y), fields)
