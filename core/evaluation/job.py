"""From a dataset folder to a report: what the toolbox and the command line both run."""

from pathlib import Path

from ..dataset.reader import open_dataset
from ..feedback import SILENT, Feedback
from ..files import check_writable
from ..network.engine import Engine
from .cautions import cautions
from .evaluate import Evaluation, evaluate
from .report import TITLES, write_report


def evaluate_dataset(
    folder: Path,
    engine: Engine,
    report: Path | None,
    threshold: float | None = None,
    symbol_size: float | None = None,
    feedback: Feedback = SILENT,
) -> Evaluation:
    if report:
        check_writable(report)
    dataset = open_dataset(folder, feedback)
    # With no picture at all, the first sheet's error says what to add.
    sheets, notes = [s for s in dataset.sheets if s.image] or dataset.sheets, list(dataset.notes)
    if skipped := len(dataset.sheets) - len(sheets):
        notes.append(f"Skipped {skipped:,} sheets whose pictures are not in the dataset.")
        feedback.warn(notes[-1])
    evaluation = evaluate(engine, sheets, feedback, threshold, symbol_size)
    if report:
        write_report(report, evaluation, folder.resolve().name, notes, feedback)
    for caution in cautions(evaluation):
        feedback.warn(caution)
    for name, value in evaluation.figures().items():
        if value is not None:
            feedback.info(f"{TITLES[name]}: {value:.3f}")
    return evaluation
