import sqlite3
from contextlib import closing

import processing
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from results import assert_same_trees, layer

from yolso.benchmarks.scan_variants import Original
from yolso.core.evaluation.points import score_points
from yolso.core.evaluation.woodland import score_woodland

pytestmark = pytest.mark.usefixtures("provider", "qgis_new_project")
TEMPORARY = {"TREES": "TEMPORARY_OUTPUT", "WOODLAND": "TEMPORARY_OUTPUT"}


def run(sheet, **parameters):
    source = sheet if isinstance(sheet, QgsRasterLayer) else str(sheet)
    given = {
        name: str(value) if hasattr(value, "suffix") else value
        for name, value in parameters.items()
    }
    return processing.run("yolso:detect", {"INPUT": source, **TEMPORARY, **given})


@pytest.mark.parametrize("to_file", [False, True])
def test_results_load_named_and_styled_by_class(to_file, drawn, model, tmp_path):
    outputs = dict.fromkeys(TEMPORARY, str(tmp_path / "both.gpkg")) if to_file else TEMPORARY
    processing.runAndLoadResults("yolso:detect", {"INPUT": str(drawn.path), **outputs})
    layers = {found.name(): found for found in QgsProject.instance().mapLayers().values()}
    assert set(layers) == {"Trees (drawn)", "Woodland (drawn)"}
    for name, classes in (("Trees", model.point_classes), ("Woodland", model.region_classes)):
        loaded = layers[f"{name} (drawn)"]
        assert [c.value() for c in loaded.renderer().categories()][:-1] == list(classes)
        assert loaded.crs().authid() == "EPSG:27700"
        assert loaded.featureCount() > 0


def test_a_drawn_sheet_is_read_well(drawn, model, tmp_path):
    out = tmp_path / "out.gpkg"
    run(drawn.path, TREES=out, WOODLAND=out, CANDIDATES=out)
    trees, woods, candidates = (layer(out, name) for name in ("trees", "woodland", "candidates"))
    assert score_points(trees, drawn.trees, 10.16).at(0).f1 > 0.88
    assert score_woodland(woods, drawn.woodland).iou > 0.8
    assert {(t.fields["status"], t.fields["confidence"] >= model.threshold) for t in trees} == {
        ("detected", True)
    }
    assert {(c.fields["status"], c.fields["confidence"] < model.threshold) for c in candidates} == {
        ("candidate", True)
    }
    for wood in woods:
        assert wood.geometry.is_valid
        assert wood.fields["area_ha"] == pytest.approx(
            wood.geometry.area / 1e4, rel=0.002, abs=1e-4
        )


def test_a_lower_confidence_finds_more(drawn):
    counts = [
        run(drawn.path, CONFIDENCE=least)["TREES"].featureCount() for least in (0, 0.05, None, 0.95)
    ]
    assert counts == sorted(set(counts), reverse=True)


def test_an_extent_in_another_crs_limits_the_run(drawn, tmp_path):
    run(drawn.path, TREES=tmp_path / "all.shp")
    run(
        drawn.path,
        TREES=tmp_path / "part.shp",
        EXTENT="-1.2400,-1.2360,53.9490,53.9510 [EPSG:4326]",
    )
    whole, part = layer(tmp_path / "all.shp", None), layer(tmp_path / "part.shp", None)
    assert 0 < len(part) < len(whole) / 2
    assert_same_trees(
        part, [t for t in whole if any(t.geometry.distance(p.geometry) < 1 for p in part)]
    )


def test_the_crs_set_on_the_layer_wins(drawn, tmp_path):
    variant = Original(drawn.path, tmp_path).crs_set_by_user()
    raster, crs = (
        QgsRasterLayer(str(variant.path)),
        QgsCoordinateReferenceSystem.fromProj(variant.crs),
    )
    raster.setCrs(crs)
    trees = run(raster)["TREES"]
    assert trees.crs().mapUnits() == crs.mapUnits() == Qgis.DistanceUnit.Feet
    assert trees.featureCount() == pytest.approx(len(drawn.trees), rel=0.12)


def test_results_line_up_with_an_image_that_has_no_georeferencing(drawn, tmp_path):
    raster = QgsRasterLayer(str(Original(drawn.path, tmp_path).not_georeferenced().path))
    extent = run(raster, SYMBOL_SIZE=48)["TREES"].extent()
    assert raster.extent().contains(extent)
    assert extent.area() > 0.7 * raster.extent().area()


def test_it_feeds_another_algorithm_in_a_model(drawn):
    source = QgsProcessingModelChildParameterSource
    detect, buffer = (
        QgsProcessingModelChildAlgorithm(a) for a in ("yolso:detect", "native:buffer")
    )
    detect.setChildId("detect")
    detect.addParameterSources("INPUT", [source.fromStaticValue(str(drawn.path))])
    buffer.setChildId("buffer")
    buffer.addParameterSources("INPUT", [source.fromChildOutput("detect", "TREES")])
    output = QgsProcessingModelOutput("crowns")
    output.setChildId("buffer")
    output.setChildOutputName("OUTPUT")
    buffer.setModelOutputs({"crowns": output})
    chain = QgsProcessingModelAlgorithm("chain")
    chain.addChildAlgorithm(detect)
    chain.addChildAlgorithm(buffer)
    chain.updateDestinationParameters()
    (name,) = (parameter.name() for parameter in chain.destinationParameterDefinitions())
    crowns = processing.run(chain, {name: "TEMPORARY_OUTPUT"})[name]
    assert crowns.featureCount() == run(drawn.path)["TREES"].featureCount()


@pytest.fixture
def earlier(drawn, tmp_path):
    """An existing output, which each failure must leave as it was."""
    out = tmp_path / "out" / "earlier.gpkg"
    run(drawn.path, TREES=out, EXTENT="450000,450200,450800,451000")
    return out


def assert_refused(earlier, cause, sheet, **parameters):
    before = earlier.read_bytes()
    with pytest.raises(QgsProcessingException, match=cause):
        run(sheet, TREES=earlier, WOODLAND=earlier.with_name("new.gpkg"), **parameters)
    assert earlier.read_bytes() == before
    assert [path.name for path in earlier.parent.iterdir()] == [earlier.name]


@pytest.mark.parametrize("name", ["cut.tif", "cut.png", "cut.jpg"])
def test_a_truncated_file_is_an_error(name, earlier, drawn, tmp_path):
    gdal.Translate(str(path := tmp_path / name), str(drawn.path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_refused(earlier, f"Cannot read .*{name}", path)


def test_a_corrupt_model_is_an_error(earlier, drawn, tmp_path):
    (tmp_path / "m.npz").write_text("weights")
    assert_refused(earlier, "not a YOLSO model", drawn.path, MODEL=tmp_path / "m.npz")


def test_an_extent_off_the_sheet_is_an_error(earlier, drawn):
    assert_refused(earlier, "does not overlap", drawn.path, EXTENT="0,10,0,10")


def test_a_read_only_output_is_an_error(earlier, drawn):
    earlier.chmod(0o444)
    assert_refused(earlier, "read-only", drawn.path)


def test_a_locked_output_is_an_error(earlier, drawn):
    with closing(sqlite3.connect(earlier)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_refused(earlier, "locked", drawn.path)


def test_an_output_with_corrections_is_never_overwritten(earlier, drawn):
    with gdal.OpenEx(str(earlier), gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL("UPDATE trees SET status = 'accepted' WHERE fid = 1")
    assert_refused(earlier, "holds 1 corrections", drawn.path)


def test_an_output_with_checked_ground_is_never_overwritten(earlier, drawn):
    with gdal.OpenEx(str(earlier), gdal.OF_UPDATE) as dataset:
        checked = dataset.CreateLayer("checked", geom_type=ogr.wkbMultiPolygon)
        checked.CreateFeature(ogr.Feature(checked.GetLayerDefn()))
    assert_refused(earlier, "holds checked ground", drawn.path)


def test_an_output_that_is_open_in_the_project_is_replaced(earlier, drawn):
    shown = QgsVectorLayer(str(earlier))
    before = len(list(shown.getFeatures()))
    run(drawn.path, TREES=earlier)
    shown.reload()
    assert len(list(shown.getFeatures())) == len(layer(earlier, "trees")) > before


@pytest.mark.parametrize(("algorithm", "output"), [("detect", "TREES"), ("detectsheets", "OUTPUT")])
def test_an_output_with_unsaved_edits_is_left_alone(algorithm, output, earlier, drawn):
    shown = QgsProject.instance().addMapLayer(QgsVectorLayer(str(earlier), "mine"))
    shown.startEditing()
    shown.deleteFeature(1)
    source = drawn.path if algorithm == "detect" else drawn.path.parent
    with pytest.raises(QgsProcessingException, match="mine has unsaved edits"):
        processing.run(
            f"yolso:{algorithm}", {**TEMPORARY, "INPUT": str(source), output: str(earlier)}
        )
    shown.rollBack()


def test_the_six_inch_model_is_chosen_by_name(drawn):
    trees = run(drawn.path, MODEL="os6inch.npz")["TREES"]
    assert {tree["class"] for tree in trees.getFeatures()} == {"deciduous", "conifer"}
