"""The dock's click inside a parcel, at random spots in the real tiles' woods."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from ..core.detection.parcels import parcel_at
from ..core.errors import YolsoError
from ..core.network.model import Model, load_model
from ..core.raster.file import FileScan
from ..core.vectors import read_features
from .accuracy import HELD_OUT
from .common import report
from .speed import TILES

_CLICKS_A_WOOD = 5


def blind_to_woods(model: Model) -> Model:
    """Stands for a wood that the network missed altogether."""
    kernel, bias = model.weights[-1]
    bias = bias.copy()
    bias[-len(model.region_classes) - 1] = 1000
    return replace(model, weights=(*model.weights[:-1], (kernel, bias)))


def _clicks(model: Model, tile: Path) -> list[tuple[float, float]]:
    """For each, the IoU with the labelled wood, or NaN if it was refused; and the seconds."""
    scan, rng, outcomes = FileScan(tile), np.random.default_rng(1), []
    labels, _ = read_features(tile.with_suffix(".labels.geojson"))
    for wood in (label.geometry for label in labels if label.fields["kind"] == "woodland"):
        spots = rng.uniform(wood.bounds[:2], wood.bounds[2:], (500, 2))
        for spot in spots[shapely.contains_xy(wood.buffer(-3), *spots.T)][:_CLICKS_A_WOOD]:
            start = time.perf_counter()
            try:
                parcel = parcel_at(scan, model, tuple(spot))
                iou = (parcel & wood).area / (parcel | wood).area
            except YolsoError:
                iou = np.nan
            outcomes.append((iou, time.perf_counter() - start))
    return outcomes


def main() -> None:
    if not (TILES[0].exists() and (path := HELD_OUT / "drawn.npz").exists()):
        report("parcels", "skipped: it needs the real maps, and `make model` to have run")
        return
    model = load_model(path)
    for title, used in (("the model 'drawn'", model), ("lines alone", blind_to_woods(model))):
        ious, seconds = np.transpose([click for tile in TILES for click in _clicks(used, tile)])
        report(
            f"{len(ious)} clicks, {title}",
            f"median IoU {np.median(np.nan_to_num(ious)):.2f}, {(ious > 0.8).sum()} over 0.8, "
            f"{np.isnan(ious).sum()} refused; "
            f"median {np.median(seconds):.2f} s, at most {seconds.max():.1f} s",
        )


if __name__ == "__main__":
    main()
