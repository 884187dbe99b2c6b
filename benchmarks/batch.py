"""Batches from the command line: speed against the baseline, and growth with size."""

import os
import shutil
import subprocess  # nosec B404
import sys
import tempfile
import time
from pathlib import Path

from osgeo import gdal

from .common import report
from .speed import TILES, baseline_seconds, lay_tiles

_SMALL = 600
"""The side of a small sheet in pixels, which is 100 m."""


def _run(folder: Path, out: Path, engine: str) -> tuple[float, float]:
    """Seconds and peak megabytes, start-up and writing included."""
    command = [sys.executable, "-m", "yolso", "detect", folder, "-o", out, "--engine", engine]
    start = time.perf_counter()
    child = subprocess.Popen([*command, "--crs", "EPSG:27700"], stdout=subprocess.DEVNULL)  # type: ignore[list-item] # nosec B603
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def _lay_small_sheets(folder: Path, columns: int, rows: int) -> None:
    """A real tile in a hundred pieces, repeated, so that woods cross many edges."""
    folder.mkdir()
    pieces = [folder.parent / f"piece{index}.tif" for index in range(100)]
    for index, piece in enumerate(pieces):
        window = [index % 10 * _SMALL, index // 10 * _SMALL, _SMALL, _SMALL]
        options = ["PROFILE=BASELINE", "NBITS=1", "COMPRESS=LZW"]
        gdal.Translate(str(piece), str(TILES[1]), srcWin=window, creationOptions=options)
    for index in range(columns * rows):
        row, column = divmod(index, columns)
        path = Path(
            shutil.copy(pieces[row % 10 * 10 + column % 10], folder / f"{row}_{column}.tif")
        )
        corner = 400_000 + 100 * column + 1 / 12, 400_000 - 100 * row - 1 / 12
        path.with_suffix(".tfw").write_text("\n".join(map(str, (1 / 6, 0, 0, -1 / 6, *corner))))


def _tiles(folder: Path) -> None:
    baseline = baseline_seconds()
    lay_tiles(folder / "tiles", 6)
    for engine in ("numpy", "torch-float32", "torch"):
        seconds, megabytes = _run(folder / "tiles", folder / f"{engine}.gpkg", engine)
        figures = f"{seconds / 36:.3f} s a sheet, {36 * baseline / seconds:.1f} times the baseline"
        report(f"36 tiles, {engine}", f"{figures}, {megabytes:.0f} MB")


def _growth(folder: Path) -> None:
    for columns, rows in ((70, 20), (140, 100)):
        sheets, out, count = folder / f"small{rows}", folder / f"small{rows}.gpkg", columns * rows
        _lay_small_sheets(sheets, columns, rows)
        seconds, megabytes = _run(sheets, out, "numpy")
        figures = f"{1000 * seconds / count:.1f} ms a sheet, {megabytes:.0f} MB"
        report(
            f"{count:,} small sheets",
            f"{figures}, resumed in {_run(sheets, out, 'numpy')[0]:.1f} s",
        )


def main() -> None:
    if not TILES[0].exists():
        report("batch", "skipped, for want of the real maps and the baseline")
        return
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as name:
        _tiles(Path(name))
        if "--full" in sys.argv:
            _growth(Path(name))


if __name__ == "__main__":
    main()
