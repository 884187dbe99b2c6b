"""The measures, against cases worked by hand and against independent scorers."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from yolso.benchmarks.evaluation import BOX_METRES, coco_ap, independent_score, simulated
from yolso.core.dataset.labels import SheetLabels
from yolso.core.evaluation.points import PointScores, score_points
from yolso.core.evaluation.ranking import Ranking, Tally
from yolso.core.evaluation.woodland import score_woodland
from yolso.core.features import Feature


def point(x, y=0, kind="oak", confidence=None):
    return Feature(shapely.Point(x, y), {"class": kind, "confidence": confidence})


def wood(left, right, kind):
    return Feature(shapely.box(left, 0, right, 10), {"class": kind})


def ranking(confidence, right, labelled):
    return Ranking.of(np.array(confidence), np.array(right), 1 - np.array(right), labelled)


@pytest.mark.parametrize("seed", range(3))
def test_ap_agrees_with_pycocotools(seed):
    found, labelled = simulated(seed)
    ours = score_points(found, labelled, BOX_METRES).mean_ap
    assert 0.2 < ours < 0.9
    assert ours == pytest.approx(coco_ap(found, labelled, BOX_METRES), abs=0.01)


def test_points_and_woodland_agree_with_the_independent_scorer(shared):
    found, labelled = simulated(0)
    result = SheetLabels("", found, [wood(0, 30, "mixed"), wood(30, 45, "orchard")])
    truth = SheetLabels("", labelled, [wood(10, 40, "mixed"), wood(40, 70, "orchard")])
    theirs = independent_score(shared, result, truth)
    points = score_points(found, labelled, BOX_METRES)
    woods = score_woodland(result.woodland, truth.woodland)
    assert (points.mean_ap, points.at(0).f1, woods.iou, woods.class_iou) == pytest.approx(
        [theirs[name] for name in ("ap50", "f1", "wood_iou", "wood_class_iou")], abs=1e-4
    )


@pytest.mark.parametrize(
    ("x", "y", "right"), [(9.9, 0, 1), (10.1, 0, 0), (5.4, 5.4, 1), (5.6, 5.6, 0)]
)
def test_a_point_is_right_if_the_boxes_overlap_by_more_than_half(x, y, right):
    assert score_points([point(x, y)], [point(0)], 30).at(0.5).correct == right


def test_a_label_goes_to_the_surest_point_and_only_once():
    found = [point(0, confidence=0.6), point(5, confidence=0.9)]
    scores = score_points(found, [point(0)], 30)
    assert (scores.at(0.5), scores.at(0.7), scores.mean_ap) == (Tally(1, 2, 1), Tally(1, 1, 1), 1)


def test_the_class_must_be_right_and_map_is_over_classes_with_labels():
    labelled = [point(0), point(100), point(200, kind="fir")]
    found = [point(0), point(100), point(200, kind="elm")]
    scores = score_points(found, labelled, 30)
    assert (scores.mean_ap, scores.any_class.ap, scores.at(0.5).errors) == (0.5, 1, 2)
    assert score_points(found, labelled, 30, lambda name: name.replace("elm", "fir")).mean_ap == 1


def test_nothing_found_and_nothing_labelled():
    assert score_points([], [point(0)], 30).mean_ap == 0
    assert score_points([point(0)], [], 30).mean_ap is None
    nothing = score_points([], [], 30)
    assert (nothing.at(0.5), nothing.overall.best_threshold()) == (Tally(), None)
    assert score_woodland([], []).iou == 0


def test_ap_is_the_area_under_the_envelope():
    assert ranking([0.9, 0.8, 0.7, 0.6], [1, 0, 1, 1], 4).ap == pytest.approx((1 + 0.75 * 2) / 4)


def test_the_best_threshold_lies_in_the_middle_of_the_gap():
    assert ranking([0.9, 0.8, 0.3, 0.1], [1, 1, 0, 0], 2).best_threshold() == pytest.approx(0.55)


@given(st.integers(0, 999), st.randoms())
def test_scores_do_not_depend_on_order_or_on_how_sheets_are_pooled(seed, random):
    found, labelled = simulated(seed, 20)
    once = score_points(found, labelled, BOX_METRES)
    random.shuffle(found)
    twice = PointScores.pooled([once, score_points(found, labelled[::-1], BOX_METRES)])
    assert twice.mean_ap == pytest.approx(once.mean_ap)
    assert twice.at(0.5) == once.at(0.5) + once.at(0.5)


def test_woodland_iou_by_class_and_within_some_ground():
    found, labelled = [wood(0, 30, "mixed")], [wood(10, 20, "mixed"), wood(20, 40, "orchard")]
    scores = score_woodland(found, labelled)
    assert (scores.iou, scores.class_iou) == (0.5, 0.25)
    assert {name: tally.iou for name, tally in scores.by_class.items()} == {
        "mixed": 1 / 3,
        "orchard": 0,
    }
    assert score_woodland(found, labelled, shapely.box(10, 0, 30, 5)).iou == 1
