"""One result that is open for review. Every change to it passes through here."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import shapely
from qgis.core import Qgis, QgsRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...core.arrays import Mask
from ...core.errors import YolsoError
from ...core.results.corrections import Surroundings
from ...core.results.description import FIND
from ...core.results.package import Package, open_package, union
from ...core.results.schema import (
    CHECKED,
    ORNAMENT,
    POINTS,
    STATUSES,
    TREE_STATUSES,
    UNDECIDED_STATUSES,
    WOODS,
)
from ...core.results.words import TREE, point_noun
from ...core.review.doubt import worth_a_look
from ...core.review.tally import Tally, tally
from ...qgis_io import storage
from ...qgis_io.geometry import from_shapely, to_shapely
from ...qgis_io.maps import on_map
from ...qgis_io.project import project
from ...qgis_io.records import record_of
from ...qgis_io.results import Result, tag
from ...qgis_io.review_styles import add_to_legend, fit_for_review
from ...qgis_io.symbol_size import size_of
from ..connections import Connections
from .index import Change, Index, bounds_of
from .journal import Journal
from .sheets import BatchSheets
from .stamps import Stamps
from .undo import JointUndo
from .writing import apply_corrections, check, commit, start_editing


class Review(QObject):
    changed = pyqtSignal(list)
    """The `Change`s of one step, undo or redo. Empty after saving or reading afresh."""
    travelled = pyqtSignal(list)
    """After `changed`, if the cause was an undo or a redo."""
    selection_changed = pyqtSignal()
    noticed = pyqtSignal(str)
    troubled = pyqtSignal(str)

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result, self.record, self.around = result, record_of(result), Surroundings()
        storage.restore(result, self.record)
        self.sheets = BatchSheets.of(result)
        self.ground: Any = None
        """The outline of the sheet in hand, in the result's CRS. None for a web map."""
        self.scores: dict[complex, float] = {}
        """By place, what a page has ranked points with."""
        self.points = Index(POINTS, result.description.point_classes)
        self.woods = Index(WOODS, result.description.region_classes)
        self.checked = Index([CHECKED])
        self.history = JointUndo(self._edited_elsewhere, self._undone_or_redone)
        self.stamps = Stamps(self.points, self._package, self.troubled.emit)
        self._indexes = self.points, self.woods, self.checked
        self._journal = Journal(self.record.journal)
        self._watched: dict[str, QgsVectorLayer] = {}
        self._shapes_seen: dict[tuple[str, int], Sequence[float]] = {}
        self._connections = Connections()
        self._ready = self._busy = self._one_of_many = False
        self._holding = self.history.held()

    def attach(self) -> None:
        """Load the result's tables that the project lacks."""
        storage.load_missing(self.result, self.record)
        self.watch()

    def watch(self) -> None:
        """Take in the result's layers that are new."""
        for index in self._indexes:
            for role in index.roles:
                if role in self.result.layers and role not in self._watched:
                    index.load(role, self.result.layers[role], self._within())
                    self._watch(role, self.result.layers[role])
                    self.changed.emit([])

    def recover(self) -> None:
        """Bring back the edits of a QGIS that did not close properly."""
        if self._journal.exists() or any(layer.isEditable() for layer in self._watched.values()):
            self.begin_editing()

    def package(self) -> AbstractContextManager[Package]:
        """Its GeoPackage, to which it is first copied if it has none. It lacks unsaved edits."""
        self._prepare()
        return self._package()

    def set_ground(self, ground: Any) -> None:
        self.ground = self.sheets.footprint() if self.sheets else ground
        shapely.prepare(self.ground)
        has_sheets = "sheet" in self.result.anchor.fields().names() and not self.result.raster()
        self._one_of_many = bool(self.sheets or has_sheets) and self.ground is not None

    def in_hand(self, index: Index, statuses: Sequence[str] = STATUSES) -> Mask:
        """Which rows have one of these statuses and, among many sheets, lie on the one in hand."""
        wanted = index.having(statuses)
        if self._one_of_many and index.is_points:
            wanted &= shapely.intersects_xy(self.ground, index.table["x"], index.table["y"])
        elif self._one_of_many:
            sheet = from_shapely(self.ground)
            for row in index.rows(statuses):
                wanted[row] = sheet.intersects(index.shape(row))
        return wanted

    def worth_a_look(self, index: Index) -> Mask:
        """What is still to be decided on in hand, less any faint near misses."""
        waiting = self.in_hand(index, UNDECIDED_STATUSES)
        if self.is_search():
            return waiting
        return waiting & worth_a_look(index.table["confidence"], index.having(TREE_STATUSES))

    def tally(self, index: Index) -> Tally:
        statuses = index.table["status"][self.in_hand(index)]
        if self.is_search() or not index.is_points:
            return tally(statuses)
        return tally(statuses, index.doubts(self.around.symbol)[self.worth_a_look(index)])

    def checked_ground(self) -> Any:
        return union(to_shapely(self.checked.shape(row)) for row in self.checked.rows())

    def is_search(self) -> bool:
        """Whether it is of a search by example, whose scores are no chances."""
        return self.result.description.maker == FIND

    def point_noun(self) -> str:
        return TREE if self.woods.classes else point_noun(self.points.classes)

    def begin_editing(self) -> None:
        self._prepare()
        with self._quietly():
            for layer in self._watched.values():
                start_editing(layer)

    @contextmanager
    def editing(self, title: str, by_hand: bool = True) -> Iterator[list[Change]]:
        """One undo step. The list is filled at the end.

        Edits `by_hand` become corrections, unless the block puts them in the list itself.
        """
        self.begin_editing()
        changes: list[Change] = []
        try:
            with self.history.step(title):
                yield changes
                changes += (made := self.take_changes())
                if by_hand:
                    apply_corrections(self.points, made, self.around, self.stamps.settings)
                    edits = apply_corrections(self.woods, made, self.around)
                    if exchange := self.stamps.follow(edits, self.woods, self.around):
                        self._exchange_ornament(*exchange)
                    changes += self.take_changes()
        except BaseException:
            self.take_changes()
            raise
        self._announce(changes)

    def also_in_package(self, swap: Callable[[Package], None], roles: Collection[str]) -> None:
        """Within a step, a change to tables that have no edit buffer. `swap` also reverses it."""

        def apply() -> None:
            with self._package() as package:
                swap(package)
            self.result.description = package.description
            for role in self.result.layers.keys() & roles:
                self.result.layers[role].reload()

        self.history.also(lambda: self.reporting(apply))

    def offer_woods(self, classes: Sequence[str]) -> None:
        """A result of points alone gains the layers for them."""
        self.woods.offer_classes(classes)
        if classes and self._ready and not self.woods.layers:
            with self._quietly():
                self._complete()
                self.attach()

    def take_changes(self) -> list[Change]:
        changes = [change for index in self._indexes for change in index.take_changes()]
        for change in changes:
            if change.fid >= 0 and change.shape_before is not None and change.is_reshaped():
                key = change.role, change.fid
                self._shapes_seen.setdefault(key, bounds_of(change.shape_before))
        return changes

    def edited_layers(self) -> list[QgsVectorLayer]:
        return list(self._watched.values())

    def is_modified(self) -> bool:
        return any(layer.isModified() for layer in self._watched.values())

    def refuse_filters(self) -> None:
        for layer in self.result.layers.values():
            if layer.subsetString():
                raise YolsoError(
                    f"Clear the filter of {layer.name()}. What it hides would be left out."
                )

    def save(self, keep_editing: bool = True) -> None:
        """Commit all the layers, since one action can have touched several."""
        with self._quietly():
            try:
                for role, layer in self._watched.items():
                    if layer.isEditable():
                        commit(layer, keep_editing)
                        self._saved(role)
                if self._ready:
                    self._journal.clear()
            finally:
                self._catch_up()

    def reload(self, *roles: str) -> None:
        for role in roles or self._watched:
            self._index(role).load(role, self._watched[role], self._within())
        self.changed.emit([])

    def close(self) -> None:
        """Saves. If that fails, the journal keeps the edits for the next time."""
        if self._ready:
            self.reporting(partial(self.save, keep_editing=False))
        for part in (self._connections, self.history, *self._indexes):
            part.close()
        self._journal.release()
        self.stamps.lookup = None  # Its map must be closed before QGIS unloads GDAL.

    def reporting(self, call: Callable[[], None]) -> None:
        """For calls from Qt, which cannot take an error."""
        try:
            call()
        except YolsoError as error:
            self.troubled.emit(str(error))

    def _package(self) -> AbstractContextManager[Package]:
        path: Any = self.result.path
        return open_package(path, self.result.description)

    def _exchange_ornament(self, *rows: Any) -> None:
        def swap(package: Package) -> None:
            nonlocal rows
            with package.database.transaction():
                rows = package.exchange(ORNAMENT, *rows)

        self.also_in_package(swap, [ORNAMENT])

    def _within(self) -> QgsRectangle | None:
        return QgsRectangle(*self.sheets.footprint().bounds) if self.sheets else None

    def _prepare(self) -> None:
        if project().transactionMode() == Qgis.TransactionMode.AutomaticGroups:
            raise YolsoError(
                "Undoing a review needs edit buffers. Under Project ▸ Properties ▸ Data Sources, "
                "set the transaction mode to Local Edit Buffer."
            )
        if self._ready:
            return
        self._journal.claim()
        with self._quietly():
            self.attach()
            if not storage.is_editable_in_place(self.result):
                self._copy()
            self._complete()
            self.attach()
            self._catch_up()
        if self._journal.exists():
            self._replay()
        self._ready = True

    def _copy(self) -> None:
        self.refuse_filters()
        had_edits = self.is_modified()
        # Tables that only look like a result may be written again, and are then another.
        self.record.copy_of = "" if self.result.key.endswith("#") else self.result.key
        for role, fids in storage.copy_into_package(self.result).items():
            if role in self._watched:
                self._index(role).renumber(role, fids)
        if had_edits:
            self.reload()
        self._shapes_seen.clear()
        self.noticed.emit(f"The layers and your corrections are kept in {self.result.path}.")

    def _complete(self) -> None:
        """Bring its file up to date, with every table, and note where it is."""
        result, raster = self.result, self.result.raster()
        with self._package() as package:
            if is_outdated := package.is_outdated():
                storage.save_edits(result)
                package.upgrade()
            about = package.description.with_classes(self.points.classes, self.woods.classes)
            if raster and not self.sheets:
                size = size_of(raster)
                about = replace(on_map(about, raster), symbol_size=size.symbol_size)
                about = replace(about, symbol_metres=size.symbol_metres)
            package.describe(about)
            package.add_review_tables()
        result.description = self.record.description = about = package.description
        for role, layer in result.layers.items():
            tag(layer, role, result.key, raster.id() if raster else "")
            if is_outdated:
                layer.reload()
        self.record.sources = storage.sources_in(result.path, about)
        self.record.save()

    def _replay(self) -> None:
        with self._quietly():
            for layer in self._watched.values():
                start_editing(layer)
            count, shapes = self._journal.replay(self._watched)
        self._shapes_seen |= shapes
        self.save()
        self._journal.clear()
        if count:
            self.noticed.emit(f"Recovered {count:,} changes that were not saved last time.")

    def _watch(self, role: str, layer: QgsVectorLayer) -> None:
        self._watched[role] = layer
        self.history.add(layer)
        fit_for_review(layer, role, self.is_search())
        for signal, slot in (
            (layer.beforeEditingStarted, self._prepare),
            (layer.afterCommitChanges, partial(self._saved_elsewhere, role)),
            (layer.afterRollBack, partial(self._discarded, role)),
            (layer.dataChanged, partial(self.reload, role)),
            (layer.subsetStringChanged, partial(self.reload, role)),
        ):
            self._connections.add(signal, partial(self._on_outside_event, slot))
        self._connections.add(layer.beforeRollBack, self._before_rollback)
        self._connections.add(layer.selectionChanged, lambda *_: self.selection_changed.emit())

    def _on_outside_event(self, slot: Callable[[], None]) -> None:
        if not self._busy:
            self.reporting(slot)

    def _edited_elsewhere(self, title: str) -> None:
        def finish() -> None:
            with self.editing(title):
                pass

        self._on_outside_event(finish)

    def _undone_or_redone(self) -> None:
        self._announce(changes := self.take_changes())
        self.travelled.emit(changes)

    def _saved(self, role: str) -> None:
        if seen := self._take_shapes_seen(role):
            with self._package() as package:
                package.forget_removals(seen)
        self._journal.forget(role)

    def _take_shapes_seen(self, role: str) -> dict[tuple[str, int], Sequence[float]]:
        keys = [key for key in self._shapes_seen if key[0] == role]
        return {key: self._shapes_seen.pop(key) for key in keys}

    def _saved_elsewhere(self, role: str) -> None:
        self._saved(role)
        self.save(keep_editing=self._watched[role].isEditable())

    def _before_rollback(self) -> None:
        if not self._busy:
            self._holding = self.history.held()
            self._holding.__enter__()

    def _discarded(self, role: str) -> None:
        """Near misses and rejections go with what counts, but never take that with them.

        QGIS asks about them first on closing, and they seem not worth saving.
        """
        self._holding.__exit__(None, None, None)
        with self._quietly():
            roles = self._index(role).roles
            for partner in roles[roles.index(role) :]:
                if partner != role and partner in self._watched:
                    layer = self._watched[partner]
                    check(layer, not layer.isEditable() or layer.rollBack(False))
                self._journal.forget(partner)
                self._take_shapes_seen(partner)
            self._catch_up()

    def _catch_up(self) -> None:
        """After a commit or a rollback, whose changes are no edits."""
        self.history.forget_emptied()
        for index in self._indexes:
            index.take_changes()
        self.changed.emit([])

    def _announce(self, changes: list[Change]) -> None:
        try:
            self._journal.record(changes, self._watched, self.points)
        except YolsoError as error:
            self.troubled.emit(f"{error} Save your edits soon: a crash would lose them.")
        for role in {change.role for change in changes}:
            add_to_legend(self._watched[role], self._index(role).classes)
            self._watched[role].triggerRepaint()
        self.changed.emit(changes)

    def _index(self, role: str) -> Index:
        return next(index for index in self._indexes if role in index.roles)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Meanwhile the layers' signals are our own doing."""
        was_busy, self._busy = self._busy, True
        try:
            with self.history.held():
                yield
        finally:
            self._busy = was_busy
