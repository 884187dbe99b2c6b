"""All that the dock's pages share: the map, the model, the dataset, the review, jobs and messages.

It has no widgets. Use it on the main thread only.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import Qgis, QgsMapLayer, QgsRasterLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.detection.detect import Options
from ..core.errors import ScaleError, YolsoError
from ..core.feedback import SILENT, Feedback
from ..core.network.model import Model, load_model
from ..core.results.corrections import Surroundings
from ..core.results.description import FIND
from ..core.review.lookup import Lookup
from ..core.review.view import View, view_of
from ..qgis_io import storage
from ..qgis_io.detecting import lookup_on
from ..qgis_io.geometry import crs_text, reprojected
from ..qgis_io.map_source import MapSource, open_near
from ..qgis_io.project import project
from ..qgis_io.records import Record
from ..qgis_io.results import Result, find_results, map_under
from ..qgis_io.symbol_size import set_size, size_of
from .canvas import view_outline
from .connections import Connections
from .dataset import DatasetChoice
from .jobs import Job
from .messages import push_message
from .progress import is_busy
from .review.discovery import ProjectWatch
from .review.index import Change
from .review.review import Review

_NO_MAP = "Choose the map that these labels belong to, at the top of the dock."
_GUESSED_SYMBOL = Options(symbol_size=48)
"""Only for thumbnails and snapping, on a map whose scale is unknown."""


class Workspace(QObject):
    raster_changed = pyqtSignal()
    """Another map was chosen, or its symbol size was set."""
    model_changed = pyqtSignal()
    results_changed = pyqtSignal()
    """Results have joined or left the project."""
    result_arrived = pyqtSignal()
    """One that was new to the project has been opened."""
    review_changed = pyqtSignal()
    """Another result or sheet is under review, or none, or it is seen on another map."""
    changed = pyqtSignal(list)
    travelled = pyqtSignal(list)
    selection_changed = pyqtSignal()
    """These three are the open review's."""
    ranked = pyqtSignal(bool)
    """True for a new ranking, which is to be gone through from its best."""
    hinted = pyqtSignal(str)
    """What to do with the map tool that is on."""
    page_wanted = pyqtSignal(str)
    """Emit the name of a page, such as `review`, to turn to it."""
    point_tool_wanted = pyqtSignal()
    point_tool_unwanted = pyqtSignal()
    """Emit them to switch Add or Move on and off."""
    woods_wanted = pyqtSignal()
    """Emit it to turn to the tools for woods, leaving the map where it is."""

    def __init__(self, iface: Any, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.iface, self.canvas = iface, iface.mapCanvas()
        self.results: list[Result] = []
        self.review: Review | None = None
        self.model_path = ""
        """For `load_model`. Change it with `set_model_path`."""
        self.dataset = DatasetChoice(lambda: self.review)
        self._raster_id, self._map_signals, self._jobs = "", Connections(), set[Job]()
        self._model: tuple[str | None, Model] | None = None
        self._switching, self._lost_layer = False, ""
        self._watch = ProjectWatch(self, iface.layerTreeView())

    def start(self) -> None:
        self._watch.settled.connect(self._scan)
        self._watch.removing.connect(self._removing)
        self._watch.clearing.connect(self._clearing)
        self._scan()

    def shut_down(self) -> None:
        for job in self._jobs:
            job.abandon()
        self._watch.close()
        self._close()

    def raster(self) -> QgsRasterLayer | None:
        """The chosen map. Give it to `MapSource` to read it in a job."""
        layer = project().mapLayer(self._raster_id)
        return layer if isinstance(layer, QgsRasterLayer) else None

    def set_raster(self, layer: QgsMapLayer | None) -> None:
        if (chosen := layer.id() if layer else "") != self._raster_id:
            self._raster_id = chosen
            self._map_signals.close()
            for signal in (layer.crsChanged, layer.dataSourceChanged) if layer else ():
                self._map_signals.add(signal, self._measure_again)
            self._raster_changed()

    def symbol_size(self) -> Options:
        """The chosen map's `symbol_size` (pixels) or `symbol_metres`; both None if not set."""
        return size_of(self.raster())

    def set_symbol_size(self, pixels: float | None = None, metres: float | None = None) -> None:
        if raster := self.raster():
            set_size(raster, pixels, metres)
            self._measure_again()
            self.raster_changed.emit()

    def model(self, reread: bool = False) -> Model:
        """The user's, else the one that was chosen for the review. May raise a `ModelError`."""
        path = self.model_path or (self.review and self.review.result.description.chosen_model)
        if reread or self._model is None or self._model[0] != path:
            self._model = path, load_model(path)
        return self._model[1]

    def set_model_path(self, path: Path | str) -> None:
        self.model_path, self._model = str(path), None
        self.model_changed.emit()
        self._measure_again()

    def view(self, feedback: Feedback = SILENT) -> View:
        """Of the chosen map, for one thread to read, in the review's CRS."""
        if not (raster := self.raster()):
            raise YolsoError(_NO_MAP)
        source, model, size = MapSource(raster), self.model(), self.symbol_size()
        crs = crs_text(self.review.result.anchor.crs()) if self.review else None
        near = self._whereabouts(raster) if source.is_web else shapely.Point(0, 0)
        try:
            return view_of(open_near(source, model, size, near, feedback), model, size, crs)
        except ScaleError:
            return view_of(source.open(near, None, feedback), model, _GUESSED_SYMBOL, crs)

    def open(self, result: Result | None, whole: bool = True) -> None:
        """`whole` loads those of its layers that are not in the project."""
        self._close()
        if result is not None:
            with self.reporting(), self._switch():
                self._open(result, whole)
        self.review_changed.emit()

    def open_record(self, record: Record, raster: QgsRasterLayer | None) -> None:
        """Add a result's layers to the project, and turn to them."""
        record.save()
        self.results.append(storage.load(record, raster))
        self.open(self.results[-1])
        self.page_wanted.emit("review")

    def turn_to(self, sheet: str) -> None:
        if (review := self.review) and review.sheets:
            with self.reporting(), self._switch():
                review.sheets.in_hand = sheet
                self._choose_map(review)
                self._measure(review)
                review.reload()
            self.review_changed.emit()

    def act(self, edit: Callable[..., Any], *arguments: Any) -> list[Change] | None:
        """Call one of `review.edits`. Returns None if it failed, which the user has been told."""
        if self.review and not is_busy():
            with self.reporting():
                changes = edit(self.review, *arguments) or []
                # QGIS's Undo works on the active layer, and any of the review's will do.
                if self.iface.activeLayer() not in self.review.edited_layers():
                    self.iface.setActiveLayer(self.review.result.anchor)
                return changes
        return None

    def rank(self, places: Sequence[Any], scores: Iterable[float], anew: bool = False) -> None:
        """Order these points in the gallery by a score from 0 to 1, in place of confidence."""
        if self.review:
            keys = (complex(*place[:2]) for place in places)
            self.review.scores.update(zip(keys, map(float, scores), strict=True))
            self.ranked.emit(anew)

    def select(self, places: Sequence[Any]) -> None:
        """Select points, such as a group of look-alikes, so that one key decides them all."""
        if self.review:
            points, wanted = self.review.points, [complex(*place[:2]) for place in places]
            is_wanted = np.isin(points.table["x"] + 1j * points.table["y"], wanted)
            points.select(np.flatnonzero(is_wanted & points.having()))
            self.page_wanted.emit("review")

    def map_is_file(self) -> bool:
        return bool((raster := self.raster()) and raster.providerType() == "gdal")

    def run_job(
        self, title: str, work: Callable[[Feedback], Any], then: Callable[[Any], None] | None = None
    ) -> Job:
        """Run `work` on a worker thread, then `then` with its result on the main one.

        Errors and warnings go to the message bar. Connect to the job's signals for more. It
        starts once control is back in the event loop, and is not to be touched after `ended`.
        """
        job = Job(title, work)
        self._jobs.add(job)
        job.ended.connect(lambda: self._jobs.discard(job))
        job.failed.connect(self.warn)
        job.warned.connect(self.warn)
        if then:
            job.succeeded.connect(self.reporting()(then))
        job.submit()
        return job

    def tell(self, message: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
        """Plain text, for QGIS's message bar."""
        seconds = 6 + len(message) // 25
        push_message(self.iface.messageBar(), message, level, seconds)

    def warn(self, message: str) -> None:
        self.tell(message, Qgis.MessageLevel.Warning)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except YolsoError as error:
            self.warn(str(error))

    def _scan(self) -> None:
        """Open a result that is new to the project, or what is left of one that lost a layer."""
        known, self.results = {result.key for result in self.results}, find_results()
        lost, self._lost_layer = self._lost_layer, ""
        fresh = [result for result in self.results if result.key not in known]
        for at, result in enumerate(self.results):
            if (review := self.review) and review.result.is_same_as(result):
                review.result.key = result.key
                review.result.layers = result.layers | review.result.layers
                self.results[at], fresh = review.result, [r for r in fresh if r is not result]
                review.reporting(review.watch)
        if fresh and (len(fresh) == 1 or not self.review):
            self.open(self._on_chosen_map(fresh) or fresh[-1])
            self.result_arrived.emit()
        elif not self.review and lost and self.results:
            left = [result for result in self.results if result.key == lost] or self.results
            self.open(self._on_chosen_map(left) or left[-1], whole=False)
        self.results_changed.emit()

    def _open(self, result: Result, whole: bool) -> None:
        review = Review(result)
        review.noticed.connect(self.tell)
        review.troubled.connect(self.warn)
        try:
            self._choose_map(review)
            review.attach() if whole else review.watch()
        except YolsoError:
            review.close()
            raise
        self.review = review
        self._measure(review)
        review.changed.connect(self.changed)
        review.travelled.connect(self.travelled)
        review.selection_changed.connect(self.selection_changed)
        review.recover()

    def _choose_map(self, review: Review) -> None:
        own = review.sheets.raster(self.warn) if review.sheets else review.result.raster()
        about = review.result.description
        if own and size_of(own) == Options() and (about.symbol_size or about.symbol_metres):
            set_size(own, about.symbol_size, about.symbol_metres)
        if raster := own or (None if review.sheets else map_under(review.result, self.raster())):
            self.set_raster(raster)

    def _measure(self, review: Review) -> None:
        """Tell a review its surroundings."""
        crs, raster, about = review.result.anchor.crs(), self.raster(), review.result.description
        sheet, outline = review.sheets.in_hand if review.sheets else None, None
        around = Surroundings(crs_text(crs), about.georeferenced, about.symbol_height or 0, sheet)
        # Labels can be decided on without a map, and the thumbnails say what is wrong with it.
        with suppress(YolsoError):
            model = self.model()
            # Labels whose classes are all the model's may have its others too.
            is_labels = not about.model and about.maker != FIND
            if is_labels and {*review.points.classes} <= {*model.point_classes}:
                review.points.offer_classes(model.point_classes)
                review.woods.offer_classes(model.region_classes)
            view = self.view()
            around.symbol, around.georeferenced = view.symbol_height(), view.scan.georeferenced
            if raster and self.map_is_file():
                outline = reprojected(view.scan.footprint(), raster.crs(), crs)
        # A file is opened once. A web map's connection serves only one thread.
        review.around = around
        review.stamps.lookup = cache(self._lookup) if self.map_is_file() else self._lookup
        review.set_ground(outline)

    def _lookup(self) -> Lookup:
        if not (self.review and self.raster()):
            raise YolsoError(_NO_MAP)
        crs = crs_text(self.review.result.anchor.crs())
        return lookup_on(MapSource(self.raster()), self.model(), self.symbol_size(), crs)

    def _measure_again(self) -> None:
        if self.review:
            with self.reporting():
                self._measure(self.review)
            self.review_changed.emit()

    def _whereabouts(self, raster: QgsRasterLayer) -> Any:
        """A place in the review, or else the view, in the map's CRS."""
        for index in (self.review.points, self.review.woods) if self.review else ():
            if self.review and len(rows := index.rows()):
                place = shapely.Point(index.item(rows[len(rows) // 2])[:2])
                return reprojected(place, self.review.result.anchor.crs(), raster.crs())
        return view_outline(self.canvas, raster.crs())

    def _raster_changed(self) -> None:
        if not self._switching:
            raster, own = self.raster(), self.review.result.raster() if self.review else None
            other = self._on_chosen_map(self.results) if own is None or own != raster else None
            if other or (own and raster and own != raster):
                self.open(other)
            else:
                self._measure_again()
        self.raster_changed.emit()

    def _on_chosen_map(self, results: Sequence[Result]) -> Result | None:
        raster = self.raster()
        return next((r for r in reversed(results) if raster and r.raster() == raster), None)

    def _clearing(self) -> None:
        self.results = []
        self.open(None)

    def _removing(self, ids: list[str]) -> None:
        if self.review and any(layer.id() in ids for layer in self.review.result.layers.values()):
            self._lost_layer = self.review.result.key
            self.open(None)
        for result in self.results:
            result.layers = {r: each for r, each in result.layers.items() if each.id() not in ids}
        self.results = [result for result in self.results if result.is_reviewable()]
        self.results_changed.emit()

    def _close(self) -> None:
        review, self.review = self.review, None
        if review:
            review.close()

    @contextmanager
    def _switch(self) -> Iterator[None]:
        self._switching = True
        try:
            yield
        finally:
            self._switching = False
