"""Names what detection needs and this Python lacks, without importing the rest of the plugin."""

import importlib
import re

_NEEDED = (
    ("numpy", "NumPy", (1, 26), "python3-numpy"),
    ("scipy", "SciPy", (1, 9), "python3-scipy"),
    ("shapely", "Shapely", (2, 0), "python3-shapely"),
    ("osgeo", "GDAL's Python bindings", (3, 8), "python3-gdal"),
)


def unmet_requirements() -> str:
    """A message for the user, or the empty string if all is well."""
    steps = []
    for module, name, oldest, debian in _NEEDED:
        wanted = f"{name} {oldest[0]}.{oldest[1]} or later"
        try:
            version = importlib.import_module(module).__version__
        except ImportError:
            steps.append(f"install {wanted} ({debian} on Debian and Ubuntu)")
            continue
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
            steps.append(f"upgrade from {version} to {wanted}")
    if not steps:
        return ""
    return (
        f"YOLSO cannot run yet. In the Python that QGIS uses, {' and '.join(steps)}, then restart "
        "QGIS. The current Windows and macOS installers of QGIS include all that is needed."
    )
