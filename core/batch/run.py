"""Runs or resumes a batch."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from ..addresses import map_identity
from ..detection.choice import Choice
from ..detection.detect import NOTHING_READ, Options, check_marks_boundaries
from ..errors import OutputError, RasterError
from ..feedback import SILENT, Feedback
from ..files import check_writable, output_errors
from ..network.model import Model, load_model
from ..network.numpy_engine import NumpyEngine
from ..raster.crs import identified
from ..raster.lattice import Lattice
from ..raster.scan import Scan
from ..raster.traffic import RefusedError
from ..results.description import BATCH, Description
from ..results.finds import described_search
from ..results.package import open_package
from ..results.schema import ORNAMENT, PARCELS, SHEET_FIELD, table
from . import parcels, store
from .catalogue import Catalogue, Listing, catalogue_files, catalogue_squares, first_usable
from .choosing import Chosen, choose_among, choose_on_web, chosen_for
from .pages import with_pages
from .pending import PendingSheets
from .plan import Plan, Task
from .pools import AUTO, NUMPY, Job, Load, Pool, Quiet
from .processes import on_processes
from .resuming import Earlier, earlier_run, settings_of
from .sources import Source, digest, find_sources
from .worker import Outcome, Worker

TILES_WORTH_PYTORCH = 16.0
"""For less work, loading it takes longer than it saves."""
_SAVE_SECONDS = 1.0


@dataclass(frozen=True)
class Request:
    output: Path
    model: Model | str
    """Or its path. The empty string chooses a bundled one from the sheets."""
    options: Options = field(default_factory=Options)
    area_crs: str = ""
    """The CRS of `options.area`, if it is not that of the sheets."""
    redo: bool = False
    """Search every sheet again, with these settings in place of the earlier ones."""
    prune: bool = False
    """Remove the results of sheets that are not among the inputs."""
    title: str = ""


@dataclass(frozen=True)
class Summary:
    """Of the whole output, except `searched` and `failed`, which are of this run."""

    searched: int
    sheets: int
    trees: int
    woodland: int
    unread_ha: float
    failed: Sequence[Sequence[str]]
    """Names and causes."""

    def announce(self, feedback: Feedback) -> None:
        feedback.info(
            f"Searched {self.searched:,} of {self.sheets:,} sheets. "
            f"The result holds {self.trees:,} trees and {self.woodland:,} woods."
        )
        if self.unread_ha:
            feedback.warn(
                f"{self.unread_ha:,.2f} ha could not be read: see the layer 'unread'. Tiles failed "
                "there, or the map does not cover it. Running again retries it."
            )
        for name, cause in self.failed:
            feedback.warn(f"Failed: {name}. {cause}")


@dataclass(frozen=True)
class _Maps:
    """What differs between files and a web map."""

    settings: dict[str, Any]
    chosen: Chosen
    new_lattice: Callable[[], Lattice]
    catalogue: Callable[[Earlier, Any], Catalogue]
    work: Callable[[Job, Iterable[Task], Load], Iterator[Outcome]]
    web_name: str = ""
    equivalent: dict[str, Any] = field(default_factory=dict)
    """The same settings as release 0.1.0 wrote them."""


def run_files(
    request: Request,
    inputs: Sequence[str],
    pattern: str = "",
    crs: str = "",
    feedback: Feedback = SILENT,
    engine: str = AUTO,
    pool: Pool = on_processes,
    layer_crs: dict[str, str] | None = None,
) -> Summary:
    """`inputs` are folders, zips and files. `crs` is for sheets that have none.

    `layer_crs` overrides the CRS of some inputs.
    """
    _check(request.output)
    sources = _sources(request, find_sources(inputs, pattern, feedback), layer_crs or {}, feedback)
    if not sources:
        matching = f" whose names match {pattern}" if pattern else ""
        kinds = "TIFF, JPEG 2000, PNG, JPEG or PDF"
        raise RasterError(f"There are no {kinds} sheets{matching} in {', '.join(inputs)}.")
    crs = identified(crs)
    listing = Listing(sources, [str(Path(given).absolute()) for given in inputs], crs)
    whole = replace(request.options, area=None)
    chosen = _chosen(request, partial(choose_among, listing, whole, feedback), feedback)

    def work(job: Job, tasks: Iterable[Task], load: Load) -> Iterator[Outcome]:
        name = NUMPY if engine == AUTO and load.tiles < TILES_WORTH_PYTORCH else engine
        return pool(replace(job, engine=name, crs=crs, series=chosen.series), tasks, load, feedback)

    maps = _Maps(
        {"crs": crs, "web map": None},
        chosen,
        lambda: first_usable(listing, chosen.lattice_for),
        lambda earlier, area: catalogue_files(
            listing, earlier, chosen.model, area, request.prune, feedback
        ),
        work,
    )
    return _run(request, maps, feedback)


def run_web(request: Request, scan: Scan, address: str, feedback: Feedback = SILENT) -> Summary:
    """Walk a web map over the area. `address` may hold a key, so it is not kept."""
    _check(request.output)
    chosen = _chosen(request, partial(choose_on_web, scan, request.options, feedback), feedback)

    def work(job: Job, tasks: Iterable[Task], _load: Load) -> Iterator[Outcome]:
        worker = Worker(NumpyEngine(job.model), job.lattice, job.threshold, scan)
        return (worker.run(task, Quiet(feedback)) for task in tasks)

    maps = _Maps(
        {"crs": "", "web map": map_identity(address)},
        chosen,
        lambda: chosen.lattice_for(scan),
        catalogue_squares,
        work,
        scan.name,
        {"web map": digest(address)},
    )
    return _run(request, maps, feedback)


def _sources(
    request: Request, found: Sequence[Source], layer_crs: dict[str, str], feedback: Feedback
) -> list[Source]:
    """With how each is to be read, and a source for each further page."""
    output, model, options = request.output, request.model, request.options
    metres = options.metres_per_px(model if isinstance(model, Model) else load_model(model))
    sources = [
        replace(
            s,
            crs=layer_crs.get(s.path, ""),
            keep_margins=options.keep_margins,
            metres_per_px=metres,
        )
        for s in found
        if s.path != str(output.absolute())
    ]
    known = store.stored_sheets(output) if store.read_record(output) else []
    return with_pages(sources, [sheet.source for sheet in known], feedback)


def _check(output: Path) -> None:
    if output.suffix.lower() != ".gpkg":
        raise OutputError(f"The output must be a GeoPackage (.gpkg), not {output.name}.")
    check_writable(output)


def _chosen(request: Request, choice: Callable[[str], Choice], feedback: Feedback) -> Chosen:
    return chosen_for(
        request.output, request.model, request.options, request.redo, choice, feedback
    )


def _run(request: Request, maps: _Maps, feedback: Feedback) -> Summary:
    output, model, options = request.output, maps.chosen.model, maps.chosen.options
    settings = settings_of(model, options) | maps.settings
    with output_errors(output):
        earlier = earlier_run(output, settings, maps.equivalent, request.redo, maps.new_lattice)
        lattice, settings = earlier.lattice, settings | maps.chosen.record()
        if lattice.georeferenced and not lattice.crs:
            feedback.warn(
                "The sheets do not say what their CRS is, so the result has none. Set CRS."
            )
        area = options.area and lattice.place(options.area, request.area_crs or None).buffer(0)
        catalogue = maps.catalogue(earlier, area)
        if not catalogue.sheets:
            raise RasterError("None of the inputs is a georeferenced sheet.")
        had_parcels = bool(earlier.description and PARCELS in earlier.description.tables)
        with_parcels = options.parcels or had_parcels
        check_marks_boundaries(model, replace(options, parcels=with_parcels))
        plan = Plan(catalogue.sheets, model, area, with_parcels)
        if area and not any(area.intersects(sheet.footprint) for sheet in plan.sheets):
            raise RasterError("The area does not overlap any of the sheets.")
        near = plan.sheets[0].footprint if plan.sheets else shapely.Point(0, 0)
        if earlier.description is None:
            new = Description(
                BATCH, request.title or output.stem, web_map=settings["web map"] or ""
            )
            store.create(output, new, settings, lattice)
        with open_package(output, store.description_of(output)) as package:
            package.upgrade()
            parcels.forget_dropped(package)
            ornament = [table(ORNAMENT, (), SHEET_FIELD)] * model.detailed
            package.add_tables([*ornament, *parcels.TABLES * with_parcels])
            with package.database.transaction():
                about = replace(package.description, chosen_model=maps.chosen.series)
                package.describe(described_search(about, model, options, lattice, near))
                store.write_record(package.database, settings, lattice)
                results = store.Store(package, model, lattice, settings["confidence"])
                if earlier.former:
                    results.start_again(earlier.former)
                results.enrol(catalogue.changed, catalogue.removed)
                due = _due(plan, catalogue, results, set(package.searched_sheets()))
            catalogue.announce(feedback, request.redo)
            job = Job(model, lattice, settings["confidence"])
            refusal = _search(maps, job, plan, due, results, feedback)
            any_searched = bool(package.searched_sheets())
            results.join(plan, feedback)
            totals = results.tally()
        failed = [each for each in totals["failed"] if each[0] not in catalogue.not_given]
        summary = replace(Summary(len(due), **totals), failed=failed)
        if refusal:
            if earlier.description is None and not any_searched:
                output.unlink()
            raise RefusedError(f"{refusal}{' Run again to resume.' * any_searched}")
        unread = maps.web_name and summary.unread_ha > 0.999 * (lattice.hectares(area) or 0)
        if unread or len(summary.failed) == summary.sheets:
            if earlier.description is None:
                output.unlink()
            raise RasterError(NOTHING_READ.format(maps.web_name) if unread else failed[0][1])
    return summary


def _due(plan: Plan, catalogue: Catalogue, results: store.Store, searched: set[str]) -> list[int]:
    signed, due = results.signatures(), []
    for index in plan.working_order():
        name = plan.sheets[index].source.name
        if signed[name] and name not in searched:
            results.note_searched(plan.task(index))
        if name not in catalogue.away and signed[name] != plan.signature(index):
            due.append(index)
    return due


def _search(
    maps: _Maps, job: Job, plan: Plan, due: list[int], results: store.Store, feedback: Feedback
) -> RefusedError | None:
    """Saves in short transactions, so that QGIS can read and edit the file in between.

    Returns the refusal, if a web map's server ended it early.
    """
    if not due:
        return None
    issued: dict[str, Task] = {}
    tasks = (issued.setdefault(task.sheet.source.name, task) for task in map(plan.task, due))
    load = Load.of([plan.sheets[index] for index in due], job.model)
    pending = PendingSheets(plan, due)
    unsaved: list[tuple[Task, Outcome]] = []
    total, started, saved = len(due), time.monotonic(), time.monotonic()
    try:
        with closing(maps.work(job, tasks, load)) as outcomes:  # type: ignore[type-var]
            for done, outcome in enumerate(outcomes, 1):
                unsaved.append((issued.pop(outcome.name), outcome))
                if outcome.note:
                    feedback.info(f"{outcome.name}: {outcome.note}")
                if (now := time.monotonic()) - saved > _SAVE_SECONDS:
                    batch, unsaved, saved = unsaved, [], now
                    results.save(batch)
                    for name in pending.settled_by(task for task, _ in batch):
                        results.woods.join_early(name, plan, pending.may_grow, feedback)
                    left = timedelta(seconds=round((now - started) * (total / done - 1)))
                    feedback.progress(done / total, f"{done:,} of {total:,} sheets, {left} left")
    except RefusedError as refusal:
        return refusal
    finally:
        results.save(unsaved)
    return None
