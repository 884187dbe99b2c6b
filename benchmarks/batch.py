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

_SMALL = 240
"""The side of a small sheet in pixels, which is 40 m."""


def _run(folder: Path, out: Path, engine: str) -> tuple[float, float]:
    """Seconds and peak megabytes, start-up and writing included."""
    command = [sys.executable, "-m", "yolso", "detect", folder, "-o", out, "--engine", engine]
    start = time.perf_counter()
    child = subprocess.Popen([*command, "--crs", "EPSG:27700"], stdout=subprocess.DEVNULL)  # type: ignore[list-item] # nosec B603
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def _lay_small_sheets(folder: Path, count: int) -> None:
    """Rows of four sheets cut from a real wood and its hedge, so that every wood needs joining."""
    folder.mkdir()
    pieces = [folder.parent / f"piece{index}.tif" for index in range(4)]
    for index, piece in enumerate(pieces):
        window = [900 + index * _SMALL, 880, _SMALL, _SMALL]
        options = ["PROFILE=BASELINE", "NBITS=1", "COMPRESS=LZW"]
        gdal.Translate(str(piece), str(TILES[1]), srcWin=window, creationOptions=options)
    for index in range(count):
        row, column = divmod(index // 4, 50)
        path = Path(shutil.copy(pieces[index % 4], folder / f"{index}.tif"))
        corner = 400_000 + 500 * column + index % 4 * _SMALL / 6, 400_000 - 300 * row
        path.with_suffix(".tfw").write_text("\n".join(map(str, (1 / 6, 0, 0, -1 / 6, *corner))))


def _tiles(folder: Path) -> None:
    baseline = baseline_seconds()
    lay_tiles(folder / "tiles", 6)
    for engine in ("numpy", "torch-float32", "torch"):
        seconds, megabytes = _run(folder / "tiles", folder / f"{engine}.gpkg", engine)
        figures = f"{seconds / 36:.3f} s a sheet, {36 * baseline / seconds:.1f} times the baseline"
        report(f"36 tiles, {engine}", f"{figures}, {megabytes:.0f} MB")


def _growth(folder: Path) -> None:
    for count in (1400, 14_000):
        sheets, out = folder / f"small{count}", folder / f"small{count}.gpkg"
        _lay_small_sheets(sheets, count)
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
