"""Deciding in the gallery and editing on the map."""

import math
import re
import shutil

import numpy as np
import pytest
import shapely
from dock_fixtures import *  # noqa: F403
from dock_fixtures import (
    MISSED,
    everything,
    hear_decisions,
    items,
    open_points,
    place_of,
    rows,
    statuses_at,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QPixmap

from yolso.core.raster.crs import identified, transform_geometry
from yolso.core.review import lookup
from yolso.core.review.doubt import contexts, doubts, left_to_decide
from yolso.core.review.snap import Snapper
from yolso.qgis_io.geometry import from_shapely
from yolso.ui.review import edits
from yolso.ui.sample_map import open_sample_map

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def by_another_tool(layer, edit):
    layer.startEditing()
    layer.beginEditCommand("Another tool")
    edit()
    layer.endEditCommand()


def confidences(user):
    return user.gallery.features.table["confidence"][user.gallery.rows].round(4).tolist()


def left(user):
    return int(re.search(r"\((\d+) left", user.page.kinds.tabText(0))[1])


def test_the_likeliest_mistakes_come_first_and_faint_near_misses_are_left_out(reviewer):
    points, near_misses = reviewer.review.points, reviewer.review.result.layers["candidates"]
    field = near_misses.fields().indexOf("confidence")
    near_misses.dataProvider().changeAttributeValues({1: {field: 0.05}, 2: {field: 0.09}})
    reviewer.review.reload()
    reviewer.gallery.go_to(0)
    doubt = points.doubts(reviewer.review.around.symbol)[reviewer.gallery.rows]
    assert np.diff(doubt).max() < 1e-9 and doubt[0] > 2 * doubt[-1]
    assert min(confidences(reviewer)) == 0.2
    reviewer.settle()
    shown, waiting = [place_of(reviewer, at) for at in range(8)], left(reviewer)
    reviewer.press("a")
    assert left(reviewer) < waiting
    reviewer.press("r")
    assert [place_of(reviewer, at) for at in range(6)] == shown[2:]
    assert [statuses_at(reviewer, place) for place in shown[:2]] == [["accepted"], ["rejected"]]
    reviewer.push(reviewer.page.accept_rest)
    assert {tree.fields["status"] for tree in rows(reviewer, "trees")} == {"accepted"}
    assert sorted(confidences(reviewer)) == [0.2, 0.25, 0.3]
    before = len(points.rows(["accepted"]))
    reviewer.pick(0)
    for key in "arr":
        reviewer.press(key)
    assert len(rows(reviewer, "trees")) == before + 1
    assert reviewer.page.kinds.tabText(0) == "Trees ✓"
    reviewer.page.filters.status.setCurrentText("Near misses")
    assert sorted(confidences(reviewer)) == [0.05, 0.09] and reviewer.page.filters.isVisible()
    reviewer.page.filters.toggle.trigger()
    assert reviewer.page.filters.is_plain() and not confidences(reviewer)


@pytest.mark.parametrize(("key", "is_safe"), [("a", True), ("r", False)])
def test_the_rest_is_called_safe_only_if_the_decisions_bear_the_model_out(reviewer, key, is_safe):
    page, points = reviewer.page, reviewer.review.points
    points.select(points.rows(["candidate"]))
    page.decisions.reject()
    assert "safe" not in page.counts.text()
    reviewer.gallery.go_to(0)
    reviewer.pick(len(reviewer.gallery.rows) - 21, SHIFT)
    reviewer.press(key)
    assert ("safe to accept the other 20" in page.counts.text()) == is_safe
    assert ("left" in page.kinds.tabText(0)) != is_safe


def test_a_rejection_casts_doubt_on_its_neighbours_and_ten_decisions_are_the_fewest():
    places, counts = np.array([(0.0, 0), (3, 0), (100, 0)]), np.array([False, True, True])
    before, after = (
        doubts(places, 1, np.full(3, 0.9), np.zeros(3), counts, decided)
        for decided in (np.zeros(3, bool), ~counts)
    )
    assert after[1] > after[2] > before[2] == before[1]
    assert [left_to_decide(np.full(50, 0.01), made) for made in (0, 7, 10)] == [10, 3, 0]


def test_a_point_is_doubted_on_top_of_a_surer_one_and_among_unsure_ones():
    places = np.array([(0.0, 0), (8, 0), (1000, 0), (1030, 0), (2000, 0), (2030, 0), (3000, 0)])
    confidence = np.array([0.8, 0.99, 0.8, 0.55, 0.8, 0.99, np.nan])
    on_top, under, among_unsure, _, among_sure, _, own = contexts(
        places, 10, confidence, np.ones(7, bool)
    )
    assert contexts(places, 10, confidence, np.arange(7) == 2).tolist() == [among_unsure]
    assert on_top < among_unsure < 0 < among_sure and abs(under) < 0.01 and own == 0


def test_what_was_on_the_screen_keeps_its_place_when_it_changes_layer(reviewer):
    reviewer.page.filters.status.setCurrentText("Everything")
    reviewer.settle()
    shown = [place_of(reviewer, at) for at in range(8)]
    for key in "rrar":
        reviewer.press(key)
    reviewer.page.save.trigger()
    assert [place_of(reviewer, at) for at in range(8)] == shown


def test_the_ground_in_view_is_read_before_a_click_needs_its_setting(reviewer, drawn, monkeypatch):
    read, reads = lookup.lines_round, []
    monkeypatch.setattr(lookup, "lines_round", lambda *given: reads.append(1) or read(*given))
    reviewer.page.tools.points.action.trigger()
    reviewer.look_at(place := drawn.trees[-1].geometry.coords[0], 80)
    reviewer.settle()
    before = len(reads)
    reviewer.click(place, modifiers=CTRL)
    (added,) = (tree for tree in rows(reviewer, "trees") if tree.fields["status"] == "added")
    assert added.fields["setting"] in ("boundary", "open") and len(reads) == before > 0


def test_the_export_page_takes_a_name_or_a_path_for_its_dataset(reviewer, tmp_path):
    page, dataset = reviewer.export_page, reviewer.workspace.dataset
    usual = dataset.folder()
    assert page.place.filePath() == usual.name
    for typed, folder in ((tmp_path / "a", tmp_path / "a"), ("b", tmp_path / "b"), ("", usual)):
        page.place.setFilePath(str(typed))
        assert dataset.folder() == folder and page.place.filePath() == folder.name
        assert page.whereabouts.text().replace("\u200b", "") == f"Saved in {folder}"


def test_a_faint_near_miss_is_drawn_only_when_selected_and_a_click_accepts_it(reviewer, drawn):
    layer, (faint, likely) = reviewer.review.result.layers["candidates"], drawn.trees[:5:4]

    def is_drawn(tree):
        settings = QgsMapSettings()
        settings.setLayers([layer])
        settings.setExtent(from_shapely(tree.geometry.buffer(1)).boundingBox())
        settings.setOutputSize(QSize(40, 40))
        settings.setExpressionContext(layer.createExpressionContext())
        (job := QgsMapRendererSequentialJob(settings)).start()
        reviewer.wait_for(lambda: not job.isActive())
        return not job.renderedImage().allGray()

    layer.removeSelection()
    assert is_drawn(likely) and not is_drawn(faint)
    layer.selectAll()
    assert is_drawn(faint)
    reviewer.look_at(place := faint.geometry.coords[0], 80)
    reviewer.page.tools.points.action.trigger()
    reviewer.click(place)
    assert statuses_at(reviewer, place) == ["accepted"]


def test_the_dock_turns_to_a_new_scan_but_not_to_a_basemap(reviewer, drawn, tmp_path):
    first, project = reviewer.workspace.raster(), QgsProject.instance()
    project.addMapLayer(
        QgsRasterLayer(f"type=xyz&url=file://{tmp_path}/{{z}}/{{x}}/{{y}}", "", "wms")
    )
    assert reviewer.workspace.raster() is first
    scan = project.addMapLayer(QgsRasterLayer(str(shutil.copy(drawn.path, tmp_path)), "next"))
    assert reviewer.workspace.raster() is scan is reviewer.dock.map_choice.combo.currentLayer()


def test_the_sample_map_is_loaded_once_and_from_the_profile(user, tmp_path):
    for _ in range(2):
        open_sample_map(user.workspace)
    layers = QgsProject.instance().mapLayers().values()
    assert len(layers) == 3 and user.workspace.raster().name() == "Sample map"
    assert all(layer.isValid() and layer.source().startswith(str(tmp_path)) for layer in layers)


def test_one_key_decides_many_and_one_undo_brings_them_back_selected(reviewer):
    reviewer.review.begin_editing()
    before = everything(reviewer)
    reviewer.pick(3)
    reviewer.pick(7, SHIFT)
    places = [place_of(reviewer, position) for position in range(3, 8)]
    reviewer.press(Qt.Key.Key_Delete)
    assert [statuses_at(reviewer, place) for place in places] == [["rejected"]] * 5
    reviewer.press(Qt.Key.Key_Z, CTRL)
    assert everything(reviewer) == before
    assert reviewer.gallery.positions().tolist() == [3, 4, 5, 6, 7]


def test_the_filters_show_one_class_and_status(reviewer):
    filters, points = reviewer.page.filters, reviewer.review.points
    filters.status.setCurrentText("Detected")
    filters.kind.setCurrentText(kind := points.commonest_class())
    shown = [points.item(row) for row in reviewer.gallery.rows]
    assert {(item.kind, item.status) for item in shown} == {(kind, "detected")}
    assert len(shown) == sum(tree.fields["class"] == kind for tree in rows(reviewer, "trees"))


def test_selection_is_shared_with_qgis_and_the_canvas_follows(reviewer):
    trees = reviewer.review.result.layers["trees"]
    reviewer.pick(9)
    (selected,) = trees.selectedFeatures()
    assert selected.geometry().asPoint() == QgsPointXY(*place_of(reviewer, 9))
    assert reviewer.canvas.extent().contains(*place_of(reviewer, 9))
    trees.selectByIds([1, 2])
    assert {place_of(reviewer, at) for at in reviewer.gallery.positions()} == {
        tuple(tree.geometry().asPoint()) for tree in trees.getFeatures([1, 2])
    }


def test_a_thumbnail_shows_the_ink_at_its_point(reviewer):
    reviewer.settle()
    picture = reviewer.gallery.thumbnails.get(reviewer.review.points, reviewer.gallery.rows[0])
    assert isinstance(picture, QPixmap)
    image, middle = picture.toImage(), range(56, 120, 2)
    shades = [image.pixelColor(x, y).value() for x in middle for y in middle]
    assert min(shades) < 100 and max(shades) > 200


@pytest.mark.parametrize("crs", ["EPSG:27700", "EPSG:3857"])
def test_a_rough_click_snaps_and_a_second_adds_no_twin(reviewer, drawn, crs):
    def on_canvas(x, y):
        return transform_geometry(shapely.Point(x, y), drawn.crs, identified(crs)).coords[0]

    reviewer.canvas.setDestinationCrs(QgsCoordinateReferenceSystem(crs))
    # The most cleanly printed of them, since some are drawn under lettering on purpose.
    snapper = Snapper(reviewer.workspace.view(), drawn.trees[:-MISSED])
    places = [tree.geometry.coords[0] for tree in drawn.trees[-MISSED:]]
    x, y = max(places, key=lambda xy: snapper.snap(xy).score - math.dist(snapper.snap(xy).xy, xy))
    reviewer.look_at(on_canvas(x, y), 80)
    reviewer.page.tools.points.action.trigger()
    for across in (2, -2):
        reviewer.click(on_canvas(x + across, y + 1.5))
        reviewer.wait_for(reviewer.page.tools.point_tool.is_idle)
        assert statuses_at(reviewer, (x, y), 3) == statuses_at(reviewer, (x, y), 1) == ["added"]


def test_a_click_where_nothing_matches_stays_where_it_was(reviewer):
    blank = 449_950, 450_750
    reviewer.look_at(blank, 80)
    reviewer.page.tools.points.action.trigger()
    reviewer.click(blank)
    reviewer.wait_for(reviewer.page.tools.point_tool.is_idle)
    assert statuses_at(reviewer, blank, 0.2) == ["added"]
    assert "No symbol matched" in reviewer.page.hint.text()


def test_qgis_own_tools_make_corrections_too(reviewer):
    trees = reviewer.review.result.layers["trees"]
    deleted, moved = (trees.getFeature(fid).geometry().asPoint() for fid in (1, 2))
    by_another_tool(trees, lambda: trees.deleteFeature(1))
    assert statuses_at(reviewer, tuple(deleted)) == ["rejected"]
    before = everything(reviewer)
    # Without a command round it, as a script would.
    trees.changeGeometry(2, QgsGeometry.fromPointXY(QgsPointXY(449_900, 450_000)))
    assert statuses_at(reviewer, tuple(moved)) == ["rejected"]
    assert statuses_at(reviewer, (449_900, 450_000)) == ["accepted"]
    trees.undoStack().undo()
    assert everything(reviewer) == before
    trees.changeAttributeValue(3, trees.fields().indexOf("status"), "rejected")
    assert not trees.getFeature(3).isValid()
    assert statuses_at(reviewer, tuple(moved)) == ["detected"]


def test_a_drawn_wood_gets_a_class_a_status_and_its_area(reviewer):
    woods = reviewer.review.result.layers["woodland"]
    drawn = QgsFeature(woods.fields())
    drawn.setGeometry(
        from_shapely(shapely.MultiPolygon([shapely.box(449_000, 450_000, 449_200, 450_100)]))
    )
    by_another_tool(woods, lambda: woods.addFeature(drawn))
    (added,) = (
        wood.fields for wood in rows(reviewer, "woodland") if wood.fields["status"] == "added"
    )
    assert added["area_ha"] == pytest.approx(2, rel=0.002)
    assert added["class"] in reviewer.review.woods.classes


def test_merging_keeps_the_larger_woods_class_and_rejects_no_ground(reviewer):
    reviewer.page.kinds.setCurrentIndex(1)
    before = rows(reviewer, "woodland")
    reviewer.review.result.layers["woodland"].selectByIds([1, 2])
    reviewer.page.tools.for_woods[-1].trigger()
    (merged,) = (wood for wood in rows(reviewer, "woodland") if wood.fields["status"] == "accepted")
    assert len(rows(reviewer, "woodland")) == len(before) - 1
    assert (
        merged.fields["class"]
        == max(before[:2], key=lambda wood: wood.geometry.area).fields["class"]
    )
    assert merged.fields["area_ha"] == pytest.approx(
        sum(w.fields["area_ha"] for w in before[:2]), rel=0.01
    )
    assert not rows(reviewer, "rejected_woodland")


@pytest.mark.parametrize("traced_ahead", [False, True])
def test_a_click_in_a_parcel_makes_it_a_wood_without_overlaps(
    reviewer, drawn, monkeypatch, traced_ahead
):
    reviewer.page.kinds.setCurrentIndex(1)
    largest = max((wood.geometry for wood in drawn.woodland), key=shapely.area)
    spot = largest.point_on_surface()
    monkeypatch.setattr(lookup, "parcel_at" if traced_ahead else "ParcelView", lambda *_: None)
    reviewer.page.tools.parcels.action.trigger()
    reviewer.settle()
    reviewer.click(spot.coords[0])
    reviewer.wait_for(reviewer.review.is_modified, 20)
    (wood,) = (wood for wood in rows(reviewer, "woodland") if wood.geometry.contains(spot))
    assert wood.fields["status"] == "added"
    assert wood.fields["area_ha"] == pytest.approx(wood.geometry.area / 1e4, rel=0.002)
    assert wood.geometry.area > 0.3 * largest.area


def test_a_new_class_is_text_and_joins_the_menu(reviewer):
    name = '<b>chêne</b> d\'été & "co"'
    reviewer.page.decisions.accept(name)
    assert [
        t.fields["class"] for t in rows(reviewer, "trees") if t.fields["status"] == "accepted"
    ] == [name]
    (menu := reviewer.page.classify.menu()).aboutToShow.emit()
    assert menu.actions()[-2].text().startswith(name.replace("&", "&&"))


def test_panels_hear_decisions_and_can_rank(reviewer, drawn):
    workspace, heard = reviewer.workspace, []
    hear_decisions(reviewer, heard)
    points = [
        type(t)(t.geometry, {"class": "well", "confidence": 0.9 - i / 10, "status": "candidate"})
        for i, t in enumerate(drawn.trees[:6])
    ]
    open_points(reviewer, points, ["well", "kiln"])
    assert place_of(reviewer, 0) == points[0].geometry.coords[0]
    reviewer.press("2")
    reviewer.press(Qt.Key.Key_Z, CTRL)
    assert [[(i.kind, i.status) for i in step] for step in heard] == [
        [("kiln", "accepted")],
        [("well", "candidate")],
    ]
    missed = items(reviewer, "candidate")
    workspace.rank(missed, [1 - item.confidence for item in missed], anew=True)
    assert place_of(reviewer, 0) == points[-1].geometry.coords[0]


def test_any_run_of_edits_undoes_and_redoes_step_by_step(reviewer):
    review, page = reviewer.review, reviewer.page
    review.begin_editing()
    layers, start = review.edited_layers(), everything(reviewer)
    trees = review.result.layers["trees"]

    def abandoned():
        trees.beginEditCommand("Abandoned")
        trees.deleteFeature(trees.allFeatureIds()[0])
        trees.destroyEditCommand()

    doings = {
        "reject": page.decisions.reject,
        "class": lambda: page.decisions.accept("oak"),
        "check": lambda: edits.mark_checked(
            review, shapely.box(0, 0, trees.undoStack().index() + 1, 1)
        ),
        "delete": lambda: by_another_tool(
            trees, lambda: trees.deleteFeature(max(trees.allFeatureIds()))
        ),
    }

    @settings(max_examples=12, suppress_health_check=list(HealthCheck))
    @given(
        st.lists(
            st.tuples(
                st.sampled_from([*doings, "undo", "undo", "redo", "abandon"]), st.integers(0, 4)
            ),
            max_size=12,
        )
    )
    def run(moves):
        states, at = [start], 0
        for move, number in moves:
            stack = layers[number].undoStack()
            if move in doings:
                reviewer.gallery.go_to(3 * number)
                doings[move]()
                states, at = [*states[: at + 1], everything(reviewer)], at + 1
            elif move == "abandon":
                abandoned()
                del states[at + 1 :]
            elif move == "undo" and at:
                stack.undo()
                at -= 1
            elif move == "redo":
                stack.redo()
                at = min(at + 1, len(states) - 1)
            assert everything(reviewer) == states[at]
        for _ in range(at):
            page.decisions.undo()
        abandoned()
        assert everything(reviewer) == start

    run()
