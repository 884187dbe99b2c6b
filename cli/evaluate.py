"""yolso evaluate"""

import argparse
from pathlib import Path
from typing import Any

from ..core.errors import YolsoError
from ..core.evaluation.job import evaluate_dataset
from ..core.feedback import Feedback
from ..core.network.model import load_model
from ..core.network.numpy_engine import NumpyEngine


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a model against a labelled dataset",
        description="Scores a model on a dataset's checked ground, and prints the main figures.",
    )
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="as exported, or in the authors' layout")
    add("-o", "--output", type=Path, metavar="REPORT.html", help="write the full report here")
    add("--model", help="a model file (default: the bundled 1:2500 model)")
    add("--confidence", type=float, help="least confidence for a tree (default: the model's)")
    add("--symbol-size", type=float, metavar="PX", help="overrides the size in the dataset")
    parser.set_defaults(run=_run)


def _run(given: argparse.Namespace, feedback: Feedback) -> None:
    if not 0 <= (given.confidence or 0) <= 1:
        raise YolsoError("--confidence must be from 0 to 1.")
    if given.symbol_size is not None and not 0 < given.symbol_size < 1e6:
        raise YolsoError("--symbol-size must be a height in pixels, above 0.")
    engine = NumpyEngine(load_model(given.model))
    evaluate_dataset(
        given.dataset, engine, given.output, given.confidence, given.symbol_size, feedback
    )
    if given.output:
        feedback.info(f"Wrote {given.output}")
