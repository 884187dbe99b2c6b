"""Trains a model on a dataset for so many minutes, and keeps the best."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

from ..dataset.labels import DatasetError, area_of, class_names
from ..dataset.reader import open_dataset
from ..dataset.sheets import Sheet
from ..detection.choice import choose
from ..detection.detect import Options
from ..detection.points import finds_stamps
from ..errors import CancelledError, ModelError, ScaleError
from ..evaluation.cautions import trained_on
from ..feedback import SILENT, Feedback
from ..network.model import Model, load_model, save_model
from .clock import Clock
from .engines import NUMPY, Engines, fastest
from .holdout import FEWEST_POINTS, hold_out, place, too_few
from .labelled import LabelledPages
from .mining import Mining
from .outcome import Outcome, Request, time_left
from .rehearsal import Rehearsal, worth_rehearsing
from .start import Start, plan_start, sees_points_only
from .trainer import Settings, Trainer
from .validation import Scored, Validation

_QUICK_CHECK_SECONDS = 10
_FEW_OF_A_CLASS, _FEW_HELD_OUT = 5, 30
_UNCHANGED = "Training made the model clearly worse, so the saved model is a copy of the old one."


def train_in_child(feedback: Feedback, **request: Any) -> dict[str, Any]:
    return asdict(train(Request(**request), feedback))


def train(request: Request, feedback: Feedback = SILENT) -> Outcome:
    """A cancel ends the run early, with the best model so far. That is also on disk throughout.

    Sends the events "loss" and "score", each with `done` and `value`, and "old" with `value`.
    """
    clock = Clock(request)
    request.check()
    engines = NUMPY if request.numpy_only else fastest()
    feedback.progress(0, "Reading the dataset")
    sheets = _sheets(request, feedback)
    old = _old_model(request, sheets, feedback)
    start = plan_start(sheets, old, request.network, feedback)
    model = start.model
    placed = [place(sheet, model) for sheet in start.sheets]
    held = hold_out(placed, model)
    taught = [
        area_of(sheet.checked - ground.buffer(model.cell, join_style="mitre"))
        for sheet, ground in zip(placed, held, strict=True)
    ]
    validation = Validation(placed, held, model, engines)
    feedback.info(_plan(start, old, validation, engines))
    feedback.check()
    before = None
    if start.known:
        feedback.progress(0, "Scoring the old model")
        before = clock.timed_check(lambda: validation.as_it_is(old))
        feedback.event("old", {"value": before.score})

    trainer = _trainer(start, LabelledPages(placed, taught, model, engines), request.seed, engines)
    keeper = _Keeper(request, start, old, validation, before)
    best, steps = _run(trainer, validation, clock, keeper, feedback)
    feedback.progress(1)
    return Outcome(
        request.output,
        best.figures,
        before.figures if before else None,
        validation.description,
        steps,
        feedback.cancelled(),
        [_UNCHANGED] * (best is before) + _caveats(start, old, validation),
    )


def _run(
    trainer: Trainer, validation: Validation, clock: Clock, keeper: "_Keeper", feedback: Feedback
) -> tuple[Scored, int]:
    def check() -> None:
        scored = clock.timed_check(lambda: validation.tempered(trainer.model(), keeper.rival))
        keeper.offer(scored, steps)
        feedback.event("score", {"done": clock.done(steps), "value": scored.score})

    steps, losses, reported = 0, [], -1.0
    clock.begin()
    while (done := clock.done(steps)) < 1 and not feedback.cancelled():
        if clock.check_is_due(steps):
            check()
        losses.append(trainer.step(done))
        steps += 1
        if not math.isfinite(losses[-1]):
            if not keeper.best:
                raise ModelError("Training diverged at once. Try again, or start from scratch.")
            feedback.warn("Training diverged, and has ended early with the best model so far.")
            return keeper.best, steps
        if time.monotonic() - reported > 0.5:
            feedback.progress(done, f"Training, {time_left(clock.seconds_left(steps))}")
            feedback.event("loss", {"done": done, "value": sum(losses) / len(losses)})
            losses, reported = [], time.monotonic()
    if not steps:
        raise CancelledError
    if not (feedback.cancelled() and keeper.best and clock.check_seconds > _QUICK_CHECK_SECONDS):
        feedback.progress(min(done, 1), "Validating")
        check()
    assert keeper.best  # nosec B101 - the first offer always leaves one
    return keeper.best, steps


def _sheets(request: Request, feedback: Feedback) -> list[Sheet]:
    dataset = open_dataset(request.dataset, feedback)
    sheets = [sheet for sheet in dataset.sheets if sheet.image]
    if not sheets:
        dataset.sheets[0].scan()  # Says how to add the pictures.
    if missing := len(dataset.sheets) - len(sheets):
        feedback.warn(f"Left out {missing:,} sheets whose pictures are not in the dataset.")
    sheets = [sheet for sheet in sheets if not sheet.labels.checked.is_empty]
    points = sum(len(sheet.labels.trees) for sheet in sheets)
    wooded = any(sheet.labels.woodland for sheet in sheets)
    if points < FEWEST_POINTS and not wooded:
        raise DatasetError(too_few(points))

    def completed(sheet: Sheet) -> Sheet:
        # Only an export records that woodland was looked for and none was found.
        absent = {"trees": not points, "woodland": not (wooded or sheet.source)}
        kinds = tuple(kind for kind in absent if absent[kind] or kind in sheet.labels.unlabelled)
        size = request.symbol_size or sheet.symbol_size
        return replace(sheet, labels=replace(sheet.labels, unlabelled=kinds), symbol_size=size)

    return list(map(completed, sheets))


def _old_model(request: Request, sheets: list[Sheet], feedback: Feedback) -> Model:
    """If none is given, trees and woods start from the bundled model of the sheets' series."""
    old = load_model(request.model)
    sheet = max(sheets, key=lambda each: each.labels.checked.area)
    labelled = class_names([*sheet.labels.trees, *sheet.labels.woodland])
    if not request.model and {*labelled} & {*old.point_classes, *old.region_classes}:
        options = Options(symbol_size=sheet.symbol_size, area=sheet.labels.checked)
        with suppress(ScaleError):  # Training can measure the size from the labels.
            return choose(sheet.scan(), None, options, refuse=False, feedback=feedback).model
    return old


def _trainer(start: Start, pages: LabelledPages, seed: int, engines: Engines) -> Trainer:
    model = start.model
    if sees_points_only(model):
        settings = Settings(seed, 1e-3 if start.continues else 3e-3, 12, 4 * model.cell)
        return Trainer(model, pages, settings, Mining(model, settings, pages, engines), engines)
    rate = 5e-4 if start.continues else 2e-3 if model.weights else Settings.rate
    # On a CPU, many small steps get further in a few minutes than a few large ones.
    batch, crop_px = (8, 384) if engines.on_gpu else (4, 256)
    settings = Settings(seed, rate, batch, max(crop_px // model.period, 2) * model.period)
    if start.continues and worth_rehearsing(model):
        settings = replace(settings, batch=batch * 3 // 4, cautious=finds_stamps(model))
        rehearsal = Rehearsal(model, settings, pages.stamps, engines)
        return Trainer(model, pages, settings, rehearsal, engines)
    return Trainer(model, pages, settings, engines=engines)


def _plan(start: Start, old: Model, validation: Validation, engines: Engines) -> str:
    model = start.model
    tones = "colour" if model.channels == 3 else "grey"
    return (
        f"Training on {len(start.sheets):,} sheet(s), in {tones}, "
        f"with {engines.name} on the {'GPU' if engines.on_gpu else 'CPU'}, "
        f"from {old.name if model.weights else 'scratch'}. "
        f"Points: {', '.join(model.point_classes) or 'none'}. "
        f"Regions: {', '.join(model.region_classes) or 'none'}. "
        f"Validating on {validation.description}."
    )


def _caveats(start: Start, old: Model, validation: Validation) -> list[str]:
    sheets = [each.sheet for each in start.sheets]
    counts = Counter(tree.fields["class"] for sheet in sheets for tree in sheet.labels.trees)
    familiar = old.point_classes if start.continues else ()
    caveats = [
        f"The class {name} has only {count} label(s), too few to learn it well."
        for name, count in counts.items()
        if count < _FEW_OF_A_CLASS and name not in familiar
    ]
    if 0 < validation.points < _FEW_HELD_OUT:
        caveats.append("With so few points held out, the figures are rough.")
    if start.known and trained_on(old, sheets):
        caveats.append(
            "The old model trained on some of these sheets, which may flatter the figures."
        )
    return caveats


class _Keeper:
    """Saves the best model. A later one has learnt more, so it wins unless it is clearly worse."""

    def __init__(
        self,
        request: Request,
        start: Start,
        old: Model,
        validation: Validation,
        before: Scored | None,
    ) -> None:
        self._path, self._noise = Path(request.output), validation.noise
        # The old model is a rival only if it can do all that the new one is to do.
        classes = {(each.point_classes, each.region_classes) for each in (old, start.model)}
        self.rival = before if start.continues and len(classes) == 1 else None
        self._peak = self.rival.score if self.rival else 0.0
        inherited = old.provenance if request.network == "model" else {}
        names = [each.sheet.name for each in start.sheets]
        self._provenance = {
            "trained": date.today().isoformat(),
            "started_from": old.name if request.network == "model" else "scratch",
            "dataset": Path(request.dataset).resolve().name,
            "sheets": list(dict.fromkeys([*names, *inherited.get("sheets", ())])),
            "seed": request.seed,
            "validated_on": validation.description,
        } | {name: inherited[name] for name in ("credit",) if inherited.get(name)}
        self.best: Scored | None = None

    def offer(self, scored: Scored, steps: int) -> None:
        self._peak = max(self._peak, scored.score)
        if scored.score >= self._peak - self._noise:
            figures = {name: value for name, value in scored.figures.items() if value is not None}
            self._keep(scored, self._provenance | {"steps": steps, "validation": figures})
        elif self.rival and not self.best:
            self._keep(self.rival, self.rival.model.provenance)

    def _keep(self, scored: Scored, provenance: dict[str, Any]) -> None:
        self.best = scored
        save_model(replace(scored.model, name=self._path.stem, provenance=provenance), self._path)
