"""The second step: go through the gallery, edit on the map, and mark the ground as checked."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QLabel,
    QMenu,
    QProgressBar,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from ..gallery.deciding import Deciding
from ..gallery.filters import Filters
from ..gallery.keys import Keys
from ..gallery.thumbnails import Thumbnails
from ..gallery.view import Gallery
from ..review import actions
from ..review.catalogue import Catalogue
from ..review.review import Review
from ..tools.toolbar import Tools
from ..widgets import action, button, note, row
from .checking import Checking
from .result_choice import ResultChoice
from .tally import key_legend, point_noun, tally

if TYPE_CHECKING:
    from ..dock import Dock

_NOTHING_YET = "Nothing is under review on this map. Detect on it, or open labels of your own."
_ALL_DONE = (
    "Nothing is left to review here.\n\n"
    "Look over the map for anything that was missed, then mark the ground as checked."
)
_REST_TIP = "Accept every tree and wood that is still to confirm. Near misses are left out."


class ReviewStep(QWidget):
    def __init__(self, dock: "Dock") -> None:
        super().__init__()
        self.setWindowTitle("Review")
        self._dock, self._desk, self._canvas = dock, dock.desk, dock.iface.mapCanvas()
        self._shown: Review | None = None
        self.gallery, self.filters = Gallery(Thumbnails(dock.desk)), Filters(dock.desk)
        self.deciding = Deciding(dock.desk, self.gallery, self._canvas)
        self.tools = Tools(dock)
        self.checking = Checking(dock, self.tools)
        self._make_controls()
        self._lay_out()

        self.gallery.installEventFilter(Keys(self, self.deciding))
        self._map_keys = Keys(self, self.deciding, self.tools.is_on)
        self._canvas.installEventFilter(self._map_keys)
        self.gallery.customContextMenuRequested.connect(
            lambda place: self.deciding.pop_up(self.gallery.viewport().mapToGlobal(place))
        )
        self.tools.point_tool.menu_wanted.connect(self.deciding.pop_up)
        self.tools.hinted.connect(self._hint)
        self.kinds.currentChanged.connect(lambda _: self._start_over())
        self.filters.changed.connect(self._start_over)
        self._desk.switched.connect(self._switched)
        self._desk.changed.connect(lambda _: self._refresh())
        self._desk.ranked.connect(self._ranked)
        self._desk.selection_changed.connect(self._selection_changed)
        self._switched()

    def show_likeliest_first(self) -> None:
        self.filters.likeliest_first.setChecked(True)

    def shut_down(self) -> None:
        self._canvas.removeEventFilter(self._map_keys)
        self.tools.shut_down()
        self.gallery.thumbnails.close()
        self.deciding.close()

    def showEvent(self, event: Any) -> None:
        self.gallery.setFocus()
        if (catalogue := self._catalogue()) and not len(catalogue.selected()):
            self.gallery.go_to(0, follow=False)
        self.deciding.frame_selection()

    def hideEvent(self, event: Any) -> None:
        self.deciding.frame_selection()

    def _make_controls(self) -> None:
        self.kinds = QTabBar(expanding=True, drawBase=False, usesScrollButtons=False)
        self.kinds.addTab("")
        self.kinds.addTab("")
        self.undo = action(self, "mActionUndo", "Undo", self.deciding.undo)
        self.redo = action(self, "mActionRedo", "Redo", self.deciding.redo)
        self.save = action(
            self, "mActionSaveEdits", "Save the edits of all these layers", self._save
        )
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.tools.addWidget(spacer)
        self.tools.addActions([self.undo, self.redo, self.save])
        self.tools.widgetForAction(self.tools.points.action).setToolButtonStyle(
            Qt.ToolButtonStyle.ToolButtonTextBesideIcon
        )
        self.accept = button("mIconSuccess", "Accept", self.deciding.accept, "A, or Enter")
        self.reject = button("mIconDelete", "Reject", self.deciding.reject, "R, or Delete")
        self.classify, classes = (
            button("", "Class", tip="1 to 9. Giving a class also accepts"),
            QMenu(self),
        )
        classes.aboutToShow.connect(classes.clear)
        classes.aboutToShow.connect(lambda: self.deciding.fill_with_classes(classes))
        self.classify.setMenu(classes)
        self.accept_rest = button("", "Accept the Rest", self._accept_the_rest, _REST_TIP)
        # The gallery keeps the keyboard.
        for control in (self.kinds, self.accept, self.reject, self.classify, self.accept_rest):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.hint, self.counts, self.keys = note(), note(), QLabel(wordWrap=True)
        self.keys.setMinimumWidth(1)
        self.hint.hide()
        self.progress = QProgressBar(textVisible=False, maximumHeight=6)

    def _lay_out(self) -> None:
        self._work, self._empty = QWidget(), QWidget()
        work = QVBoxLayout(self._work)
        work.setContentsMargins(0, 0, 0, 0)
        work.setSpacing(4)
        for part in (self.kinds, self.tools, self.hint, self.filters):
            work.addWidget(part)
        work.addWidget(self.gallery, 1)
        work.addLayout(row(self.accept, self.reject, self.classify))
        for part in (self.keys, self.progress, self.counts):
            work.addWidget(part)
        work.addLayout(row(self.accept_rest, self.checking.button()))
        empty = QVBoxLayout(self._empty)
        empty.addWidget(note(_NOTHING_YET))
        empty.addWidget(
            button("", "Go to Detect", lambda: self._dock.show_page(self._dock.detect_step))
        )
        empty.addStretch()
        self.choice, layout = ResultChoice(self._desk), QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        for part in (self.choice, self._work, self._empty):
            layout.addWidget(part, int(part is not self.choice))

    def _catalogue(self) -> Catalogue | None:
        review = self._desk.review
        return review and (review.woods if self.kinds.currentIndex() else review.points)

    def _switched(self) -> None:
        review = self._desk.review
        self._work.setVisible(bool(review))
        self._empty.setVisible(not review)
        if review is not self._shown:
            self._shown = review
            self.filters.reset()
            self.kinds.blockSignals(True)
            self.kinds.setCurrentIndex(
                int(bool(review and len(review.woods.table) > 0 == len(review.points.table)))
            )
            self.kinds.blockSignals(False)
        self._start_over(follow=bool(self._desk.sheets))

    def _start_over(self, follow: bool = True) -> None:
        catalogue = self._catalogue()
        self.tools.offer(catalogue.is_points if catalogue else None)
        self._refresh()
        if (review := self._desk.review) and self.isVisible():
            review.points.select([])
            review.woods.select([])
            self.gallery.go_to(0, follow)
            self.gallery.setFocus()

    def _refresh(self) -> None:
        review, catalogue = self._desk.review, self._catalogue()
        self.gallery.show_rows(
            catalogue, self.filters.rows(catalogue) if catalogue else np.empty(0, int)
        )
        self.gallery.when_empty = (
            _ALL_DONE if self.filters.is_plain() else "Nothing fits this filter."
        )
        self._selection_changed()
        if not (review and catalogue):
            return
        nouns, tallies = (
            (point_noun(review), "wood"),
            (tally(self._desk, review.points), tally(self._desk, review.woods)),
        )
        for index, (noun, count) in enumerate(zip(nouns, tallies, strict=True)):
            self.kinds.setTabText(index, count.title(noun))
        noun, count = nouns[self.kinds.currentIndex()], tallies[self.kinds.currentIndex()]
        self.counts.setText(count.words(noun))
        self.progress.setRange(0, max(count.detected + count.done, 1))
        self.progress.setValue(count.done)
        self.accept_rest.setEnabled(any(each.detected for each in tallies))
        self.keys.setText(key_legend(catalogue.classes, count.near_misses > 0))
        for control, verb, text in (
            (self.undo, "Undo", review.history.undo_text()),
            (self.redo, "Redo", review.history.redo_text()),
        ):
            control.setEnabled(bool(text))
            control.setToolTip(f"<p>{verb}: {html.escape(text)}</p>" if text else verb)
        self.save.setEnabled(review.is_modified())

    def _selection_changed(self) -> None:
        if self.gallery.catalogue is self._catalogue():
            self.gallery.from_layers()
            self.deciding.frame_selection()
            layers = self.gallery.catalogue.layers.values() if self.gallery.catalogue else ()
            for control in (self.accept, self.reject, self.classify):
                control.setEnabled(any(layer.selectedFeatureCount() for layer in layers))

    def _ranked(self) -> None:
        """The cursor keeps its place, and so lands on whatever is now best there."""
        positions = self.gallery.positions()
        self._refresh()
        if len(positions) == 1 and not self._canvas.hasFocus():
            self.gallery.go_to(positions[0])

    def _hint(self, text: str) -> None:
        self.hint.setText(text)
        self.hint.setVisible(bool(text))

    def _accept_the_rest(self) -> None:
        if review := self._desk.review:
            rows = (
                np.flatnonzero(self._desk.in_hand(each)) for each in (review.points, review.woods)
            )
            self._desk.act(actions.accept_the_rest, *rows)

    def _save(self) -> None:
        if self._desk.review:
            with self._desk.reporting():
                self._desk.review.save()
