"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("YOLSO_SHARED", Path(__file__).resolve().parents[2] / "shared"))
"""The real maps and the independent tools, which are not in the repository."""


def report(name: str, value: Any) -> None:
    print(f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}", flush=True)


def best_of(runs: int, job: Callable[[], Any]) -> float:
    """The seconds that the quickest of several runs takes."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def start_qgis() -> Any:
    """Start QGIS without a window, with Processing and the plugin's algorithms."""
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    from processing.core.Processing import Processing

    from ..plugin import YolsoPlugin

    Processing.initialize()
    plugin = YolsoPlugin(None)
    plugin.initProcessing()
    return application, plugin
