"""What the parts of the Results page share: a job on the open result, and what came of it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from ....core.errors import YolsoError
from ....core.feedback import Feedback
from ...review.review import Review
from ...widgets import JobBar, button, column, form, note, panel, row
from ...workspace import Workspace


class Pane(QWidget):
    HELP: ClassVar[str]
    """Its heading in the manual."""

    def __init__(self, workspace: Workspace, title: str, guide: str) -> None:
        super().__init__()
        self.setWindowTitle(title)
        self.workspace, self._shown = workspace, workspace.review
        self.files: Sequence[Path] = ()
        """What the last job wrote."""
        self.form = form({})
        self.form.addRow(note(guide))
        self.controls = panel(self.form)
        self.running = JobBar(lambda: self.controls.setEnabled(self.running.job is None))
        self.outcome = note()
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.report = button("mActionNewReport", "Open the Report", self._open_report)
        self.folder = button("mIconFolderOpen", "Show the Files", self._open_folder)
        parts = self.controls, self.running, row(self.report, self.folder), self.outcome
        self.column = column(*parts, None, margins=(0, 6, 0, 0))
        self.setLayout(self.column)
        workspace.review_changed.connect(self._forget_other_results)
        self.say("")

    def review(self) -> Review:
        if not self.workspace.review:
            raise YolsoError("There is no result yet. Detect on a map first.")
        return self.workspace.review

    def own_layers(self) -> dict[str, str]:
        """The ids of the result's layers, by role."""
        return {role: layer.id() for role, layer in self.review().result.layers.items()}

    def starter(self, picture: str, text: str, slot: Callable[[], None]) -> QPushButton:
        """A button whose errors go to the message bar."""
        return button(picture, text, self.workspace.reporting()(slot))

    def run(self, title: str, work: Callable[[Feedback], Any], then: Callable[[Any], None]) -> None:
        def finish(outcome: Any) -> None:
            then(outcome)
            if self.workspace.review is not review and self.files:
                self.workspace.tell(f"{title} has finished. See {self.files[0]}.")
                self.say("")

        self.say("")
        review, job = self.workspace.review, self.workspace.run_job(title, work, finish)
        job.failed.connect(self.say)
        self.running.follow(job)

    def say(self, words: str, files: Sequence[Path] = ()) -> None:
        self.files = files
        self.outcome.setText(words)
        self.outcome.setVisible(bool(words))
        self.report.setVisible(self._report() is not None)
        self.folder.setVisible(bool(files))
        self.folder.setToolTip(str(files[0].parent) if files else "")

    def _report(self) -> Path | None:
        return next((path for path in self.files if path.suffix == ".html"), None)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._report())))

    def _open_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.files[0].parent)))

    def _forget_other_results(self) -> None:
        if self.workspace.review is not self._shown:
            self._shown = self.workspace.review
            self.say("")
