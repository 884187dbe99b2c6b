"""Finds the Python that runs this code, and asks any Python what it lacks."""

import os
import re
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ..errors import YolsoError

OLDEST_TORCH = (2, 9)
"""The first with the Muon optimiser."""
_MODULES = {
    "torch": "PyTorch",
    "cv2": "OpenCV",
    "sklearn": "scikit-learn",
    "imagehash": "ImageHash",
}
_VERSIONED = f"python{sys.version_info.major}.{sys.version_info.minor}"


def own_python() -> Path:
    """Inside QGIS on Windows and macOS, `sys.executable` is QGIS itself."""
    program, prefix = Path(sys.executable), Path(sys.exec_prefix)
    if program.name.lower().startswith("python"):
        return program
    candidates = (
        prefix / "python.exe",
        program.with_name("python"),  # The macOS bundle's wrapper, which sets PYTHONHOME.
        prefix / "bin" / _VERSIONED,
        program.with_name("bin") / "python3",
    )
    return next((path for path in candidates if path.is_file()), Path(_VERSIONED))


def lacking(*modules: str) -> list[str]:
    """Which of these learning packages, or of all, this Python lacks. It imports none."""
    absent = [_MODULES[module] for module in modules or _MODULES if not find_spec(module)]
    for version in (found.version for found in metadata.distributions(name="torch")):
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_TORCH:
            absent.append("PyTorch {}.{} or later".format(*OLDEST_TORCH))
        break
    return absent


def require(*modules: str) -> None:
    """For the command line, which runs a job in its own process."""
    if absent := lacking(*modules):
        raise YolsoError(
            f"This needs {' and '.join(absent)}. In the project's folder, run: "
            'pip install ".[learning]"'
        )


def foreign_environment() -> dict[str, str]:
    """For a Python of another installation, which QGIS's libraries and data would break."""
    ours = ("PYTHONHOME", "PYTHONPATH", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB")
    return {name: value for name, value in os.environ.items() if name not in ours}
