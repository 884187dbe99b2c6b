"""The real maps, and which of them each fold leaves out of training."""

from collections.abc import Sequence
from pathlib import Path

from ..benchmarks.common import SHARED
from ..core.network.model import load_model

WORK = Path("build/models")
"""`make model` leaves each fold's models here, in a folder of the fold's name."""
# Each has a first edition and a later one among its six-inch scans.
FOLDS = {
    "a": ("cowan_bridge_1847", "llanfynydd_2nd_ed", "goldhanger_1920s", "se6740"),
    "b": ("lymington_1871", "whalley_1st_ed", "norton_2nd_ed", "se6741"),
    "c": ("low_moor_1st_ed", "girthon_2nd_ed", "wye_rookery_1950s"),
}
FIRST_EDITION = "cowan_bridge_1847", "lymington_1871", "low_moor_1st_ed", "whalley_1st_ed"
TILES = sorted((SHARED / "data" / "sheets").glob("*.tif"))
SCANS = sorted((SHARED / "data" / "six_inch").glob("*.png"))
OTHER_MAPS = [SHARED / "data" / "other" / "soviet50k_rakovski.tif"]
"""Of neither series. The Elenovo sheet is kept to test the refusal."""
LARGE_SCALE_SCANS = {
    SHARED / "data" / "other" / "bath_laura_place_colour.jpg": 95,
    SHARED / "data" / "other" / "wales_2024_wood3.png": 40,
}
"""With their symbol heights. Both tiles are 1-bit, so a grey scan would always seem six-inch."""


def fold_without(path: Path) -> str:
    return next(name for name, left_out in FOLDS.items() if path.stem in left_out)


def are_left_out(maps: Sequence[Path], *names: str) -> bool:
    """Whether each map's fold has models of these names, and none of them trained on it."""
    files = [(path.stem, WORK / fold_without(path) / name) for path in maps for name in names]
    return bool(files) and all(
        file.exists() and stem not in load_model(file).provenance.get("sheets", ())
        for stem, file in files
    )
