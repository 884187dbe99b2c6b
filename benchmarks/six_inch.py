"""Accuracy on the real six-inch scans, each read by the models of the fold that left it out."""

import json
import subprocess  # nosec B404
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..core.detection.choice import Choice, choose
from ..core.detection.detect import Detections, Options, detect
from ..core.network.model import SIX_INCH_MODEL
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from ..core.vectors import write_tables
from ..models.folds import SCANS, WORK, are_left_out, fold_without
from .common import SHARED, report


def symbol_px(scan: Path) -> float:
    return float(json.loads(scan.with_suffix(".labels.geojson").read_text())["symbol_px"])


def has_folds() -> bool:
    return are_left_out(SCANS, SIX_INCH_MODEL.name, "series.npz")


def left_out(path: Path, size: float | None = None) -> tuple[Choice, Detections]:
    """With no settings, or with the six-inch model and a size as a multiple of the true one."""
    scan, folder = FileScan(path), WORK / fold_without(path)
    given = folder / SIX_INCH_MODEL.name if size else None
    choice = choose(
        scan, given, Options(symbol_size=size and size * symbol_px(path)), folder=folder
    )
    return choice, detect(scan, NumpyEngine(choice.model), choice.options)


def _scored(size: float | None) -> list[dict[str, Any]]:
    """By the independent scorer: each scan, then all of them pooled."""
    with tempfile.TemporaryDirectory() as results:
        for path in SCANS:
            choice, found = left_out(path, size)
            write_tables(Path(results, f"{path.stem}.gpkg"), found.tables(), found.crs)
            if not size:
                ratio = choice.symbol_size / symbol_px(path)
                report(f"{path.stem}, chosen", f"{choice.file} at {ratio:.2f} times the true size")
        command: list[Any] = [
            sys.executable,
            SHARED / "tools" / "score-scans",
            SCANS[0].parent,
            results,
        ]
        return list(map(json.loads, subprocess.check_output(command).splitlines()))  # nosec B603


def main() -> None:
    if not has_folds():
        report("six-inch", "skipped: it needs the real maps, and `make model` to have run")
        return
    for figures in _scored(None):
        report(f"{figures.pop('scan')}, no settings", figures)
    for size in (0.85, 1, 1.25):
        report(f"pooled, given {size} times the true size", _scored(size)[-1])


if __name__ == "__main__":
    main()
