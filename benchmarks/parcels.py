"""Parcels and settings by the model that left each real tile out, and the speed of a click."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely

from ..core.detection.detect import Detections, Options, detect
from ..core.errors import YolsoError
from ..core.features import Feature
from ..core.feedback import SILENT
from ..core.network.model import BUNDLED_MODEL, load_model
from ..core.network.numpy_engine import NumpyEngine
from ..core.raster.file import FileScan
from ..core.review.lookup import Lookup
from ..core.vectors import read_features
from ..models.folds import TILES, WORK, are_left_out, fold_without
from .common import report

_SAME_TREE_METRES = 4


def _areas(tile: Path, printed: list[Feature], found: Detections) -> None:
    errors = []
    for parcel in printed:
        twin = max(found.parcels, key=lambda other: (other.geometry & parcel.geometry).area)
        errors.append(abs(twin.fields["acres"] / parcel.fields["acres"] - 1))
    report(
        f"{tile.stem}, parcels within 3% of their printed area",
        f"{np.less_equal(errors, 0.03).sum()} of {len(errors)}; median {np.median(errors):.1%}",
    )


def _settings(tile: Path, found: Detections) -> None:
    labels = read_features(tile.with_suffix(".labels.geojson"))[0]
    sure = [label for label in labels if label.fields.get("setting") in ("boundary", "open")]
    index = shapely.STRtree([tree.geometry for tree in found.trees])
    pairs = index.query_nearest([label.geometry for label in sure], _SAME_TREE_METRES).T
    right = sum(sure[a].fields["setting"] == found.trees[b].fields["setting"] for a, b in pairs)
    report(f"{tile.stem}, right settings", f"{right} of the {len(pairs)} found, of {len(sure)}")


def _clicks(tile: Path, printed: list[Feature], aimed: bool) -> None:
    """If `aimed`, the view came to rest up to 150 m from the click, and was traced beforehand."""
    scan, rng, seconds = FileScan(tile), np.random.default_rng(0), []
    lookup = Lookup(lambda *_: scan, load_model(), Options(), scan.crs)
    for outline in (parcel.geometry for parcel in printed):
        spot = outline.point_on_surface()
        if aimed:
            lookup.trace_ahead(shapely.Point(spot.coords[0] + rng.uniform(-150, 150, 2)), SILENT)
        start = time.perf_counter()
        with suppress(YolsoError):
            lookup.parcel(spot, SILENT)
        seconds.append(time.perf_counter() - start)
    report(
        f"{tile.stem}, a click in each parcel, on ground that was {'' if aimed else 'not '}in view",
        f"median {np.median(seconds):.3f} s, at most {max(seconds):.3f} s",
    )


def main() -> None:
    if not (scored := are_left_out(TILES, BUNDLED_MODEL.name)):
        report("accuracy", "skipped: it needs the real maps, and `make model` to have run")
    for tile in TILES:
        printed = read_features(tile.with_suffix(".parcels.geojson"))[0]
        if scored:
            engine = NumpyEngine(load_model(WORK / fold_without(tile) / BUNDLED_MODEL.name))
            found = detect(FileScan(tile), engine, Options(parcels=True))
            _areas(tile, printed, found)
            _settings(tile, found)
        for aimed in (True, False):
            _clicks(tile, printed, aimed)


if __name__ == "__main__":
    main()
