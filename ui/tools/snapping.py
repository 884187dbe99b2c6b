"""Snaps clicks in the background, with the review's own confident symbols as templates."""

import math
from collections.abc import Callable

import numpy as np
import shapely

from ...core.errors import YolsoError
from ...core.results.schema import ACCEPTED, ADDED, DETECTED
from ...core.review.snap import MOST_TEMPLATES, Match, Snapper, fit_as_templates
from ..reader import Reader
from ..workspace import Workspace

_NEIGHBOURHOOD = 100
"""In symbols. Stamps differ from sheet to sheet, so further off the templates are chosen again."""
_PLENTY = 24


class Snapping:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._reader = workspace, Reader()
        self._snapper: Snapper | None = None
        """Only the reader's thread touches it."""
        self._chosen_at: tuple[float, float] | None = None
        self._aimed_at: tuple[float, float] | None = None
        self._on_offer = self._clicks = 0
        workspace.review_changed.connect(self._forget)

    def snap(self, xy: tuple[float, float], then: Callable[[Match], None]) -> None:
        """A map that cannot be read leaves the point where it was put."""

        def match() -> Match:
            return self._snapper.snap(xy) if self._snapper else unmoved

        def finish(found: Match) -> None:
            self._clicks -= 1
            then(found)

        unmoved = Match(xy, 0, "", False)
        self._clicks += 1
        self.prepare(xy)
        self._reader.ask(match, finish, lambda _: finish(unmoved))

    def prepare(self, xy: tuple[float, float]) -> None:
        if not (review := self._workspace.review):
            return
        having, table = review.points.having, review.points.table
        rows = fit_as_templates(having([ACCEPTED, ADDED]), having([DETECTED]), table["confidence"])
        near = (
            self._chosen_at
            and math.dist(xy, self._chosen_at) <= _NEIGHBOURHOOD * review.around.symbol
        )
        if near and (self._on_offer == len(rows) or self._on_offer >= _PLENTY):
            return
        self._chosen_at, self._on_offer = xy, len(rows)
        distances = np.hypot(table["x"][rows] - xy[0], table["y"][rows] - xy[1])
        examples = review.points.features_later(rows[distances.argsort()[: 4 * MOST_TEMPLATES]])
        feedback = self._reader.feedback
        try:
            view = self._workspace.view(feedback)
        except YolsoError:
            view = None

        def build() -> None:
            # If the view has moved on meanwhile, a later errand builds them.
            if self._chosen_at == xy or self._clicks:
                self._snapper = None
                self._snapper = Snapper(view, examples(), feedback) if view else None

        self._reader.ask(build)

    def look_ahead(self, xy: tuple[float, float]) -> None:
        """Read the boundaries that a tree's setting needs. A web map is not asked for more."""
        review, is_file = self._workspace.review, self._workspace.map_is_file()
        if review and is_file and (lookup := review.stamps.suitable_lookup()):
            self._aimed_at, feedback = xy, self._reader.feedback

            def read() -> None:
                if self._aimed_at == xy and not self._clicks:
                    lookup.look_ahead(shapely.Point(xy), feedback)

            self._reader.ask(read)

    def is_idle(self) -> bool:
        return self._reader.is_idle()

    def close(self) -> None:
        self._reader.close()
        self._snapper = None  # Its map must be closed before QGIS unloads GDAL.

    def _forget(self) -> None:
        self._reader.restart()
        self._reader.ask(lambda: setattr(self, "_snapper", None))
        self._chosen_at, self._clicks = None, 0
