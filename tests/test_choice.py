"""With no settings, the series and the symbol size are read from the picture."""

import json

import cv2
import numpy as np
import pytest
import shapely
from osgeo import gdal

from yolso.benchmarks.calibration import scores_on
from yolso.benchmarks.scan_variants import Original
from yolso.benchmarks.six_inch import symbol_px
from yolso.core.batch.choosing import choose_on_web
from yolso.core.batch.run import Request, run_files
from yolso.core.batch.store import read_record
from yolso.core.detection.choice import SeriesError, check_series, choose
from yolso.core.detection.detect import Options, detect
from yolso.core.errors import ScaleError
from yolso.core.feedback import SILENT
from yolso.core.network.numpy_engine import NumpyEngine
from yolso.core.raster.file import FileScan
from yolso.core.vectors import read_features


def test_a_georeferenced_sheet_takes_its_series_size_on_the_ground(drawn):
    choice = choose(FileScan(drawn.path))
    assert (choice.file, choice.options) == ("os2500.npz", Options())
    assert choice.symbol_size == pytest.approx(48, rel=0.01)


def test_what_is_given_wins(drawn):
    choice = choose(FileScan(drawn.path), "os6inch.npz", Options(symbol_size=30))
    assert (choice.file, choice.symbol_size) == ("os6inch.npz", pytest.approx(30, rel=1e-4))
    assert "from the map" not in choice.describe()


def test_blank_paper_is_not_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((600, 600), 230, np.uint8))
    assert choose(FileScan(tmp_path / "blank.png")).options.symbol_size


def test_a_sheet_of_the_other_series_fails_by_name(drawn):
    check_series(FileScan(drawn.path), "os2500.npz", Options())
    with pytest.raises(SeriesError, match=r"drawn is an Ordnance Survey 1:2500 map"):
        check_series(FileScan(drawn.path), "os6inch.npz", Options())


def test_a_map_at_a_far_smaller_scale_points_to_find_and_retrain(drawn, tmp_path):
    with pytest.raises(ScaleError, match=r"too coarse.*Find.*Retrain"):
        choose(FileScan(Original(drawn.path, tmp_path).resized(10).path))


@pytest.mark.parametrize("name", ["cowan_bridge_1847", "girthon_2nd_ed", "wye_rookery_1950s"])
def test_a_plain_six_inch_scan_needs_no_settings(name, shared):
    """The bundled models trained on these, so this guards the choosing and is no measure of it."""
    path = shared / f"data/six_inch/{name}.png"
    true_size = json.loads(path.with_suffix(".labels.geojson").read_text())["symbol_px"]
    choice = choose(FileScan(path))
    assert (choice.file, choice.symbol_size) == ("os6inch.npz", pytest.approx(true_size, rel=0.15))


def test_a_six_inch_batch_is_not_misled_by_a_first_sheet_of_open_sea(shared, tmp_path):
    scan, out = str(shared / "data/six_inch/cowan_bridge_1847.png"), tmp_path / "out.gpkg"
    for name, left in (("a_sea", 360_000), ("b_land", 370_000)):
        place = {"outputSRS": "EPSG:27700", "outputBounds": (left, 476_490, left + 490, 476_000)}
        white = {"scaleParams": [[0, 255, 255, 255]]} if name == "a_sea" else {}
        gdal.Translate(
            str(tmp_path / f"{name}.tif"), scan, srcWin=(0, 0, 700, 700), **place, **white
        )
    summary = run_files(Request(out, ""), [str(tmp_path)])
    assert (summary.failed, read_record(out)["chosen model"]) == ([], "os6inch.npz")
    assert summary.trees
    assert run_files(Request(out, ""), [str(tmp_path)]).searched == 0


def test_a_web_batch_looks_beyond_a_first_spot_of_open_sea(shared, tmp_path):
    place = {"outputSRS": "EPSG:27700", "outputBounds": (360_000, 476_490, 380_000, 476_000)}
    scan = str(shared / "data/six_inch/cowan_bridge_1847.png")
    gdal.Translate(str(tmp_path / "wide.vrt"), scan, srcWin=(0, 0, 28_570, 700), **place)
    land, sea = (shapely.box(x, 476_000, x + 490, 476_490) for x in (360_000, 370_000))
    area = land | sea | shapely.affinity.translate(sea, 9500)
    choice = choose_on_web(FileScan(tmp_path / "wide.vrt"), Options(area=area), SILENT, "")
    assert choice.file == "os6inch.npz"


def test_a_map_of_neither_series_stops_unless_a_model_or_a_size_is_given(shared, tmp_path):
    picture = cv2.imread(str(shared / "data/other/soviet50k_elenovo.tif"))
    cv2.imwrite(str(tmp_path / "soviet.bmp"), picture)
    scan = FileScan(tmp_path / "soviet.bmp")
    with pytest.raises(SeriesError, match=r"Find.*Retrain"):
        choose(scan)
    assert choose(scan, "os6inch.npz").file == "os6inch.npz"
    assert choose(scan, options=Options(symbol_size=15)).chosen


@pytest.mark.parametrize(("name", "trees"), [("foxed_paper", 0), ("edinburgh_broughton", 1)])
def test_stains_and_town_blocks_give_nothing(name, trees, shared):
    """Edinburgh has one tree, at its right edge."""
    scan = FileScan(shared / f"data/other/{name}.png")
    choice = choose(scan)
    found = detect(scan, NumpyEngine(choice.model), choice.options)
    assert found.woodland == []
    assert [tree.geometry.x > 0.95 * scan.pixels.width for tree in found.trees] in (
        [],
        [True] * trees,
    )


@pytest.mark.parametrize("name", ["edinburgh_broughton.png", "bath_victoria_bridge_colour.png"])
def test_a_town_at_1_2500_is_not_taken_for_the_six_inch(name, shared):
    assert choose(FileScan(shared / "data/other" / name)).file == "os2500.npz"


@pytest.mark.parametrize("name", ["cowan_bridge_1847", "lymington_1871"])
def test_the_six_inch_model_still_reads_scans_that_it_trained_on(name, shared):
    """A guard against a broken file or pipeline, and no measure of accuracy."""
    path = shared / f"data/six_inch/{name}.png"
    choice = choose(scan := FileScan(path))
    found = detect(scan, NumpyEngine(choice.model), choice.options)
    labels = read_features(path.with_suffix(".labels.geojson"))[0]
    assert scores_on(found, labels, 1.8 * symbol_px(path)).any_class.at(0.5).f1 >= 0.9
