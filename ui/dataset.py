"""Which dataset a review is exported to. The project remembers one for each kind of symbol.

A sheet that is checked for wells says nothing of its trees, and must not replace them.
"""

import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path

from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.dataset.formats import SHAPEFILES
from ..core.dataset.manifest import FILE_NAME
from ..qgis_io.project import path_from, project, stored_path
from ..qgis_io.storage import home_folder
from .jobs import Job
from .review.review import Review

_ENTRY = "yolso", "datasets"
_TREES = ""


class DatasetChoice(QObject):
    changed = pyqtSignal()
    """Another folder was chosen, or a sheet was exported to it."""
    exporting = pyqtSignal(object)
    """The `Job` of an export that is starting."""

    def __init__(self, review: Callable[[], Review | None]) -> None:
        super().__init__()
        self._review = review
        self.format = SHAPEFILES
        """For a new dataset."""
        self.job: Job | None = None

    def folder(self) -> Path:
        """It may not exist yet."""
        chosen, subjects = _chosen(), self.subjects()
        if known := [chosen[subject] for subject in subjects if subject in chosen]:
            return path_from(known[0])
        suffix = re.sub(r"[^\w-]+", "_", min(subjects))[:60]
        usual = home_folder() / f"yolso_dataset_{suffix}".rstrip("_")
        if project().homePath():
            return usual
        # Unsaved projects share the profile's folder, but must not train on each other's sheets.
        numbered = (Path(f"{usual}{n if n > 1 else ''}") for n in itertools.count(1))
        return next(folder for folder in numbered if not (folder / FILE_NAME).exists())

    def choose(self, path: str, subjects: list[str] | None = None) -> None:
        """An empty path returns to the default."""
        subjects = subjects or self.subjects()
        chosen = {subject: old for subject, old in _chosen().items() if subject not in subjects}
        if path:
            chosen |= dict.fromkeys(subjects, stored_path(path))
        project().writeEntry(*_ENTRY, json.dumps(chosen))
        self.changed.emit()

    def subjects(self) -> list[str]:
        if (review := self._review()) is None:
            return list(_chosen())[-1:] or [_TREES]
        return [_TREES] if review.woods.classes else list(review.points.classes) or [_TREES]


def _chosen() -> dict[str, str]:
    """By class, the latest choice last."""
    return dict(json.loads(project().readEntry(*_ENTRY, "{}")[0]))
