"""yolso:exportlabels and yolso:importdataset, on real layers."""

import shutil

import processing
import pytest
import shapely
from dataset_helpers import assert_same_labels, on, small_map
from osgeo import gdal
from qgis.core import (
    QgsFeature,
    QgsProcessingException,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from yolso.core.dataset.labels import SheetLabels
from yolso.core.dataset.reader import open_dataset
from yolso.core.features import Feature
from yolso.core.raster.crs import identified, transform_geometry
from yolso.qgis_io.geometry import from_shapely, to_shapely

pytestmark = pytest.mark.usefixtures("provider", "qgis_new_project")
TEMPORARY = dict.fromkeys(("TREES", "WOODLAND", "CHECKED"), "TEMPORARY_OUTPUT")


@pytest.fixture
def scan(tmp_path):
    return small_map(tmp_path / "map.tif")


def layer_of(features, crs="EPSG:27700", fields=("class",), shape="Point"):
    shape = features[0].geometry.geom_type if features else shape
    layer = QgsVectorLayer(
        f"{shape}?crs={crs}" + "".join(f"&field={name}:string" for name in fields), "l", "memory"
    )
    for feature in features:
        row = QgsFeature(layer.fields())
        row.setGeometry(from_shapely(feature.geometry))
        row.setAttributes([*feature.fields.values(), *[None] * 3][: len(fields)])
        assert layer.dataProvider().addFeature(row)
    return layer


def features_of(layer):
    return [Feature(to_shapely(row.geometry()), row.attributeMap()) for row in layer.getFeatures()]


def export(scan, folder, **more):
    return processing.run("yolso:exportlabels", {"INPUT": scan.path, "OUTPUT": str(folder), **more})


def oaks(scan, count):
    return layer_of([on(scan, (20 + 30 * n, 50), "oak") for n in range(count)])


@pytest.mark.parametrize("format", range(4))
def test_layers_in_another_crs_survive_export_and_import(tmp_path, scan, format):
    trees = [on(scan, (50, 60), "chêne 'vert'"), on(scan, (150, 70), 'a "b", c')]
    labels = SheetLabels(
        "map", trees, [on(scan, shapely.box(9, 99, 200, 300), "forêt mixte")], crs=scan.crs
    )
    mercator = labels.in_crs(identified("EPSG:3857"))
    checked = transform_geometry(on(scan, shapely.box(0, 0, 300, 400)), scan.crs, mercator.crs)
    (unchecked,) = (
        SheetLabels("", [on(scan, (350, 9), "x")], crs=scan.crs).in_crs(mercator.crs).trees
    )
    export(
        scan,
        tmp_path / "set",
        TREES=layer_of([*mercator.trees, unchecked], "EPSG:3857", ("CLASS", "status")),
        WOODLAND=layer_of(mercator.woodland, "EPSG:3857", ("kind",)),
        WOODLAND_CLASS="kind",
        CHECKED=layer_of([Feature(checked, {})], "EPSG:3857", ()),
        FORMAT=format,
    )
    back = processing.run("yolso:importdataset", {"INPUT": str(tmp_path / "set"), **TEMPORARY})
    trees, woodland = features_of(back["TREES"]), features_of(back["WOODLAND"])
    assert_same_labels(trees, woodland, labels, 0.05)
    assert back["TREES"].crs().authid() == "EPSG:27700"
    assert trees[0].fields["sheet"] == "map" and trees[0].fields["status"] == "accepted"
    assert woodland[0].fields["area_ha"] == pytest.approx(0.24, rel=0.01)
    assert features_of(back["CHECKED"])[0].geometry.area == pytest.approx(7500, rel=0.01)


def test_a_sheet_is_replaced_while_its_files_are_loaded_and_are_the_input(tmp_path, scan):
    folder = tmp_path / "set"
    export(scan, folder, TREES=oaks(scan, 9))
    trees = QgsVectorLayer(str(folder / "map_trees.shp"), "trees")
    picture = QgsRasterLayer(str(folder / "map_pixels.tif"), "picture")
    QgsProject.instance().addMapLayers([trees, picture])
    assert trees.dataProvider().createSpatialIndex() and len(features_of(trees)) == 9

    half = layer_of([on(scan, shapely.box(0, 0, 100, 400), "")])
    assert export(scan, folder, INPUT=picture, TREES=trees, CHECKED=half)["SHEET"] == "map"
    assert trees.featureCount() == len(features_of(trees)) == 3
    assert picture.dataProvider().block(1, picture.extent(), 8, 8).isValid()

    trees.startEditing()
    trees.deleteFeature(0)
    given = {"INPUT": picture, "TREES": trees, "OUTPUT": str(folder)}
    with pytest.raises(QgsProcessingException, match="unsaved edits"):
        processing.run("yolso:exportlabels", given)
    trees.rollBack()


def test_regions_alone_leave_the_trees_unlabelled(tmp_path, scan):
    woods = layer_of([on(scan, shapely.box(0, 0, 99, 99), "")], fields=())
    export(scan, tmp_path / "set", WOODLAND=woods, SYMBOL_METRES=5)
    dataset = open_dataset(tmp_path / "set")
    assert dataset.region_classes == ("woodland",)
    assert dataset.sheets[0].labels.unlabelled == ("trees",)
    assert dataset.sheets[0].symbol_size == pytest.approx(20)


def test_pages_without_georeferencing_keep_their_own_labels(tmp_path):
    pages = [small_map(tmp_path / f"p{n}.tif", n, geotransform=None) for n in (1, 2)]
    signs = [on(page, (50, 50 + n), "sign", sheet=page.name) for n, page in enumerate(pages)]
    for page in pages:
        layer = layer_of(signs, "EPSG:4326", ("class", "sheet"))
        export(page, tmp_path / "set", TREES=layer, SYMBOL_SIZE=30)
    given = {"INPUT": str(tmp_path / "set"), "SHEET": "p2", **TEMPORARY}
    back = processing.run("yolso:importdataset", given)["TREES"]
    assert [sign.geometry.coords[0] for sign in features_of(back)] == [(50, -51)]
    assert not back.crs().isValid()


def test_mistaken_inputs_are_named(tmp_path, scan):
    elsewhere = layer_of([Feature(shapely.Point(300_000, 300_000), {"class": "oak"})])
    for more, cause in (
        ({}, "no labels to export"),
        ({"TREES": elsewhere}, "None of the labels lie on map"),
        ({"TREES": layer_of([on(scan, (9, 9), "oak"), Feature(on(scan, (5, 5)), {})])}, "no class"),
        ({"TREES": oaks(scan, 1), "TREES_CLASS": "species"}, "no field species"),
        ({"TREES": oaks(scan, 1), "CHECKED": layer_of([], shape="Polygon")}, "no polygons"),
    ):
        with pytest.raises(QgsProcessingException, match=cause):
            export(scan, tmp_path / "set", **more)
    with pytest.raises(QgsProcessingException, match="is not a dataset"):
        processing.run("yolso:importdataset", {"INPUT": str(tmp_path), **TEMPORARY})


def test_import_loads_styled_layers_and_their_pictures(tmp_path, scan):
    export(scan, tmp_path / "set", TREES=oaks(scan, 2))
    processing.runAndLoadResults(
        "yolso:importdataset", {"INPUT": str(tmp_path / "set"), **TEMPORARY}
    )
    layers = {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}
    assert set(layers) == {"Oaks (map)", "Woodland (map)", "Checked (map)", "map"}
    assert layers["Oaks (map)"].renderer().categories()[0].value() == "oak"


@pytest.mark.parametrize("east", [0, 99])
def test_a_tiled_web_map_exports_only_the_tiles_that_it_has(tmp_path, scan, east):
    zoom, half_world = 18, 20037508.342789244
    side = 2 * half_world / 2**zoom
    centre = transform_geometry(scan.footprint().centroid, scan.crs, identified("EPSG:3857"))
    x, y = int((centre.x + half_world) // side), int((half_world - centre.y) // side)
    west, north = x * side - half_world, half_world - y * side
    tile = shapely.box(west, north - side, west + side, north)
    wider = shapely.box(west - 99, north - side - 99, west + side + east, north + 99)
    view = {"outputBounds": tile.bounds, "dstSRS": "EPSG:3857", "width": 256, "height": 256}
    gdal.Warp(str(tmp_path / f"{zoom}-{x}-{y}.png"), scan.path, format="PNG", **view).Close()
    address = f"type=xyz&url={tmp_path.as_uri()}/{{z}}-{{x}}-{{y}}.png&zmin={zoom}&zmax={zoom}"
    given = {
        "INPUT": QgsRasterLayer(address, "Old map", "wms"),
        "TREES": layer_of([Feature(tile.centroid, {"class": "oak"})], "EPSG:3857"),
    }
    with pytest.raises(QgsProcessingException, match="Give CHECKED"):
        export(scan, tmp_path / "set", **given)
    export(
        scan,
        tmp_path / "set",
        CHECKED=layer_of([Feature(wider, {})], "EPSG:3857"),
        **given,
    )
    (sheet,) = open_dataset(tmp_path / "set").sheets
    assert sheet.name == "Old map" and len(sheet.labels.trees) == 1
    assert (
        tile.buffer(0.01).contains(sheet.labels.checked)
        and sheet.labels.checked.area > tile.area / 2
    )
    assert sheet.scan().read(sheet.scan().pixels).min() < 60


@pytest.mark.parametrize("format", [0, 3])
def test_exporting_woods_alone_does_not_drop_the_sheets_trees(tmp_path, scan, format):
    folder, woods = tmp_path / "set", layer_of([on(scan, shapely.box(0, 99, 99, 199), "wood")])
    export(scan, folder, TREES=oaks(scan, 3), FORMAT=format)
    with pytest.raises(QgsProcessingException, match="has trees of map"):
        export(scan, folder, WOODLAND=woods, FORMAT=format)
    assert len(open_dataset(folder).sheets[0].labels.trees) == 3


def test_a_field_that_was_added_to_a_datasets_shapefile_is_not_dropped(tmp_path, scan):
    export(scan, folder := tmp_path / "set", TREES=oaks(scan, 3))
    with gdal.OpenEx(str(folder / "map_trees.shp"), gdal.OF_VECTOR | gdal.OF_UPDATE) as file:
        file.ExecuteSQL("ALTER TABLE map_trees ADD COLUMN remark character(9)")
        file.ExecuteSQL("UPDATE map_trees SET remark = 'pollard'", dialect="SQLite")
    with pytest.raises(QgsProcessingException, match=r"map_trees\.shp has your field remark"):
        export(scan, folder, TREES=str(folder / "map_trees.shp"))


def test_ground_that_was_checked_in_a_datasets_shapefile_is_kept(tmp_path, scan):
    folder, left = tmp_path / "set", layer_of([on(scan, shapely.box(0, 0, 100, 400), "")])
    export(scan, folder, TREES=oaks(scan, 9))
    wider = {path: path.read_bytes() for path in folder.glob("map_[tc]*")}
    shutil.rmtree(folder)
    export(scan, folder, TREES=oaks(scan, 9), CHECKED=left)
    for path, content in wider.items():
        path.write_bytes(content)
    export(scan, folder, TREES=oaks(scan, 2), CHECKED=left)
    assert len(open_dataset(folder).sheets[0].labels.trees) == 2 + 6


def test_two_editions_that_were_imported_together_are_not_exported_as_one(tmp_path, scan):
    folder = tmp_path / "set"
    for edition in (scan, small_map(tmp_path / "later.tif", 1)):
        export(edition, folder, TREES=oaks(scan, 3))
    both = processing.run("yolso:importdataset", {"INPUT": str(folder), **TEMPORARY})
    with pytest.raises(QgsProcessingException, match="on top of each other"):
        export(scan, folder, TREES=both["TREES"], CHECKED=both["CHECKED"])
