"""One sheet through each interface, against the paper's network in the same run."""

import json
import os
import shutil
import subprocess  # nosec B404
import sys
import tempfile
import threading
import time
import zipfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from osgeo import gdal

from ..core.drawing.sample import write_drawn_sheet
from ..tools.make_zip import make_zip
from .common import SHARED, best_of, report, start_qgis

TILES = [SHARED / "data" / "sheets" / f"{name}.tif" for name in ("se6740", "se6741")]


def baseline_seconds() -> float:
    output = subprocess.check_output([sys.executable, SHARED / "tools" / "baseline", TILES[0]])  # nosec B603
    seconds = float(json.loads(output)["seconds"])
    report("baseline, seconds", seconds)
    return seconds


def start_stock_qgis() -> None:
    """With nothing installed: it finds no PyTorch, here or in another Python."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    start_qgis()
    mock.patch("yolso.qgis_io.learning.named_python", return_value="").start()


def lay_tiles(folder: Path, side: int) -> list[Path]:
    """Copies of the real tiles in a square, with world files and no CRS, as Digimap sends them."""
    gdal.UseExceptions()
    folder.mkdir()
    plain = [folder.parent / f"plain{index}.tif" for index in range(2)]
    for tile, path in zip(TILES, plain, strict=True):
        options = ["PROFILE=BASELINE", "TILED=YES", "NBITS=1", "COMPRESS=LZW"]
        gdal.Translate(str(path), str(tile), creationOptions=options)
    paths = []
    for index in range(side**2):
        row, column = divmod(index, side)
        paths.append(Path(shutil.copy(plain[(row + column) % 2], folder / f"{row}_{column}.tif")))
        corner = 400_000 + 1000 * column + 1 / 12, 400_000 + 1000 * row - 1 / 12
        paths[-1].with_suffix(".tfw").write_text(
            "\n".join(map(str, (1 / 6, 0, 0, -1 / 6, *corner)))
        )
    return paths


def _toolbox(sheet: Path, folder: Path, feedback: Any = None) -> None:
    from qgis import processing

    new = Path(tempfile.mkdtemp(dir=folder))  # As by default: no earlier result to look through.
    outputs = {name: str(new / f"{name}.gpkg") for name in ("TREES", "WOODLAND")}
    processing.run("yolso:detect", {"INPUT": str(sheet), **outputs}, feedback=feedback)


def megabytes(field: str, process: str = "self") -> float:
    """Linux only. 0 for a process that has ended."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _mosaic(folder: Path, baseline: float) -> None:
    from qgis.core import QgsProcessingFeedback

    path = folder / "mosaic.vrt"
    gdal.BuildVRT(str(path), list(map(str, lay_tiles(folder / "tiles", 4)))).Close()
    on_linux = sys.platform == "linux"
    idle = megabytes("VmRSS") if on_linux else 0
    seconds = best_of(1, partial(_toolbox, path, folder))
    report("toolbox, 4 × 4 km mosaic, times the baseline", 16 * baseline / seconds)
    if on_linux:
        report("toolbox, 4 × 4 km mosaic, MB above idle QGIS", megabytes("VmHWM") - idle)
        report("toolbox, 4 × 4 km mosaic, MB with QGIS", megabytes("VmHWM"))
    feedback = QgsProcessingFeedback()
    threading.Timer(seconds / 8, feedback.cancel).start()
    start = time.perf_counter()
    _toolbox(path, folder, feedback)
    report("toolbox, seconds to cancel", time.perf_counter() - start - seconds / 8)


def _commands(folder: Path) -> None:
    def run(*command: Any) -> None:
        (folder / "out.gpkg").unlink(missing_ok=True)
        environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(folder)}
        subprocess.run(command, check=True, capture_output=True, env=environment)  # nosec B603

    make_zip(folder / "yolso.zip")
    with zipfile.ZipFile(folder / "yolso.zip") as archive:
        archive.extractall(folder / "profiles/default/python/plugins")
    run("qgis_process", "plugins", "enable", "yolso")
    outputs = [f"{name}={folder}/out.gpkg" for name in ("TREES", "WOODLAND")]
    detect = partial(
        run, "qgis_process", "run", "yolso:detect", "--", f"INPUT={TILES[1]}", *outputs
    )
    report("qgis_process, seconds with start-up", best_of(2, detect))
    report(
        "qgis_process, seconds of start-up alone",
        best_of(2, partial(run, "qgis_process", "help", "native:buffer")),
    )
    command = partial(
        run, sys.executable, "-m", "yolso", "detect", TILES[1], "-o", folder / "out.gpkg"
    )
    report("yolso detect, seconds with start-up", best_of(2, command))


def main() -> None:
    if not TILES[0].exists():
        report("speed", "skipped, for want of the real maps and the baseline")
        return
    baseline = baseline_seconds()
    start_stock_qgis()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _mosaic(folder, baseline)
        crowded = write_drawn_sheet(folder / "drawn.tif", 21, 4724).path
        for title, sheet in (
            *((tile.stem, tile) for tile in TILES),
            ("a crowded drawn sheet", crowded),
        ):
            seconds = best_of(3, partial(_toolbox, sheet, folder))
            report(
                f"toolbox, {title}", f"{seconds:.2f} s, {baseline / seconds:.1f} times the baseline"
            )
        with mock.patch("yolso.core.network.product.numpy_has_blas", return_value=False):
            seconds = best_of(3, partial(_toolbox, TILES[1], folder))
        report("toolbox, through SciPy's BLAS, times the baseline", baseline / seconds)
        if "--full" in sys.argv:
            _commands(folder)


if __name__ == "__main__":
    main()
