"""The dock keeps up when the map, the result or the project changes under it."""

import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from dock_fixtures import *  # noqa: F403
from dock_fixtures import add_map, add_tables, open_points, place_of, statuses_at, write_labels
from old_files import old, run_batch  # noqa: F401
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from yolso.core.errors import YolsoError
from yolso.core.features import Feature
from yolso.core.review.lookup import Lookup

# ruff: noqa: F811


def open_symbols(user, drawn, name):
    fields = {"class": name, "confidence": 0.9, "status": "detected"}
    open_points(user, [Feature(tree.geometry, fields) for tree in drawn.trees[:3]], [name])
    user.wait_for(lambda: True)
    return user.review.result


def test_a_duplicated_layer_does_not_take_over_its_result(user, drawn):
    def anchors():
        user.workspace._scan()
        return [result.anchor for result in user.workspace.results]

    add_map(user, drawn.path)
    originals = [open_symbols(user, drawn, name).anchor for name in ("well", "kiln")]
    # QGIS puts a copy under its original. That of the open result is dragged above it.
    for original, position in zip(originals, (1, 0), strict=True):
        group = QgsProject.instance().layerTreeRoot().findLayer(original).parent()
        group.insertLayer(position, QgsProject.instance().addMapLayer(original.clone(), False))
        assert anchors() == originals


def test_removing_a_layer_goes_on_with_the_same_result(user, drawn):
    add_map(user, drawn.path)
    for name in ("well", "kiln"):
        open_symbols(user, drawn, name)
    user.workspace.open(first := user.workspace.results[0])
    QgsProject.instance().removeMapLayer(first.layers["candidates"])
    user.wait_for(lambda: user.review)
    assert user.review.result.key == first.key


def test_setting_the_symbol_size_stays_on_labels_that_name_no_map(reviewer, drawn):
    labels = reviewer.review.result
    open_symbols(reviewer, drawn, "well")
    reviewer.workspace.open(labels)
    reviewer.detect_page.symbol_size.setValue(50)
    assert reviewer.review.result is labels


def test_near_misses_that_are_added_again_return_to_the_gallery(reviewer, tmp_path):
    count = len(reviewer.gallery.rows)
    QgsProject.instance().removeMapLayer(reviewer.review.result.layers["candidates"])
    reviewer.wait_for(lambda: reviewer.review)
    assert len(reviewer.gallery.rows) < count
    again = QgsVectorLayer(f"{tmp_path}/labels.gpkg|layername=candidates", "candidates")
    QgsProject.instance().addMapLayer(again)
    reviewer.wait_for(lambda: "candidates" in reviewer.review.points.layers)
    assert len(reviewer.gallery.rows) == count


def test_a_point_can_be_rejected_before_the_button_is_let_go(reviewer):
    reviewer.page.filters.status.setCurrentText("Detected")
    reviewer.page.tools.points.action.trigger()
    reviewer.look_at(place := place_of(reviewer, 0), 80)
    at = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, reviewer._pixel(place)
    QTest.mousePress(reviewer.canvas.viewport(), *at)
    reviewer.press("r", on=reviewer.canvas)
    QTest.mouseRelease(reviewer.canvas.viewport(), *at)
    assert statuses_at(reviewer, place) == ["rejected"]


def test_a_job_that_outlives_the_dock_touches_none_of_its_widgets(user):
    started, unloaded = threading.Event(), threading.Event()

    def work(feedback):
        started.set()
        unloaded.wait(20)
        feedback.progress(0.5)

    (bar := user.export_page.running).follow(job := user.workspace.run_job("Slow", work))
    user.wait_for(started.is_set)
    user.workspace.shut_down()
    sip.delete(bar._bar)
    unloaded.set()
    user.wait_for(lambda: sip.isdeleted(job) or job.progress() == 100)
    user.workspace._jobs.clear()


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs a list of open files")
def test_a_closed_project_leaves_its_map_closed(user, drawn, tmp_path, monkeypatch):
    def is_open():
        return path in [handle.resolve() for handle in Path("/proc/self/fd").iterdir()]

    monkeypatch.setattr(Lookup, "trace_ahead", Lookup._on_scan)
    gdal.Translate(str(path := tmp_path / "map.tif"), str(drawn.path), srcWin=(0, 0, 600, 600))
    add_map(user, path)
    add_tables(user, write_labels(tmp_path / "labels.gpkg", drawn), "trees", "woodland")
    for tab, tool in enumerate((user.page.tools.points, user.page.tools.parcels)):
        user.page.kinds.setCurrentIndex(tab)
        tool.action.trigger()
        user.settle()
    assert is_open()
    QgsProject.instance().clear()
    user.wait_for(lambda: not is_open(), 3)


def test_a_batchs_missing_sheet_is_not_stood_in_for_by_the_last_one(user, old):
    run_batch(old)
    add_tables(user, old / "new.gpkg", "trees", "woodland")
    (old / "sheets/west.tif").unlink()
    user.page.choice.next_sheet.trigger()
    assert user.review.sheets.in_hand == "west.tif" and user.workspace.raster() is None
    assert f"Cannot open {old / 'sheets/west.tif'}" in user.iface.messages()


def test_a_late_summary_reaches_no_other_result_or_project(reviewer, drawn):
    pane, project = reviewer.results_page.summary, QgsProject.instance()
    for leave, layers in ((lambda: open_symbols(reviewer, drawn, "well"), 1), (project.clear, 0)):
        pane.start.click()
        leave()
        reviewer.wait_for(lambda: pane.running.job is None)
        assert not pane.outcome.text()
        assert sum("Summary" in each.name() for each in project.mapLayers().values()) == layers
    assert reviewer.iface.messages().count("has finished") == 2


def test_a_late_export_does_not_give_its_dataset_to_the_next_project(reviewer):
    reviewer.look_at(place_of(reviewer, 0), 20)
    reviewer.page.checking.view.trigger()
    folder = reviewer.workspace.dataset.folder()
    reviewer.dock.show_page("export")
    reviewer.push(reviewer.export_page.export)
    QgsProject.instance().clear()
    reviewer.wait_for(lambda: reviewer.export_page.running.job is None)
    assert folder.is_dir() and reviewer.workspace.dataset.folder() != folder


def test_a_parcel_click_on_a_plain_scan_asks_for_the_docks_own_field(user, drawn, tmp_path):
    gdal.GetDriverByName("GTiff").Create(str(tmp_path / "plain.tif"), 300, 300).FlushCache()
    add_map(user, tmp_path / "plain.tif")
    open_symbols(user, drawn, "well")
    user.canvas.setMapTool(user.page.tools.parcel_tool)
    user.click(tuple(user.canvas.center()))
    user.wait_for(user.iface.messages)
    assert "Set Symbol size to" in user.iface.messages()


def test_a_retraining_whose_export_fails_does_not_repeat_the_last_verdict(reviewer, monkeypatch):
    def refuse(*_):
        raise YolsoError("The disk is full.")

    monkeypatch.setattr("yolso.ui.exporting.export_sheet", refuse)
    reviewer.page.checking.whole.trigger()
    reviewer.dock.show_page("retrain")
    page = reviewer.dock.pages["retrain"]
    page.outcome = SimpleNamespace(path="last", better=True, verdict=lambda: "It is better.")
    reviewer.push(page.retrain)
    reviewer.wait_for(lambda: page.job is None)
    assert page.status.text() == "The disk is full."


def test_a_map_whose_crs_is_put_right_is_measured_again(reviewer):
    raster, sheet = reviewer.workspace.raster(), reviewer.review.ground
    right = raster.crs()
    raster.setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    reviewer.workspace.open(reviewer.review.result)
    raster.setCrs(right)
    assert reviewer.review.ground == sheet


def test_a_project_saved_into_another_folder_keeps_its_dataset(user, tmp_path):
    dataset, project = user.workspace.dataset, QgsProject.instance()
    for folder in ("first/labels", "second"):
        (tmp_path / folder).mkdir(parents=True)
    project.write(str(tmp_path / "first" / "study.qgs"))
    dataset.choose(str(tmp_path / "first" / "labels"))
    project.write(str(tmp_path / "second" / "study.qgs"))
    assert dataset.folder() == tmp_path / "first" / "labels"
    (tmp_path / "first" / "labels").rename(tmp_path / "second" / "labels")
    assert dataset.folder() == tmp_path / "second" / "labels"
