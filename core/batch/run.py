"""Runs or resumes a batch."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import shapely

from ..detection.detect import NOTHING_READ, Options
from ..errors import OutputError, RasterError, YolsoError
from ..feedback import SILENT, Feedback
from ..files import check_writable, output_errors
from ..network.model import Model
from ..network.numpy_engine import NumpyEngine
from ..raster.crs import identified
from ..raster.lattice import Lattice, lattice_for
from ..raster.scan import Scan
from . import store
from .catalogue import Catalogue, catalogue_files, catalogue_squares, choose_lattice
from .plan import Plan, Sheet, Task
from .pools import EngineMaker, Job, Pool, Quiet, on_threads
from .sources import digest, find_sources
from .worker import Outcome, Worker

_SAVE_SECONDS = 1.0


@dataclass(frozen=True)
class Request:
    output: Path
    model: Model
    options: Options = field(default_factory=Options)
    area_crs: str = ""
    """The CRS of `options.area`, if it is not that of the sheets."""


@dataclass(frozen=True)
class Summary:
    """Of the whole output, except `searched`."""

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


def run_files(
    request: Request,
    inputs: Sequence[str],
    pattern: str = "",
    crs: str = "",
    feedback: Feedback = SILENT,
    engine_for: Callable[[int], EngineMaker] = lambda sheets: NumpyEngine,
    pool: Pool = on_threads,
    layer_crs: dict[str, str] | None = None,
) -> Summary:
    """`inputs` are folders, zips and files. `crs` is for sheets that have none.

    `layer_crs` overrides the CRS of some inputs. `engine_for` is told how many sheets are to do.
    """
    sources = [
        replace(source, crs=layer_crs.get(source.path, "")) if layer_crs else source
        for source in find_sources(inputs, pattern)
        if source.path != str(request.output.absolute())
    ]
    if not sources:
        matching = f" whose names match {pattern}" if pattern else ""
        raise RasterError(
            f"There are no TIFF, JPEG 2000, PNG or JPEG sheets{matching} in {', '.join(inputs)}."
        )
    model, crs = request.model, identified(crs)
    roots = [str(Path(given).absolute()) for given in inputs]

    def work(job: Job, tasks: Iterable[Task], count: int) -> Iterator[Outcome]:
        job = replace(job, make_engine=engine_for(count))
        if count == 1 and pool is on_threads:
            return (job.worker().run(task, feedback) for task in tasks)
        return pool(job, tasks, feedback)

    return _run(
        request,
        {"crs": crs, "web map": None},
        lambda: choose_lattice(sources, model, request.options, crs, feedback),
        lambda lattice, stored, _: catalogue_files(
            sources, stored, roots, lattice, model, crs, feedback
        ),
        work,
        feedback,
    )


def run_web(request: Request, scan: Scan, address: str, feedback: Feedback = SILENT) -> Summary:
    """Walk a web map over the area. `address` may hold a key, so only its digest is kept."""
    options = request.options

    def work(job: Job, tasks: Iterable[Task], _count: int) -> Iterator[Outcome]:
        worker = Worker(NumpyEngine(job.model), job.lattice, job.threshold, scan)
        return (worker.run(task, Quiet(feedback)) for task in tasks)

    return _run(
        request,
        {"crs": "", "web map": digest(address)},
        lambda: lattice_for(scan, request.model, options.symbol_size, options.symbol_metres),
        lambda lattice, stored, area: catalogue_squares(area, stored, lattice),
        work,
        feedback,
        scan.name,
    )


def _run(
    request: Request,
    source_settings: dict[str, Any],
    new_lattice: Callable[[], Lattice],
    list_sheets: Callable[[Lattice, list[Sheet], Any], Catalogue],
    work: Callable[[Job, Iterable[Task], int], Iterator[Outcome]],
    feedback: Feedback,
    web_name: str = "",
) -> Summary:
    output, model, options = request.output, request.model, request.options
    threshold = model.threshold if options.confidence is None else options.confidence
    settings = _settings(request, threshold) | source_settings
    if output.suffix.lower() != ".gpkg":
        raise OutputError(f"The output must be a GeoPackage (.gpkg), not {output.name}.")
    check_writable(output)
    with output_errors(output):
        if record := store.read_record(output):
            _check_same(output, record, settings)
        lattice = Lattice(**record["lattice"]) if record else new_lattice()
        if lattice.georeferenced and not lattice.crs:
            feedback.warn(
                "The sheets do not say what their CRS is, so the result has none. Set CRS."
            )
        area = options.area and lattice.place(options.area, request.area_crs or None).buffer(0)
        catalogue = list_sheets(lattice, store.stored_sheets(output) if record else [], area)
        plan = Plan(catalogue.sheets, model, area)
        if area and not any(area.intersects(sheet.footprint) for sheet in plan.sheets):
            raise RasterError("The area does not overlap any of the sheets.")
        if not record:
            store.create(output, settings | {"model name": model.name}, lattice, bool(web_name))
        with closing(store.Store(output, model, lattice, threshold)) as results:
            results.enrol(catalogue.changed, catalogue.removed)
            for sheet in catalogue.removed:
                feedback.info(f"{sheet.source.name} has gone, so what was found on it is removed.")
            signed = results.signatures()
            due = [
                index
                for index in plan.working_order()
                if (name := plan.sheets[index].source.name) not in catalogue.away
                and signed[name] != plan.signature(index)
            ]
            if due:
                outcomes = work(Job(model, lattice, threshold), map(plan.task, due), len(due))
                _collect(outcomes, len(due), results, feedback)
            results.woods.join(plan, feedback)
            summary = Summary(len(due), **results.tally())
        nothing_read = web_name and summary.unread_ha > 0.999 * (lattice.hectares(area) or 0)
        if nothing_read or len(summary.failed) == summary.sheets:
            if not record:
                output.unlink()
            raise RasterError(
                NOTHING_READ.format(web_name) if nothing_read else summary.failed[0][1]
            )
    return summary


def _collect(
    outcomes: Iterator[Outcome], total: int, results: store.Store, feedback: Feedback
) -> None:
    """Save in short transactions, so that QGIS can read and edit the file in between."""
    unsaved: list[Outcome] = []
    started = saved = time.monotonic()
    try:
        with closing(outcomes):  # type: ignore[type-var]
            for done, outcome in enumerate(outcomes, 1):
                unsaved.append(outcome)
                if outcome.note:
                    feedback.info(f"{outcome.name}: {outcome.note}")
                if (now := time.monotonic()) - saved > _SAVE_SECONDS:
                    batch, unsaved, saved = unsaved, [], now
                    results.save(batch)
                    left = timedelta(seconds=round((now - started) * (total / done - 1)))
                    feedback.progress(done / total, f"{done:,} of {total:,} sheets, {left} left")
    finally:
        results.save(unsaved)


def _settings(request: Request, threshold: float) -> dict[str, Any]:
    options = request.options
    return {
        "model": request.model.fingerprint(),
        "confidence": threshold,
        "symbol size": options.symbol_size or None,
        "symbol height in metres": options.symbol_metres or None,
        "area": options.area and digest(shapely.normalize(options.area).wkb),
    }


def _check_same(output: Path, record: dict[str, Any], settings: dict[str, Any]) -> None:
    if different := [name for name, value in settings.items() if record[name] != value]:
        raise YolsoError(
            f"{output} was made with another {' and '.join(different)}, and results are never "
            "mixed. Choose another output, or use the settings in its table yolso_run."
        )
