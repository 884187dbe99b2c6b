"""The Retrain page: train on the dataset, watch, compare, and use the new model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDoubleSpinBox, QProgressBar, QWidget

from ....core.dataset.manifest import read_manifest
from ....core.errors import YolsoError
from ....core.network.library import card_of, unused_path
from ....core.results.words import counted
from ....core.training.outcome import DEFAULT_MINUTES, MAX_MINUTES, NETWORKS, Outcome, Request
from ....qgis_io.learning import train_model
from ....qgis_io.profile import library_folder
from ...exporting import can_export, start_export
from ...jobs import Job
from ...widgets import PAGE_MARGINS, button, choice, column, form, note, row
from ...workspace import Workspace
from .curve import Curve
from .other_python import PythonDialog

_NO_LABELS = (
    "There is nothing to train on yet. Correct some of a map and mark that ground as checked, or "
    "choose a dataset in the Export tab."
)


class RetrainPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setWindowTitle("Retrain")
        self._workspace = workspace
        self._dialog: PythonDialog | None = None
        self.job: Job | None = None
        self.outcome: Outcome | None = None
        self._stopping = False
        self.summary, self.status, self.comparison = note(), note(), note()
        self.comparison.setTextFormat(Qt.TextFormat.RichText)
        self.minutes = QDoubleSpinBox(decimals=1, minimum=0.1, maximum=MAX_MINUTES)
        self.minutes.setValue(DEFAULT_MINUTES)
        self.minutes.setToolTip(
            "Two are enough for a new style of tree, and five for a new symbol."
        )
        self.network = choice("Start from", NETWORKS)
        self.retrain = button("mActionStart", "Retrain", self._export_and_train)
        self.stop = button("mTaskCancel", "Stop", self._stop, "Keeps the best model so far.")
        self.bar, self.curve = QProgressBar(), Curve()
        self.use = button("mIconSuccess", "", self._use)
        self.discard = button("mActionDeleteSelected", "Discard", self._discard)
        self.python = button("", "Another Python…", self.show_python, "For PyTorch and a GPU.")
        self._lay_out()
        for signal in (
            workspace.model_changed,
            workspace.dataset.changed,
            workspace.review_changed,
        ):
            signal.connect(self._refresh)
        self.curve.hide()
        self._refresh()

    def show_python(self) -> None:
        if self._dialog is None:
            self._dialog = PythonDialog(self)
        self._dialog.show()
        self._dialog.raise_()

    def shut_down(self) -> None:
        if self._dialog is not None:
            self._dialog.shut_down()

    def showEvent(self, event: Any) -> None:
        self._refresh()

    def _lay_out(self) -> None:
        options = form({"Minutes": self.minutes, "Start from": self.network})
        before = self.summary, options, self.retrain, row(self.bar, self.stop, stretch=(0,))
        after = self.status, row(self.use, self.discard, stretch=(0,)), self.comparison, self.curve
        self.setLayout(column(*before, *after, None, self.python, margins=PAGE_MARGINS))

    def _export_and_train(self) -> None:
        if can_export(self._workspace):
            if (export := start_export(self._workspace, self._train)) is not None:
                self._follow(export, "Exporting the checked ground")
        else:
            self._train(self._workspace.dataset.folder())

    def _train(self, dataset: Path) -> None:
        request = Request(
            str(dataset),
            str(unused_path(library_folder(), dataset.name)),
            self._workspace.model_path,
            self.minutes.value(),
            network=self.network.currentData(),
        )
        self.curve.clear()
        self.curve.show()
        job = self._workspace.run_job(
            "Training a YOLSO model", lambda feedback: train_model(request, feedback), self._trained
        )
        job.reported.connect(self.curve.add)
        self._follow(job, "Starting")

    def _follow(self, job: Job, doing: str) -> None:
        def ended() -> None:
            if self.job is job:  # An export hands over to training before it ends.
                self.job = None
                self.status.setText(self.outcome.verdict() if self.outcome else problems[-1])
                self.curve.setVisible(bool(self.curve.losses))
                self._refresh()

        problems = ["Stopped before there was a model to keep."]
        self.job, self.outcome, self._stopping = job, None, False
        job.progressed.connect(self._progressed)
        job.failed.connect(problems.append)
        job.ended.connect(ended)
        self._progressed(0, doing)
        self._refresh()

    def _progressed(self, fraction: float, text: str) -> None:
        self.bar.setValue(round(100 * fraction))
        if text and not self._stopping:
            self.status.setText(text)

    def _stop(self) -> None:
        if self.job is not None:
            self._stopping = True
            self.status.setText("Stopping, and keeping the best model so far")
            self._refresh()
            self.job.cancel()

    def _trained(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.comparison.setText(outcome.html())
        level = Qgis.MessageLevel.Success if outcome.better else Qgis.MessageLevel.Warning
        self._workspace.tell(f"Training has ended. {outcome.verdict()}", level)

    def _use(self) -> None:
        if self.outcome:
            self._workspace.set_model_path(self.outcome.path)
            self._workspace.tell(f"Detection now uses {card_of(self.outcome.path).title}.")

    def _discard(self) -> None:
        if self.outcome:
            Path(self.outcome.path).unlink(missing_ok=True)
        self.outcome = None
        self.status.clear()
        self.curve.hide()
        self._refresh()

    def _refresh(self) -> None:
        workspace, outcome, busy = self._workspace, self.outcome, self.job is not None
        has_labels = can_export(workspace) or workspace.dataset.folder().is_dir()
        self.summary.setText(self._describe() if has_labels else _NO_LABELS)
        self.retrain.setEnabled(has_labels)
        self.retrain.setVisible(not busy)
        for idle in (self.minutes, self.network, self.python):
            idle.setEnabled(not busy)
        self.bar.setVisible(busy)
        self.stop.setVisible(busy)
        self.stop.setEnabled(not self._stopping)
        self.status.setVisible(bool(self.status.text()))
        for result in (self.comparison, self.use, self.discard):
            result.setVisible(outcome is not None and not busy)
        if outcome:
            in_use = workspace.model_path == outcome.path
            offer = "Use the New Model" if outcome.better else "Use It Anyway"
            self.use.setText("In Use" if in_use else offer)
            self.use.setEnabled(not in_use)
            self.discard.setEnabled(not in_use)

    def _describe(self) -> str:
        workspace = self._workspace
        dataset, old = workspace.dataset.folder().name, workspace.model_path
        old = card_of(old).title if old else "the bundled one"
        with suppress(YolsoError):
            if manifest := read_manifest(workspace.dataset.folder()):
                dataset += f" ({counted(len(manifest.sheets), 'sheet')} so far)"
        first = f"Adds the checked ground to {dataset}, trains on all of that"
        does = first if can_export(workspace) else f"Trains on {dataset}"
        return f"{does}, and compares the new model with {old}."
