"""What an export holds, which sheet it replaces, and that it is all or nothing."""

import json
import multiprocessing
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from dataset_helpers import BNG, NORTH, STEP, WEST, Log, on, small_map, snapshot
from osgeo import ogr

from yolso.core.dataset import transaction
from yolso.core.dataset.export import LEAST_BORDER_PX, export_sheet
from yolso.core.dataset.formats import COCO, FORMATS
from yolso.core.dataset.labels import DatasetError, SheetLabels
from yolso.core.dataset.pixels import channels_of
from yolso.core.dataset.reader import open_dataset
from yolso.core.errors import CancelledError, LimitError, OutputError, RasterError
from yolso.core.features import Feature
from yolso.core.feedback import Feedback
from yolso.core.raster import web
from yolso.core.raster.file import FileScan
from yolso.core.raster.window import Window
from yolso.core.vectors import read_features


@pytest.fixture
def scan(tmp_path):
    return small_map(tmp_path / "map.tif")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "set"


def oaks(scan, count, **more):
    trees = [on(scan, (20 + 30 * n, 50), "oak") for n in range(count)]
    return SheetLabels(scan.name, trees, **more)


def counts(folder):
    return {sheet.name: len(sheet.labels.trees) for sheet in open_dataset(folder).sheets}


def test_shapefiles_hold_what_counts_on_checked_ground(scan, folder):
    statuses = "detected", "accepted", "added", "rejected", "candidate"
    trees = [on(scan, (20, 20 + 30 * n), "oak", status=s) for n, s in enumerate(statuses)]
    woods = [
        on(scan, shapely.box(100, 0, 300, 200), "mixed", confidence=0.8, area_ha=9, note="x"),
        on(scan, shapely.box(0, 300, 50, 350), "mixed", status="rejected"),
    ]
    checked = on(scan, shapely.box(0, 0, 200, 400))
    labels = SheetLabels("map", [*trees, on(scan, (300, 300), "oak")], woods, checked)
    export_sheet(folder, scan, labels)

    rows, crs = read_features(folder / "map_trees.shp")
    assert [row.fields["status"] for row in rows] == list(statuses[:3]) and crs == BNG
    ((wood,), _), ((ground,), _) = (
        read_features(folder / f"map_{r}.shp") for r in ("woodland", "checked")
    )
    assert wood.fields == {
        "class": "mixed",
        "confidence": 0.8,
        "status": "accepted",
        "area_ha": pytest.approx(0.125, rel=0.002),
    }
    assert ground.geometry.equals(checked)
    assert (folder / "map_trees.cpg").read_text() == "UTF-8"
    assert json.loads((folder / "yolso-dataset.json").read_text())["version"] == 1


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("plain", [False, True])
def test_pixels_are_those_of_the_checked_ground_and_its_border(tmp_path, folder, colour, plain):
    placing = {"geotransform": None} if plain else {}
    scan = small_map(tmp_path / "map.tif", side=1400, colour=colour, **placing)
    checked = on(scan, shapely.box(700, 640, 760, 700))
    export_sheet(folder, scan, SheetLabels("map", checked=checked), symbol_size=20)
    cutout = open_dataset(folder).sheets[0].scan()
    window = Window(700, 640, 760, 700).grown(LEAST_BORDER_PX)
    assert np.array_equal(cutout.read(cutout.pixels, 3), scan.read(window, 3))
    assert cutout.footprint().equals(on(scan, shapely.box(*window.bounds)))
    assert channels_of(folder / "map_pixels.tif") == (3 if colour else 1)


def test_sheets_accumulate_and_one_is_replaced_though_its_file_moved(tmp_path, scan, folder):
    other = small_map(tmp_path / "other.tif", seed=1)
    export_sheet(folder, scan, oaks(scan, 3), symbol_size=33)
    export_sheet(folder, other, oaks(other, 2))
    (folder / "map_trees.qix").write_bytes(b"an index of the old file")
    before = snapshot(folder)
    moved = small_map(tmp_path / "elsewhere" / "map.tif")
    assert export_sheet(folder, moved, oaks(moved, 5)).replaced
    assert counts(folder) == {"map": 5, "other": 2}
    assert open_dataset(folder).sheets[0].symbol_size == 33
    assert all(snapshot(folder)[name] == before[name] for name in before if "other" in name)
    assert not (folder / "map_trees.qix").exists()


@pytest.mark.parametrize("format", FORMATS)
def test_two_maps_with_one_name_do_not_overwrite_each_other(tmp_path, folder, format):
    first = small_map(tmp_path / "1880" / "map.tif", seed=1)
    second = small_map(tmp_path / "1900" / "MAP.tif", seed=2)
    third = small_map(tmp_path / "1920" / "map.tif", seed=3)
    for scan, count in ((first, 1), (second, 2), (third, 3), (third, 4)):
        export_sheet(folder, scan, oaks(scan, count), format)
    assert counts(folder) == {"map": 1, "MAP-2": 2, "map-3": 4}


def test_files_that_are_not_the_datasets_are_left_alone(tmp_path, scan):
    (tmp_path / "map_trees.shp").write_bytes(b"the user's own")
    before = snapshot(tmp_path)
    assert export_sheet(tmp_path, scan, oaks(scan, 1)).name == "map-2"
    assert before.items() <= snapshot(tmp_path).items()
    assert counts(tmp_path) == {"map-2": 1}


@pytest.mark.parametrize("name", ["../up", "a/b:c*?", "NUL", "…" * 200, ".", "a~2", "v1.2 {x}"])
@pytest.mark.parametrize("format", FORMATS)
def test_any_name_gives_files_inside_the_folder(tmp_path, scan, folder, name, format):
    for count in (1, 2):
        done = export_sheet(folder, scan, replace(oaks(scan, count), name=name), format)
    assert counts(folder) == {done.name: 2}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.tif", "set"]


def test_a_sheet_can_be_exported_again_from_its_own_picture(tmp_path, folder):
    page = small_map(tmp_path / "page.tif", side=900, geotransform=None)
    checked = on(page, shapely.box(700, 700, 800, 800))
    export_sheet(folder, page, SheetLabels("page", checked=checked), symbol_size=21)
    picture = open_dataset(folder).sheets[0].scan()
    picture.georeferenced = True  # As QGIS would open it.
    labels = SheetLabels(picture.name, [on(page, (750, 750), "sign")])
    for target, format in ((tmp_path / "coco", COCO), (folder, "shapefiles")):
        export_sheet(target, picture, labels, format)
        (sheet,) = open_dataset(target).sheets
        assert (sheet.name, sheet.symbol_size, sheet.georeferenced) == ("page", 21, False)
        assert len(sheet.labels.trees) == 1 and sheet.labels.checked.equals(checked)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"checked": shapely.Polygon()}, "No ground of map is checked"),
        ({"checked": shapely.box(0, 0, 1, 1)}, "does not overlap"),
        ({"trees": [Feature(shapely.Point(-1.2, 54), {"class": "oak"})]}, "None of the labels"),
        ({"trees": [Feature(shapely.Point(WEST, NORTH), {"class": None})]}, "has no class"),
        ({"trees": [Feature(shapely.Point(WEST, NORTH), {"class": "a\nb"})]}, "line break"),
        ({"trees": [Feature(shapely.Point(WEST, NORTH), {"class": "é" * 128})]}, "254 bytes"),
        ({"trees": [Feature(shapely.box(0, 0, 1, 1), {"class": "oak"})]}, "must be points"),
    ],
)
def test_bad_labels_are_refused_and_nothing_changes(scan, folder, change, cause):
    export_sheet(folder, scan, oaks(scan, 3))
    before = snapshot(folder)
    with pytest.raises(DatasetError, match=cause):
        export_sheet(folder, scan, replace(oaks(scan, 1), **change))
    assert snapshot(folder) == before


def test_formats_are_not_mixed_in_a_folder(scan, folder):
    export_sheet(folder, scan, oaks(scan, 1))
    with pytest.raises(DatasetError, match="another format"):
        export_sheet(folder, scan, oaks(scan, 1), COCO)


def test_a_lost_file_is_not_taken_for_empty_ground(scan, folder):
    export_sheet(folder, scan, oaks(scan, 1))
    (folder / "map_checked.shp").unlink()
    with pytest.raises(DatasetError, match=r"map_checked\.shp is missing"):
        open_dataset(folder)


def test_a_manifest_cannot_name_other_files_for_deletion(tmp_path, scan, folder):
    export_sheet(folder, scan, oaks(scan, 1))
    manifest = folder / "yolso-dataset.json"
    manifest.write_text(manifest.read_text().replace("map_pixels.tif", "../map.tif"))
    with pytest.raises(DatasetError, match="damaged"):
        export_sheet(folder, scan, oaks(scan, 2))
    assert (tmp_path / "map.tif").exists()


def test_shapefiles_open_without_a_manifest(tmp_path, scan, folder):
    export_sheet(folder, scan, oaks(scan, 2))
    for path in folder.glob("map_trees.*"):
        shutil.copy(path, tmp_path)
    (sheet,) = open_dataset(tmp_path).sheets
    assert (sheet.image.name, sheet.labels.unlabelled) == ("map.tif", ("woodland",))
    assert len(sheet.labels.trees) == 2 and sheet.labels.checked.equals(scan.footprint())


def test_cancelling_changes_nothing(scan, folder):
    export_sheet(folder, scan, oaks(scan, 3))
    before, feedback = snapshot(folder), Feedback()
    feedback.cancelled = lambda: True
    with pytest.raises(CancelledError):
        export_sheet(folder, scan, oaks(scan, 1), feedback=feedback)
    assert snapshot(folder) == before


def failing_at(step, fail):
    put, calls = transaction._put, iter(range(1000))
    return lambda *paths: fail() if next(calls) == step else put(*paths)


def full_disk():
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("step", [0, 7, 16])
@pytest.mark.parametrize("name", ["map", "new"])
def test_a_failure_part_way_leaves_the_old_files(scan, folder, monkeypatch, step, name):
    export_sheet(folder, scan, oaks(scan, 3))
    before = snapshot(folder)
    monkeypatch.setattr(transaction, "_put", failing_at(step, full_disk))
    labels = replace(oaks(scan, 1, checked=on(scan, shapely.box(0, 0, 99, 99))), name=name)
    with pytest.raises(OutputError, match="No space left"):
        export_sheet(folder, scan, labels)
    assert snapshot(folder) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_part_way_is_undone_when_the_dataset_is_next_opened(scan, folder):
    export_sheet(folder, scan, oaks(scan, 3))
    before = snapshot(folder)

    def crash():
        transaction._put = failing_at(9, lambda: os._exit(9))
        export_sheet(folder, scan, oaks(scan, 1, checked=on(scan, shapely.box(0, 0, 99, 99))))

    child = multiprocessing.get_context("fork").Process(target=crash, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 9 and snapshot(folder) != before
    assert counts(folder) == {"map": 3} and snapshot(folder) == before


def test_files_that_cannot_be_renamed_over_are_written_in_place(scan, folder, monkeypatch):
    """That is how Windows treats a file that QGIS has loaded."""

    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    export_sheet(folder, scan, oaks(scan, 9))
    with ogr.Open(str(folder / "map_trees.shp"), 1) as file:
        file.ExecuteSQL("CREATE SPATIAL INDEX ON map_trees")
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(Path, "unlink", refuse)
    moved = SheetLabels("map", [on(scan, (x, 390), "oak") for x in (9, 390)])
    with (folder / "map_trees.shp").open("rb") as held:
        export_sheet(folder, scan, moved)
        assert held.read() == (folder / "map_trees.shp").read_bytes()
    with ogr.Open(str(folder / "map_trees.shp")) as file:
        file.GetLayer().SetSpatialFilterRect(*on(scan, shapely.box(300, 300, 400, 400)).bounds)
        assert len(list(file.GetLayer())) == 1
    assert counts(folder) == {"map": 2}


def test_scratch_files_that_cannot_be_deleted_yet_spoil_no_export(scan, folder, monkeypatch):
    """On Windows, a virus scanner may still have one open."""

    def held(*_, **__):
        raise PermissionError(13, "The file is being used by another process")

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", held)
        export_sheet(folder, scan, oaks(scan, 3))
    assert counts(folder) == {"map": 3}
    export_sheet(folder, scan, oaks(scan, 1))
    assert counts(folder) == {"map": 1} and not (folder / ".yolso-work").exists()


def web_map(monkeypatch, hole=None):
    """Grey everywhere, 400 km across. The server fails on the map bounds `hole`."""

    def fetch(bounds, width, height):
        picture = np.full((height, width, 4), (200, 200, 200, 255), np.uint8)
        x, y = bounds[0] + np.arange(width) * STEP, bounds[3] - np.arange(height) * STEP
        if hole:
            picture[np.ix_((hole[1] < y) & (y <= hole[3]), (hole[0] <= x) & (x < hole[2]))] = 0
        return picture

    monkeypatch.setattr(web, "RETRY_PAUSES", ())
    return web.WebScan("Web map", BNG, (WEST, NORTH - 4e5, WEST + 4e5, NORTH), STEP, fetch)


@pytest.mark.parametrize("format", FORMATS)
def test_ground_that_a_web_map_did_not_deliver_is_not_exported(folder, monkeypatch, format):
    hole = WEST + 64, NORTH - 1000, WEST + 1000, NORTH
    scan, log = web_map(monkeypatch, hole), Log()
    labels = oaks(scan, 12, checked=on(scan, shapely.box(0, 0, 500, 200)))
    export_sheet(folder, scan, labels, format, 20, log)
    (sheet,) = open_dataset(folder).sheets
    assert sheet.labels.checked.bounds[2] == hole[0] - 20 * STEP
    assert len(sheet.labels.trees) == 8
    assert "could not be read" in log.warnings[0]


def test_a_web_map_that_is_down_exports_nothing(folder, monkeypatch):
    scan = web_map(monkeypatch, (0, 0, 1e6, 1e6))
    with pytest.raises(RasterError, match="server may be down"):
        export_sheet(folder, scan, oaks(scan, 1, checked=on(scan, shapely.box(0, 0, 99, 99))))
    assert not snapshot(folder)


def test_places_on_one_web_map_accumulate_and_the_same_place_is_replaced(folder, monkeypatch):
    scan = web_map(monkeypatch)
    for left in (0, 90, 100):
        checked = on(scan, shapely.box(left, 0, left + 100, 100))
        done = export_sheet(
            folder, scan, SheetLabels(scan.name, checked=checked), address="k=SECRET"
        )
    assert (done.name, done.replaced, done.sheets) == ("Web map-2", True, 2)
    assert not any(b"SECRET" in content for content in snapshot(folder).values())


def test_only_the_ground_near_scattered_patches_is_stored(folder, monkeypatch):
    scan = web_map(monkeypatch)
    patches = shapely.box(0, 0, 99, 99) | shapely.box(80_000, 80_000, 80_099, 80_099)
    export_sheet(folder, scan, SheetLabels(scan.name, checked=on(scan, patches)))
    picture = open_dataset(folder).sheets[0].scan()
    assert Path(picture.path).stat().st_size < 1e6
    values = [picture.read(Window(at, at, at + 1, at + 1)).item() for at in (0, 40_000, 80_050)]
    assert values == [200, 255, 200]


def test_too_much_of_a_web_map_is_refused_at_once(folder, monkeypatch):
    scan = web_map(monkeypatch)
    with pytest.raises(DatasetError, match="no edge"):
        export_sheet(folder, scan, oaks(scan, 1))
    with pytest.raises(LimitError, match="limit"):
        export_sheet(folder, scan, oaks(scan, 1, checked=on(scan, shapely.box(0, 0, 9e4, 9e4))))


def test_exporting_a_datasets_own_picture_again_leaves_its_woods_unlabelled(scan, folder):
    export_sheet(folder, scan, oaks(scan, 2, unlabelled=("woodland",)))
    picture = FileScan(next(folder.glob("*.tif")))
    export_sheet(folder, picture, oaks(scan, 3))
    (sheet,) = open_dataset(folder).sheets
    assert (len(sheet.labels.trees), sheet.labels.unlabelled) == (3, ("woodland",))
