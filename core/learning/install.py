"""A private environment with the learning packages, on top of this Python's own packages."""

import json
import os
import shlex
import shutil
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from ..errors import YolsoError
from ..feedback import SILENT, Feedback
from ..files import output_errors
from .child import run_in_child
from .pythons import own_python

TORCH_VERSION = "2.13.0"
OTHERS = ("opencv-python-headless>=4.8,<5", "scikit-learn>=1.3", "ImageHash>=4.3")
TWO_BUILDS = sys.platform == "linux"
"""There, pip's usual index has only the build for NVIDIA GPUs. Elsewhere it has the small one."""
_RECORD = "installed.json"


def megabytes(gpu: bool) -> tuple[int, int]:
    """Roughly what is downloaded, and what it takes on disk."""
    return (3000, 5000) if gpu else (300, 1000)


def installed_python(folder: Path) -> str | None:
    """None unless an install was completed, and for the QGIS that is running now."""
    try:
        record = json.loads((folder / _RECORD).read_text())
    except (OSError, ValueError):
        return None
    return str(_python_in(folder)) if record == _built_on(folder) else None


def install(folder: Path, gpu: bool = False, index: str = "", feedback: Feedback = SILENT) -> str:
    """Install with pip as the user has configured it, adding `index` if given.

    Returns a line for the user. If it fails or is cancelled, nothing is left.
    """
    if not find_spec("pip"):
        raise YolsoError("QGIS's Python has no pip. On Debian and Ubuntu, install python3-pip.")
    if gpu and not TWO_BUILDS and not index:
        raise YolsoError(
            "The GPU build is only in PyTorch's own index. Give its address, from the Get Started "
            "page of PyTorch's website."
        )
    remove(folder)
    try:
        with output_errors(folder):
            _create(folder, megabytes(gpu)[1])
        torch = f"torch=={TORCH_VERSION}" + ("+cpu" if TWO_BUILDS and not gpu else "")
        # Another NumPy or SciPy in front of QGIS's would break GDAL's bindings.
        wanted = [torch, *OTHERS, f"numpy=={np.__version__}", f"scipy=={scipy.__version__}"]
        python = _python_in(folder)
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            job = {"wanted": wanted, "index": index, "expected_mb": megabytes(gpu)[0]}
            environment = os.environ | {"TMPDIR": scratch}
            run_in_child(python, "core.learning.pip_runner:run_pip", job, feedback, 0, environment)
        feedback.progress(0.95, "Checking that the packages load")
        ready = run_in_child(python, "core.learning.probe:describe", {}, feedback, 0)
        with output_errors(folder):
            (folder / _RECORD).write_text(json.dumps(_built_on(folder)))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return str(ready)


def remove(folder: Path) -> None:
    with output_errors(folder):
        (folder / _RECORD).unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)


def _create(folder: Path, needed_mb: int) -> None:
    folder.mkdir(parents=True)
    if (free_mb := shutil.disk_usage(folder).free // 10**6) < needed_mb * 1.5:
        raise YolsoError(
            f"Installing needs about {needed_mb * 1.5:,.0f} MB, and {folder} has {free_mb:,} MB."
        )
    # By the interpreter, not this process: `venv` would take QGIS's program for Python.
    run_in_child(own_python(), "core.learning.install:make_venv", {"folder": str(folder)})


def make_venv(folder: str, feedback: Feedback) -> None:
    """Debian has no `ensurepip`, so the environment borrows pip along with everything else."""
    venv.create(folder, system_site_packages=True, symlinks=os.name != "nt")
    if os.name != "nt":
        # The Python in the macOS bundle finds its standard library only through PYTHONHOME.
        home, python = shlex.quote(sys.base_prefix), shlex.quote(str(Path(folder, "bin", "python")))
        launcher = _python_in(Path(folder))
        launcher.write_text(f'#!/bin/sh\nPYTHONHOME={home} exec {python} "$@"\n', "utf-8")
        launcher.chmod(0o755)


def _python_in(folder: Path) -> Path:
    return folder / "Scripts" / "python.exe" if os.name == "nt" else folder / "python"


def _built_on(folder: Path) -> dict[str, Any]:
    """An upgrade of QGIS that changes any of these may break the compiled packages."""
    return {
        "version": 1,
        "folder": str(folder),
        "home": sys.base_prefix,
        "python": list(sys.version_info[:2]),
        "numpy": np.__version__.split(".")[0],
    }
