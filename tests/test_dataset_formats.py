"""Labels and pixels survive each format."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from dataset_helpers import BNG, NORTH, STEP, WEST, Log, assert_same_labels, on, small_map
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal
from pycocotools.coco import COCO as CocoIndex

from yolso.core.dataset import pictures
from yolso.core.dataset.export import export_sheet
from yolso.core.dataset.formats import AUTHORS, COCO, FORMATS, VOC
from yolso.core.dataset.labels import DatasetError, SheetLabels, area_of
from yolso.core.dataset.reader import open_dataset
from yolso.core.dataset.rings import filled, single_ring
from yolso.core.detection.outlines import polygons
from yolso.core.errors import ScaleError
from yolso.core.raster.crs import identified
from yolso.core.raster.file import FileScan

NAMES = (
    "chêne pédonculé",
    'say "oak", it\'s <b> & co',
    "=SUM(A1)",
    "'=quoted",
    "курган;木",
    "é" * 127,
)
RING = shapely.box(20, 200, 180, 380) - shapely.box(60, 240, 100, 300)
BENT = [
    (WEST + x * STEP + 2e-5 * y * y, NORTH - y * STEP, 0, x, y)
    for x in (0, 130, 260, 400)
    for y in (0, 130, 260, 400)
]
MAPS = {
    "upright": {},
    "turned": {"geotransform": (WEST, 0.24, 0.07, NORTH, 0.07, -0.24)},
    "degrees": {"geotransform": (-1.2, 4e-6, 0, 54, 0, -2.3e-6), "crs": identified("EPSG:4326")},
    "plain": {"geotransform": None},
    "control points": {"gcps": BENT},
}
every_format = pytest.mark.parametrize("format", FORMATS)
pictures_only = pytest.mark.parametrize("format", [AUTHORS, VOC, COCO])


def labels_for(scan):
    trees = [on(scan, (3.3 + 70 * n, 40.7 + 9 * n), name) for n, name in enumerate(NAMES)]
    apart = shapely.box(220, 200, 260, 260) | shapely.box(300, 300, 390, 390)
    woodland = [on(scan, RING, NAMES[0]), on(scan, apart, NAMES[1])]
    return SheetLabels(scan.name, trees, woodland, crs=scan.crs)


def read_back(folder):
    sheets = open_dataset(folder).sheets
    return (
        [tree for sheet in sheets for tree in sheet.labels.trees],
        [wood for sheet in sheets for wood in sheet.labels.woodland],
    )


@every_format
@pytest.mark.parametrize("kind", MAPS)
def test_labels_and_scale_survive_a_round_trip_to_another_folder(tmp_path, format, kind):
    scan = small_map(tmp_path / "Forêt d'été.tif", **MAPS[kind])
    labels = labels_for(scan)
    export_sheet(tmp_path / "here", scan, labels, format, symbol_size=30)
    shutil.move(tmp_path / "here", tmp_path / "there [1]")

    dataset = open_dataset(tmp_path / "there [1]")
    (sheet,) = dataset.sheets
    pixel = np.ptp(scan.to_map(np.array([(0.0, 0), (1, 1)])), axis=0).max()
    assert_same_labels(sheet.labels.trees, sheet.labels.woodland, labels, pixel / 20)
    assert set(dataset.point_classes) == set(NAMES)
    assert (dataset.format, sheet.symbol_size, sheet.labels.crs) == (format, 30, scan.crs)
    assert sheet.scan().georeferenced == (kind != "plain")


@every_format
def test_labels_in_another_crs_come_back_in_the_maps(tmp_path, format):
    scan = small_map(tmp_path / "map.tif")
    labels = replace(labels_for(scan), checked=scan.footprint())
    export_sheet(tmp_path / "set", scan, labels.in_crs(identified("EPSG:4326")), format)
    assert_same_labels(*read_back(tmp_path / "set"), labels, 0.02)
    assert open_dataset(tmp_path / "set").sheets[0].labels.crs == BNG


@every_format
@pytest.mark.parametrize("absent", ["trees", "woodland"])
def test_points_only_and_regions_only(tmp_path, format, absent):
    scan = small_map(tmp_path / "map.tif")
    labels = replace(labels_for(scan), unlabelled=(absent,), **{absent: []})
    export_sheet(tmp_path / "set", scan, labels, format)
    assert_same_labels(*read_back(tmp_path / "set"), labels, 0.02)
    assert open_dataset(tmp_path / "set").sheets[0].labels.unlabelled == (absent,)


@pictures_only
def test_pictures_hold_only_checked_ground(tmp_path, format):
    scan = small_map(tmp_path / "map.tif")
    triangle = shapely.Polygon([(0, 0), (200, 0), (0, 200)])
    checked = on(scan, triangle | shapely.box(300, 300, 350, 380))
    trees = [on(scan, xy, "oak") for xy in ((20, 20), (180, 180), (320, 330))]
    export_sheet(tmp_path / "set", scan, SheetLabels("map", trees, [], checked), format)

    first, second = open_dataset(tmp_path / "set").sheets
    assert [len(sheet.labels.trees) for sheet in (first, second)] == [1, 1]
    assert second.scan().pixels.bounds == (0, 0, 50, 80)
    values = first.scan().read(first.scan().pixels)[0]
    assert values.shape == (200, 200)
    assert values[120:, 120:].min() == 255 and values[:80, :80].min() < 60

    export_sheet(tmp_path / "set", scan, SheetLabels("map", trees), format)
    assert [len(sheet.labels.trees) for sheet in open_dataset(tmp_path / "set").sheets] == [3]
    assert not list((tmp_path / "set").rglob("*~*"))


@pictures_only
def test_large_ground_is_divided_and_no_label_is_lost_or_doubled(tmp_path, format, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_SIDE", 200)
    scan = small_map(tmp_path / "map.tif")
    trees = [on(scan, xy, "oak") for xy in ((0, 0), (200, 200), (200, 17), (400, 400))]
    labels = SheetLabels("map", trees, [on(scan, shapely.box(100, 100, 300, 300), "mixed")])
    export_sheet(tmp_path / "set", scan, labels, format)
    assert len(open_dataset(tmp_path / "set").sheets) == 4
    assert_same_labels(*read_back(tmp_path / "set"), labels, 0.02)


def test_pycocotools_loads_the_file_and_its_masks_keep_holes(tmp_path):
    scan = small_map(tmp_path / "map.tif", colour=True)
    export_sheet(tmp_path / "set", scan, labels_for(scan), COCO, symbol_size=30)
    coco = CocoIndex(tmp_path / "set/annotations/instances_train.json")
    (image,) = coco.imgs.values()
    assert (tmp_path / "set/images" / image["file_name"]).is_file()
    by_name = {coco.cats[row["category_id"]]["name"]: row for row in coco.anns.values()}
    assert by_name[NAMES[1]]["bbox"] == pytest.approx([58.3, 34.7, 30, 30])
    assert by_name[NAMES[0]]["bbox"] == pytest.approx([0, 25.7, 18.3, 30])
    mask = coco.annToMask(by_name[f"{NAMES[0]} woodland"])
    assert mask.sum() == pytest.approx(RING.area, rel=0.01) and not mask[245:295, 65:95].any()


def test_voc_boxes_count_pixels_from_one(tmp_path):
    scan = small_map(tmp_path / "map.tif")
    export_sheet(tmp_path / "set", scan, SheetLabels("map", [on(scan, (50, 10), "oak")]), VOC, 30)
    entry = ElementTree.parse(tmp_path / "set/Annotations/map.xml").find("object")
    assert [edge.text for edge in entry.find("bndbox")] == ["36", "1", "65", "25"]
    assert entry.findtext("truncated") == "1"


def test_authors_layout_has_what_their_loader_wants(tmp_path):
    for name, kind in (("a", "oak"), ("b", "ash")):
        scan = small_map(tmp_path / f"{name}.tif", colour=True)
        trees = [on(scan, (40, 80), kind, status="added")]
        export_sheet(tmp_path / "set", scan, SheetLabels(name, trees), AUTHORS)
    folder = tmp_path / "set"
    assert (folder / "points/b.csv").read_text() == "40,80,ash,none,450010.0,450980.0,manual\n"
    assert (folder / "pointclasses.txt").read_text() == "oak\nash\n"
    assert (folder / "regions/b.txt").read_text() == ""
    assert pictures.channels_of(folder / "tiles/b.tif") == 1


def test_coloured_symbols_show_on_the_authors_grey_tiles(tmp_path):
    small_map(path := tmp_path / "map.tif")
    values = np.repeat(gdal.Open(str(path)).ReadAsArray()[None], 3, axis=0)
    values[:, 70:90, 30:50] = np.reshape((235, 30, 30), (3, 1, 1))
    small_map(path, colour=True)
    with gdal.Open(str(path), gdal.GA_Update) as file:
        file.WriteArray(values)
    scan, log = FileScan(path), Log()
    export_sheet(tmp_path / "set", scan, SheetLabels("map"), AUTHORS, feedback=log)
    tile = gdal.Open(str(tmp_path / "set/tiles/map.tif")).ReadAsArray()
    assert tile[70:90, 30:50].max() < 128 and np.array_equal(tile[100:], values[0, 100:])
    assert "in colour" in log.warnings[0]


def voc_splits(folder):
    lists = {s: (folder / f"ImageSets/Main/{s}.txt").read_text() for s in ("train", "val", "test")}
    return [(name, split) for split, text in lists.items() for name in text.split()]


def coco_splits(folder):
    indexes = {p.stem[10:]: json.loads(p.read_text()) for p in folder.glob("annotations/*.json")}
    ids = [row["id"] for index in indexes.values() for row in index["annotations"]]
    assert len(ids) == len(set(ids))
    assert len({json.dumps(index["categories"]) for index in indexes.values()}) == 1
    return [(i["file_name"][:-4], s) for s, index in indexes.items() for i in index["images"]]


@pytest.mark.parametrize(("format", "splits"), [(VOC, voc_splits), (COCO, coco_splits)])
def test_pages_split_80_10_10_and_never_move(tmp_path, format, splits):
    before = set()
    for page in (*range(20), 2, 4):
        scan = small_map(tmp_path / f"p{page}.tif", page, side=40, geotransform=None)
        labels = SheetLabels(scan.name, [on(scan, (20, 20), f"sign {page % 7}")])
        export_sheet(tmp_path / "set", scan, labels, format, symbol_size=12)
        assert before <= (before := set(splits(tmp_path / "set")))
    counts = Counter(split for _, split in splits(tmp_path / "set"))
    assert counts == {"train": 16, "val": 2, "test": 2}


@pytest.mark.parametrize("format", [VOC, COCO])
def test_boxes_on_a_plain_image_need_a_symbol_size(tmp_path, format):
    scan = small_map(tmp_path / "page.tif", geotransform=None)
    with pytest.raises(ScaleError, match="SYMBOL_SIZE"):
        export_sheet(tmp_path / "set", scan, labels_for(scan), format)


@pytest.mark.parametrize(
    ("format", "file", "text", "cause"),
    [
        (COCO, "annotations/instances_train.json", '{"images": 3', "not in COCO's format"),
        (VOC, "Annotations/map.xml", "<annotation><object>", "not a Pascal VOC"),
        (VOC, "Annotations/map.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "document type"),
        (VOC, "yolso-dataset.json", "[]", "damaged"),
        (VOC, "yolso-dataset.json", '{"version": 99}', "newer YOLSO"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, format, file, text, cause):
    scan = small_map(tmp_path / "map.tif")
    export_sheet(tmp_path / "set", scan, labels_for(scan), format)
    (tmp_path / "set" / file).write_text(text)
    with pytest.raises(DatasetError, match=cause):
        open_dataset(tmp_path / "set")


@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0, 100), st.floats(1, 15)), max_size=8))
def test_any_polygon_survives_as_a_single_ring(discs):
    holes = [shapely.Point(x, y).buffer(radius, 2) for x, y, radius in discs]
    ground = area_of(
        shapely.box(0, 0, 100, 100).difference(shapely.union_all([shapely.Polygon(), *holes]))
    )
    for polygon in polygons(ground):
        assert (filled(single_ring(polygon)) ^ polygon).area < 1e-6
