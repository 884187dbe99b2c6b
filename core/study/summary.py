"""Trees and hectares by zone. Ground that was not searched is no data, never zero."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from ..arrays import Array, Floats, Mask
from ..errors import YolsoError
from ..features import Feature, Table
from ..feedback import SILENT, Feedback, Stage
from .covers import WOODLAND, cover_of, covered, covers_of, not_woodland
from .fields import RESERVED, FieldNames, slug
from .layers import NO_CRS, Layer
from .measuring import Measure, commonest
from .pieces import Pieces
from .plane import Plane
from .progress import Progress, progress_of
from .reading import Categories, Trees, Woods, read_ground, read_trees, read_woods
from .survey import Survey
from .zone_estimates import NAMES, zone_estimates
from .zones import Zones, given_zones, grid_zones, one_zone

FIGURES: dict[str, int] = {
    "mapped_ha": 4,
    "mapped_pc": 2,
    "checked_ha": 4,
    "trees": 0,
    "trees_km2": 4,
    "trees_boundary": 0,
    "trees_open": 0,
    "woodland_ha": 4,
    "woodland_pc": 4,
    "orchard_ha": 4,
    "other_ha": 4,
}
"""The figures that every summary has, and their decimal places."""
_NO_PIECES = Pieces(np.zeros(0, object), np.zeros(0, int))
_SLIVER_AREA, _SLIVER_SHARE = 500, 0.01


@dataclass
class Summary:
    """Each column has a value for each zone and then one for all together. NaN is no data."""

    survey: Survey
    plane: Plane
    zones: Zones
    searched: Pieces | None
    ground: Pieces
    """Each zone's mapped part."""
    hectares_each: Floats
    """In a square metre of the plane, at each zone."""
    columns: dict[str, Floats] = field(default_factory=dict)
    decimals: dict[str, int] = field(default_factory=dict)
    tree_classes: dict[str, str] = field(default_factory=dict)
    area_classes: dict[str, str] = field(default_factory=dict)
    """Each class's column."""
    covers: dict[str, int] = field(default_factory=dict)
    trees: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    woodland: Pieces = _NO_PIECES
    progress: Progress | None = None
    cautions: list[str] = field(default_factory=list)

    def add(self, name: str, values: Floats, decimals: int) -> str:
        """Returns the column's name, which is made unique."""
        name = FieldNames(self.columns).claim(name)
        self.columns[name], self.decimals[name] = np.array(values, float), decimals
        return name

    def value(self, name: str, zone: int = -1) -> Any:
        if name not in self.columns or np.isnan(value := self.columns[name][zone]):
            return None
        return round(float(value), self.decimals[name] or None)

    def table(self, outlines: bool = True, feedback: Feedback = SILENT) -> Table:
        """Each zone with its own fields, and `zone_` in front of those that clash.

        A spreadsheet must go without `outlines`, which would overflow its cells.
        """
        given = self.zones.fields
        reserved = [name for name in RESERVED if not self.zones.is_key(name)]
        names = FieldNames([*self.columns, *reserved])
        kept = {name: names.claim(name) for name in given if name not in names}
        own = [kept.get(name) or names.claim(f"zone_{name}") for name in given]
        kinds = {name: float if places else int for name, places in self.decimals.items()}

        def features() -> Iterator[Feature]:
            for zone, values in enumerate(self.zones.values):
                if not zone % 1000:
                    feedback.check()
                figures = {name: self.value(name, zone) for name in self.columns}
                fields = dict(zip(own, values, strict=True)) | figures
                yield Feature(self.zones.originals[zone], fields)

        fields = dict(zip(own, given.values(), strict=True)) | kinds
        return Table("summary", "MultiPolygon" if outlines else "NoGeometry", fields, features())


def summarise(
    survey: Survey,
    zones: Layer | None = None,
    grid: float | None = None,
    woodland_classes: Collection[str] = (),
    feedback: Feedback = SILENT,
) -> Summary:
    """For the polygons of `zones`, for squares of `grid` metres, or else for the whole."""
    if not (survey.trees or survey.woodland):
        raise YolsoError("There is nothing to summarise. Give trees, woodland or both.")
    if zones and grid:
        raise YolsoError("Give either zones or a grid, not both.")
    plane = survey.sample.plane if survey.sample else survey.plane(zones)
    if plane.georeferenced and not plane.crs:
        # The sample may have been drawn before the result's CRS was known.
        plane = replace(plane, crs=survey.crs)
    if zones and zones.crs and not plane.georeferenced:
        raise YolsoError(
            f"{survey.title} is not georeferenced, so it lies in none of {zones.name}."
        )

    stage = partial(Stage, feedback)
    step = stage(0, 0.45, "Reading the trees")
    trees = read_trees(survey.trees, plane, step) if survey.trees else None
    step = stage(0.45, 0.5, "Reading the woods")
    woods = read_woods(survey.woodland, plane, step) if survey.woodland else None
    step = stage(0.5, 0.55, "Reading the ground")
    searched = read_ground(survey.searched, plane, step) if survey.searched else None
    if searched is not None and not len(searched):
        raise YolsoError(f"No ground of {survey.title} has been searched.")
    occupied = _round(trees, woods.shapes if woods else np.zeros(0, object))
    extent = searched or occupied
    if zones:
        rows = given_zones(zones, plane, step)
    elif grid:
        rows = grid_zones(extent, grid, plane, survey.crs)
    else:
        rows = one_zone(extent, survey.title, plane, survey.crs)

    step, count = stage(0.55, 0.65, "Finding each zone's mapped ground"), len(rows.shapes)
    each = Pieces.of(rows.shapes, step)
    if not (extent or each):
        raise YolsoError(f"{survey.title} has no trees, and no polygons with any area.")
    together = (each.disjoint(step) if zones else extent).owned_by(count)
    whole = Pieces.joined(each, together)
    mapped = Measure(whole.within(searched, step) if searched else whole, count + 1)
    outline = shapely.box(*shapely.total_bounds((extent or each).shapes))
    hectares = plane.hectares_each(np.append(rows.shapes, outline))
    summary = Summary(survey, plane, rows, searched, mapped.ground, hectares)
    # Ground that lies far from every feature would just show zeros.
    limit, ground = (survey.searched, searched) if searched else (zones, each)
    if limit and occupied and not ground.near(occupied.shapes):
        _say_apart(summary, limit)
    for name, places in FIGURES.items():
        summary.add(name, np.full(count + 1, np.nan), places)
    columns, area = summary.columns, mapped.ground.areas(count + 1)
    share = area / np.maximum(whole.areas(count + 1), 1e-9)

    checked = read_ground(survey.checked, plane, step) if survey.checked else _NO_PIECES
    if survey.checked:
        columns["checked_ha"] = mapped.area(checked, step) * hectares
    if trees:
        _add_trees(summary, mapped, trees, stage(0.65, 0.75, "Counting the trees"))
    if woods:
        _add_woods(
            summary, mapped, woods, woodland_classes, stage(0.75, 0.9, "Measuring the woods")
        )
    _add_parcels(summary, mapped, stage(0.9, 0.95, "Measuring the boundaries"))
    if survey.sample and trees:
        # The sample was drawn with the usual classes of woodland.
        woodland = summary.woodland if woods and not woodland_classes else None
        summary.progress = progress_of(survey.sample, checked, trees.xy, woodland)
        step = stage(0.95, 1, "Correcting by the sample")
        for name, values in zone_estimates(
            summary.progress, mapped, columns, trees.xy, summary.woodland, step
        ).items():
            summary.add(name, values, 0 if name.startswith("trees") else 4)
    if searched:
        unmapped = (area < _SLIVER_AREA) & (share < _SLIVER_SHARE) & ~(columns["trees"] > 0)
        _mark_unmapped(summary, area * hectares, share, unmapped)
        if grid:
            _drop(summary, unmapped)
    feedback.check()
    _add_cautions(summary, zones)
    feedback.progress(1)
    return summary


def _say_apart(summary: Summary, ground: Layer) -> None:
    survey = summary.survey
    apart = f"None of {survey.title} lies in {ground.name}."
    layers = [*survey.layers, ground]
    if (lacking := [layer for layer in layers if not layer.crs]) and len(lacking) < len(layers):
        raise YolsoError(f"{apart} {NO_CRS.format(lacking[0].name)}")
    summary.cautions.append(f"{apart} Are both in the right CRS?")


def _round(trees: Trees | None, woods: Array) -> Pieces:
    """A box that holds every feature."""
    corners = [shapely.bounds(woods).reshape(-1, 2), *([trees.xy] if trees else [])]
    if not np.isfinite(xy := np.vstack(corners)).any():
        return _NO_PIECES
    return Pieces.of([shapely.box(*np.nanmin(xy, axis=0) - 1e-3, *np.nanmax(xy, axis=0) + 1e-3)])


def _add_trees(summary: Summary, mapped: Measure, trees: Trees, feedback: Feedback) -> None:
    by_class, by_setting = mapped.trees(trees, feedback)
    summary.trees, none = trees.xy, np.zeros(mapped.count)
    summary.columns["trees"] = sum(by_class.values(), none)
    if {"boundary", "open"} & set(by_setting):
        for setting in ("boundary", "open"):
            summary.columns[f"trees_{setting}"] = by_setting.get(setting, none.copy())
    if list(by_class) != [""]:
        # A class called `low` must not take the interval's column.
        names = FieldNames([*summary.columns, *NAMES[0]])
        for name, counts in by_class.items():
            column = names.claim(f"trees_{slug(name)}")
            summary.tree_classes[name] = summary.add(column, counts, 0)


def _add_woods(
    summary: Summary, mapped: Measure, woods: Woods, woodland: Collection[str], feedback: Feedback
) -> None:
    covers, classes = covers_of(woods, woodland), commonest(woods.classes)
    pieces, hectares = covered(woods, covers, feedback), summary.hectares_each
    summary.woodland = pieces.where(covers[pieces.owners] == WOODLAND)
    by_cover = Categories(["woodland_ha", "orchard_ha", "other_ha"], covers)
    cover_areas, class_areas = mapped.areas(pieces, feedback, by_cover, classes)
    summary.columns |= dict(zip(by_cover.names, cover_areas.T * hectares, strict=True))
    if classes.names != [""]:
        for name, areas in zip(classes.names, class_areas.T, strict=True):
            summary.area_classes[name] = summary.add(f"ha_{slug(name)}", areas * hectares, 4)
    if summary.searched:
        whole = np.maximum(mapped.ground.areas(mapped.count), 1e-9)
        summary.columns["woodland_pc"] = 100 * cover_areas[:, WOODLAND] / whole
    summary.covers = {name: cover_of(name, woodland) for name in woods.classes.names}
    summary.cautions += not_woodland(woods, woodland)


def _add_parcels(summary: Summary, mapped: Measure, feedback: Feedback) -> None:
    survey, plane, hectares = summary.survey, summary.plane, summary.hectares_each
    if survey.boundaries and survey.boundaries.count:
        metres = mapped.length(survey.boundaries, plane, feedback) * np.sqrt(hectares * 10_000)
        summary.add("boundary_km", metres / 1000, 4)
    if survey.parcels and survey.parcels.count:
        counts, medians = mapped.parcels(survey.parcels, plane, feedback)
        summary.add("parcels", counts, 0)
        summary.add("parcel_median_ha", medians * hectares, 4)


def _mark_unmapped(summary: Summary, hectares: Floats, share: Floats, unmapped: Mask) -> None:
    """A zone that only a sheet's ragged edge touches is unmapped too."""
    columns = summary.columns
    columns["trees_km2"] = 100 * columns["trees"] / np.maximum(hectares, 1e-13)
    for values in columns.values():
        values[unmapped] = np.nan
    columns["mapped_ha"], columns["mapped_pc"] = hectares * ~unmapped, 100 * share * ~unmapped


def _drop(summary: Summary, rows: Mask) -> None:
    zones, kept = summary.zones, np.flatnonzero(~rows[:-1])
    summary.zones = replace(
        zones,
        shapes=zones.shapes[kept],
        originals=zones.originals[kept],
        values=[zones.values[row] for row in kept.tolist()],
    )
    summary.columns = {name: values[[*kept, -1]] for name, values in summary.columns.items()}


def _add_cautions(summary: Summary, zones: Layer | None) -> None:
    say, title = summary.cautions.append, summary.survey.title
    if not summary.plane.georeferenced:
        say(f"{title} has no coordinate system or ground scale, so there are no hectares.")
    if summary.survey.filtered:
        say("Only the selected or filtered features are counted, but on all the searched ground.")
    if not summary.searched:
        say(
            "The searched ground is not known. All features count, there are no figures per km², "
            "and a zero may mean that nobody looked there."
        )
        return
    if zones and not summary.columns["mapped_pc"][-1]:
        cause = "Are both in the right CRS?"
        if bool(zones.crs) != bool(summary.survey.crs):
            cause = NO_CRS.format(title if zones.crs else zones.name)
        say(f"None of {zones.name} lies on the searched ground. {cause}")
    if outside := int((~summary.searched.holds(summary.trees)).sum()):
        say(f"Trees that stand outside the searched ground are not counted: {outside:,}.")
