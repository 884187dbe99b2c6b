from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from networks import random_model
from training_data import exported, rings, sheet_of

from yolso.benchmarks.training import real_sheet
from yolso.cli import main
from yolso.core.dataset.labels import DatasetError
from yolso.core.detection.detect import Options, detect
from yolso.core.errors import CancelledError
from yolso.core.evaluation.ranking import Ranking
from yolso.core.features import Feature
from yolso.core.feedback import SILENT, Feedback
from yolso.core.network.layers import COMPACT
from yolso.core.network.learner import NumpyLearner
from yolso.core.network.model import checked_model, load_model, save_model
from yolso.core.network.numpy_engine import NumpyEngine
from yolso.core.training.batches import Cropper, batches
from yolso.core.training.crops import IGNORED, random_crop
from yolso.core.training.engines import NUMPY
from yolso.core.training.holdout import place
from yolso.core.training.labelled import LabelledPages
from yolso.core.training.lookalikes import Lookalikes
from yolso.core.training.mining import mistakes_on
from yolso.core.training.outcome import Request
from yolso.core.training.pages import UNCHECKED, Page
from yolso.core.training.rehearsal import Rehearsal
from yolso.core.training.retrain import train
from yolso.core.training.stamps import Stamps
from yolso.core.training.start import plan_start
from yolso.core.training.terms import Terms
from yolso.core.training.trainer import Settings, Trainer, labelled
from yolso.core.training.validation import (
    Scored,
    Validation,
    choose_threshold,
    clearly_better,
    strict_threshold,
)


def trained(folder, sheet, steps, feedback=SILENT, **request):
    dataset = exported(folder / "dataset", sheet)
    outcome = train(Request(str(dataset), str(folder / "m.npz"), steps=steps, **request), feedback)
    return outcome, load_model(outcome.path)


def crops(sheet, model, count, ground=None):
    start = plan_start([sheet], model, "model", SILENT)
    placed = place(start.sheets[0], start.model)
    pages = LabelledPages([placed], [ground(placed) if ground else placed.checked], start.model)
    rng = np.random.default_rng(0)
    drawn = [pages(rng) for _ in range(count)]
    return [
        random_crop(rng, replace(page, stamps=None), start.model, 12, 8).targets for page in drawn
    ]


def test_a_new_symbol_is_learnt_by_its_colour(tmp_path, capsys):
    dataset = exported(tmp_path / "dataset", rings(tmp_path / "rings.tif"))
    assert main(["train", str(dataset), "-o", str(tmp_path / "m.npz"), "--steps", "100"]) == 0
    assert "no comparison" in capsys.readouterr().out
    fresh = rings(tmp_path / "fresh.tif", count=5)
    engine = NumpyEngine(load_model(tmp_path / "m.npz"))
    found = detect(fresh.scan(), engine, Options(symbol_size=20)).trees
    wells = shapely.multipoints([tree.geometry for tree in fresh.labels.trees])
    assert len(found) == len(fresh.labels.trees)
    assert max(tree.geometry.distance(wells) for tree in found) < 4


def test_a_new_point_drops_the_context_and_the_details(tmp_path):
    old = random_model(COMPACT, detailed=True)
    new = plan_start([rings(tmp_path / "rings.tif")], old, "model", SILENT).model
    assert (checked_model(new).border, new.detailed) == (26, False)
    np.testing.assert_array_equal(new.weights[-2][0], old.weights[-2][0])


def test_mining_finds_false_and_missed_symbols_on_checked_ground_only(drawn, model, engine):
    start = plan_start([sheet_of(drawn)], model, "model", SILENT)
    placed = place(start.sheets[0], start.model)
    page = LabelledPages([placed], [placed.checked], start.model)(np.random.default_rng(0))

    def worst(**changes):
        spots = mistakes_on(replace(page, **changes), engine)
        return spots[spots[:, 2] > 0.8, :2]

    assert len(worst(points=page.points[:0])) > len(worst()) + 3
    assert len(worst(points=np.r_[page.points, [page.points[0] + 14]])) == len(worst()) + 1
    assert not len(worst(points=page.points[:0], ground=np.full_like(page.ground, UNCHECKED)))


def test_mining_keeps_no_find_that_lies_off_the_page():
    model = random_model(COMPACT)
    *body, (kernel, bias) = model.weights
    bias = np.zeros_like(bias)
    bias[[0, 3]] = 1.4, 9  # Every cell sees a symbol, to its right.
    engine = NumpyEngine(replace(model, symbol_px=8, weights=(*body, (0 * kernel, bias))))
    blank = np.zeros((32, 32), np.uint8)
    spots = mistakes_on(Page(~blank[None], np.empty((0, 2)), np.empty(0, int), blank), engine)
    assert 16 < spots[:, 0].max() < 32


def test_altered_ground_hides_the_labels_and_no_reinked_twin_is_a_look_alike(tmp_path, model):
    start = plan_start([rings(tmp_path / "rings.tif")], model, "model", SILENT)
    placed, rng = place(start.sheets[0], start.model), np.random.default_rng(0)
    pages = LabelledPages([placed], [placed.checked], start.model)
    page, lookalikes = pages(rng), Lookalikes(pages.patches[0], start.model.symbol_px)
    blank = page.points[:1] + 1.5 * start.model.symbol_px
    assert lookalikes.differ(page, np.r_[page.points[:1], blank]).tolist() == [False, True]

    def is_red(view):
        return view.lightness[0].astype(int) - view.lightness[2] > 40

    views = [lookalikes.altered(rng, page) for _ in range(12)]
    shares = [(view.ground[is_red(view)] == 0).mean() for view in views]
    # Red ink is on open ground only where the blue rings have been reinked.
    assert min(shares) == 0 < max(shares)


def test_the_threshold_is_strict_only_if_the_held_out_symbols_are_sure():
    def strictest(*confidences):
        right = np.ones(len(confidences))
        return strict_threshold(Ranking.of(np.array(confidences), right, 0 * right, 10))

    assert strictest(*[1.0] * 9, 0.2) > strictest(*[0.98] * 10) > 0.5
    assert strictest(*[1.0] * 7, 0.7, 0.7, 0.7) == strictest(1.0, 1.0) == 0


def test_rehearsal_holds_every_output_of_a_detailed_head():
    model = random_model(COMPACT, detailed=True)
    learner = NumpyLearner(model)
    rehearsal = Rehearsal(model, Settings(batch=1, crop_px=32), Stamps({}, 24), NUMPY)
    ((ink, judge),) = rehearsal(learner)
    outputs = learner.forward(ink)[0]
    for channel, change in enumerate(np.eye(model.outputs, dtype=np.float32)):
        judge(terms := Terms(outputs + change))
        assert terms.slope()[..., channel].sum() > 0


def test_unchecked_ground_teaches_nothing(drawn, model):
    def around_one_tree(placed):
        return shapely.Point(placed.points[0]).buffer(6)

    for crop in crops(sheet_of(drawn), model, 10, around_one_tree):
        assert 0 < (crop.region != IGNORED).sum() <= 4
        assert (crop.point[crop.region == IGNORED] == IGNORED).all()


def test_a_rare_class_is_cropped_about_as_often_as_a_common_one(tmp_path, model):
    sheet = rings(tmp_path / "rings.tif", count=12)
    trees = sheet.labels.trees
    trees = [Feature(t.geometry, {"class": "rare"}) for t in trees[:8]] + trees[8:]
    found = crops(replace(sheet, labels=replace(sheet.labels, trees=trees)), model, 200)
    rare, common = (sum((crop.point == kind).any() for crop in found) for kind in (1, 2))
    assert rare > common / 3  # There are eight times as many.


def test_unlabelled_woods_are_not_taught_as_open_ground(drawn, model):
    def wooded(**changes):
        return np.mean([c.region > 0 for c in crops(sheet_of(drawn, **changes), model, 40)])

    assert wooded(woodland=[]) == 0
    assert wooded(woodland=[], unlabelled=("woodland",)) > 0.05


def test_a_kind_that_another_sheet_labels_stays_unlabelled_here(drawn, model):
    bare = sheet_of(drawn, trees=[], woodland=[], unlabelled=("trees", "woodland"))
    start = plan_start([bare, sheet_of(drawn, trees=[])], model, "model", SILENT)
    placed = [place(sheet, start.model) for sheet in start.sheets]
    pages = LabelledPages(placed, [placed[0].checked, shapely.Polygon()], start.model)
    assert pages(np.random.default_rng(0)).unlabelled == ("woodland",)


def test_a_sheet_that_the_old_model_knows_by_another_name_is_pointed_out(tmp_path, drawn, model):
    save_model(replace(model, provenance={"sheets": ["se6740"]}), old := tmp_path / "old.npz")
    outcome, _ = trained(tmp_path, sheet_of(drawn, name="york-se6740-1"), 1, model=str(old))
    assert "old model trained on some of these sheets" in outcome.text()


def test_a_symbol_is_reprinted_without_the_line_under_it():
    rng, patches = np.random.default_rng(0), []
    for angle in np.arange(10) * np.pi / 10:
        patch = cv2.circle(np.full((44, 44), 255, np.uint8), (22, 22), 7, 0, 3)
        step = (40 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        patches.append(cv2.line(patch, (22 - step).tolist(), (22 + step).tolist(), 0)[None])
    paper, spot, nowhere = (
        np.full((1, 80, 80), 255, np.uint8),
        np.array([[40.5, 40.5]]),
        np.empty((0, 2)),
    )
    stamps = Stamps({2: patches}, 24)
    tries = (stamps.print_on(rng, paper, spot, nowhere) for _ in range(50))
    places, kinds = next(printed for printed in tries if len(printed[0]))
    assert (places.tolist(), kinds.tolist()) == (spot.tolist(), [2])
    inked = np.argwhere(paper[0] < 128) + 0.5 - spot
    assert len(inked) > 100
    assert np.abs(inked.mean(axis=0)).max() < 1
    assert np.hypot(*inked.T).max() < 13


def test_with_no_model_given_a_six_inch_scan_starts_from_the_six_inch_model(tmp_path, shared):
    sheet = real_sheet(shared / "data" / "six_inch" / "cowan_bridge_1847.png")
    part = replace(sheet.within(shapely.box(0, -700, 700, 0)), symbol_size=14, georeferenced=False)
    dataset = exported(tmp_path / "dataset", part, symbol_size=14)
    outcome = train(Request(str(dataset), str(tmp_path / "m.npz"), steps=1, numpy_only=True))
    new, old = load_model(outcome.path), load_model("os6inch.npz")
    assert (new.provenance["started_from"], new.detailed) == (old.name, old.detailed)


def test_regions_alone_train(tmp_path, drawn):
    marsh = [Feature(wood.geometry, {"class": "marsh"}) for wood in drawn.woodland]
    outcome, new = trained(tmp_path, sheet_of(drawn, trees=[], woodland=marsh), 45)
    assert (new.point_classes, new.region_classes) == ((), ("marsh",))
    assert outcome.new["woodland_iou"] > 0.5
    assert outcome.new["f1"] is None


def test_the_papers_network_trains_from_the_authors_layout(tmp_path):
    sheet = rings(tmp_path / "rings.tif", 24, 6, coloured=False)
    dataset = exported(tmp_path / "dataset", sheet, format="yolso", symbol_size=24)
    (dataset / "yolso-dataset.json").unlink()
    outcome = train(Request(str(dataset), str(tmp_path / "m.npz"), network="paper", steps=1))
    new = load_model(outcome.path)
    assert (new.cell, new.border, new.head, outcome.steps) == (32, 65, "shared", 1)


@pytest.mark.parametrize("numpy_only", [False, True])
def test_a_seed_and_steps_repeat_a_run_exactly(tmp_path, numpy_only):
    sheet = rings(tmp_path / "rings.tif", count=6)
    first, second = (
        trained(tmp_path / n, sheet, 3, network="compact", numpy_only=numpy_only)[1] for n in "ab"
    )
    assert first.fingerprint() == second.fingerprint()


def test_stopping_keeps_the_best_model_and_not_the_last(tmp_path, drawn, monkeypatch):
    class StopsAfterACheck(Feedback):
        checked = False

        def event(self, name, values):
            self.checked |= name == "score"

        def cancelled(self):
            return self.checked

    def ruined_later(trainer):
        new = usual(trainer)
        return replace(new, weights=tuple((k * (not stop.checked), b) for k, b in new.weights))

    stop, usual = StopsAfterACheck(), Trainer.model
    monkeypatch.setattr(Trainer, "model", ruined_later)
    monkeypatch.setattr("yolso.core.training.clock.Clock.check_is_due", lambda _, steps: steps == 2)
    outcome, new = trained(tmp_path, sheet_of(drawn), 1000, stop)
    assert outcome.stopped
    assert new.provenance["steps"] == 2 < outcome.steps
    assert outcome.new["score"] > 0.7
    assert new.threshold == outcome.new["threshold"]


def test_training_that_only_does_harm_gives_back_the_old_model(tmp_path, drawn, model, monkeypatch):
    ruined = replace(model, weights=tuple((0 * k, b) for k, b in model.weights))
    monkeypatch.setattr(Trainer, "model", lambda _: ruined)
    outcome, new = trained(tmp_path, sheet_of(drawn), 1, numpy_only=True)
    assert (new.fingerprint(), new.provenance) == (model.fingerprint(), model.provenance)
    assert outcome.new == outcome.old and not outcome.better
    assert "a copy of the old one" in outcome.text()


@pytest.mark.parametrize(("gain", "share"), [(0.01, 0.75), (0.5, 1)])
def test_part_of_the_old_model_is_kept_unless_that_is_clearly_worse(drawn, model, gain, share):
    def bias(of):
        return of.weights[-1][1][2] - model.weights[-1][1][2]

    placed = place(plan_start([sheet_of(drawn)], model, "model", SILENT).sheets[0], model)
    validation = Validation([placed], [placed.checked], model, NUMPY)
    validation.tuned = lambda each: Scored(each, gain * bias(each), {})
    *body, (kernel, biases) = model.weights
    new = replace(model, weights=(*body, (kernel, biases + 1)))
    assert bias(validation.tempered(new, Scored(model, 0, {})).model) == pytest.approx(share)
    assert validation.tempered(new, None).model is new


def test_cautious_training_gives_fewer_trees_and_more_woodland(drawn, model):
    start = plan_start([sheet_of(drawn)], model, "model", SILENT)
    placed = place(start.sheets[0], start.model)
    pages = LabelledPages([placed], [placed.checked], start.model)
    batch = next(batches(pages, Cropper(model, 128), 4, 0, threads=False))

    def slopes(cautious):
        terms = Terms(np.zeros((*batch.targets.point.shape, model.outputs), np.float32))
        labelled(model, batch, cautious=cautious).judge(terms)
        return terms.slope().sum(axis=(0, 1, 2))

    rise = slopes(False) - slopes(True)
    no_tree, no_wood = 2, 3 + len(model.point_classes)
    assert rise[no_tree] > 0 > rise[no_wood]


def test_stopping_before_any_training_writes_nothing(tmp_path, drawn):
    class Stopped(Feedback):
        def cancelled(self):
            return True

    with pytest.raises(CancelledError):
        trained(tmp_path, sheet_of(drawn), 5, Stopped())
    assert not (tmp_path / "m.npz").exists()


def test_too_few_labels_are_refused(tmp_path, drawn):
    with pytest.raises(DatasetError, match="12 more"):
        trained(tmp_path, sheet_of(drawn, trees=drawn.trees[:3], woodland=[]), 5)


def test_the_threshold_moves_further_with_more_labels():
    def chosen(labels):
        right, wrong = np.array([labels, 0]), np.array([0, labels])
        return choose_threshold(Ranking.of(np.array([0.9, 0.7]), right, wrong, labels), 0.5)

    assert 0.5 < chosen(5) < 0.6
    assert chosen(1000) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("right", "wrong", "moves"), [(0, 3, False), (0, 6, True), (9, 15, False)])
def test_a_threshold_is_clearly_better_only_if_chance_would_not_do_as_well(right, wrong, moves):
    ranking = Ranking.of(np.array([0.9, 0.6]), np.array([30, right]), np.array([0, wrong]), 40)
    assert clearly_better(ranking, 0.7, 0.5) == moves
