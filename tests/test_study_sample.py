"""Samples: the interval's coverage, and what counts as a sample."""

from dataclasses import replace

import numpy as np
import processing
import pytest
import shapely
from qgis.core import QgsProcessingException
from study_helpers import (
    BNG,
    CORNER,
    box,
    layer,
    own_layers,
    rows_of,
    trees,
    wood,
    write_layer,
    write_result,
)

from yolso.benchmarks.samples import SIMULATED, coverage, simulated
from yolso.cli import main
from yolso.core.errors import YolsoError
from yolso.core.features import Feature
from yolso.core.results.package import open_package
from yolso.core.study import wording
from yolso.core.study.sample import Sample
from yolso.core.study.sampling import Request, progress_in, sample_for
from yolso.core.study.sources import open_survey
from yolso.core.study.summary import summarise
from yolso.core.study.summary_report import methods
from yolso.core.study.survey import Survey

GROUND = box(0, 0, 4000, 4000)
GRID = np.indices((20, 20)).reshape(2, -1).T * 200
FOUND = np.vstack([GRID + 20, GRID + 40])
"""Two trees in each of 400 squares. The model misses a third."""
MISSED = GRID + 60
WOODS = [wood(box(x + 100, y + 100, x + 150, y + 200)) for x, y in GRID]


def survey(checked=(), missed=MISSED, found=FOUND, sample=None):
    """With every missed tree on the checked ground added."""
    ground = shapely.union_all([shapely.Polygon(), *checked])
    added = missed[shapely.contains_xy(ground, *(CORNER + missed).T)]
    parts = trees(np.vstack([found, added])), WOODS, [GROUND], list(checked)
    return Survey("county", *map(layer, parts), stored_sample=sample and sample.to_bytes())


@pytest.fixture(scope="module")
def sample():
    return sample_for(survey(), Request(seed=1))


def squares(sample, ranks):
    return [sample.outline(rank, BNG) for rank in ranks]


@pytest.mark.parametrize("case", SIMULATED)
def test_the_interval_holds_the_truth_95_times_in_100(case):
    rng = np.random.default_rng(0)
    (of_trees, of_woodland), _ = coverage(rng, simulated(rng, *SIMULATED[case])[:, :5000])
    assert 0.92 <= of_trees <= 0.98
    # With few mistakes it is 97% to 99%, by the population drawn.
    assert 0.92 <= of_woodland < 0.99


@pytest.mark.parametrize("found_share", [0, 0.5, 1.5])
def test_the_woodland_interval_follows_a_model_that_is_wrong_everywhere(found_share):
    rng = np.random.default_rng(0)
    population = simulated(rng, *SIMULATED["few mistakes, in pairs"])[:, :3000]
    population[0, :, 1] = (found_share * population[0, :, 1]).clip(max=200**2)
    assert coverage(rng, population, 400)[0, 1] >= 0.85


def test_too_few_squares_give_no_interval(sample):
    progress = progress_in(survey(squares(sample, range(9))), sample)
    assert progress.totals == (None, None) and progress.next_rank == 9
    assert "too few" in wording.sample_result(progress)


def test_the_total_is_corrected_and_the_interval_narrows(sample):
    progress = progress_in(survey(squares(sample, range(60))), sample)
    history = [of_trees for _, (of_trees, _) in progress.history(6)]
    assert {estimate.total for estimate in history} == {1200}
    widths = [estimate.high - estimate.low for estimate in history]
    assert widths == sorted(set(widths), reverse=True) and len(widths) == 6
    assert (
        progress.after(10).totals == progress_in(survey(squares(sample, range(10))), sample).totals
    )


def test_a_sample_without_mistakes_still_has_a_margin(sample):
    progress = progress_in(survey(squares(sample, range(30)), MISSED[:0]), sample)
    of_trees, of_woodland = progress.totals
    # By the rule of three, a tenth of the 370 other squares may each be a tree out.
    assert progress.mistaken == 0 and of_trees.low <= 800 - 37 and of_trees.high >= 800 + 37
    assert of_woodland.low < of_woodland.total == pytest.approx(200, 1e-3)
    assert of_woodland.high > 1.05 * of_woodland.total


@pytest.mark.parametrize("before_the_draw", [True, False])
def test_chosen_ground_counts_exactly_and_is_no_sample(sample, before_the_draw):
    town, missed = box(0, 0, 2000, 4000), MISSED[MISSED[:, 0] < 2000].repeat(5, axis=0)
    if before_the_draw:
        sample = sample_for(survey([town], missed), Request(seed=1))
    assert progress_in(survey([town], missed), sample).totals == (None, None)
    progress = progress_in(survey([town, *squares(sample, range(50))], missed), sample)
    assert progress.mistaken == 0 and len(progress.ranks) >= 20
    assert progress.totals[0].total == 800 + 1000


def test_a_skipped_square_ends_the_sample(sample):
    progress = progress_in(survey(squares(sample, [*range(12), *range(13, 30)])), sample)
    assert (len(progress.ranks), progress.next_rank) == (12, 12)


def test_edits_on_unchecked_ground_are_not_corrected_twice(sample):
    everywhere = np.vstack([FOUND, MISSED])
    later = survey(squares(sample, range(60)), MISSED[:0], everywhere, sample)
    assert progress_in(later, sample).totals[0].total == 1200
    zones = layer([box(0, 0, 2000, 4000), box(0, 0, 400, 400), box(-500, 0, 9000, 4000)])
    summary = summarise(later, zones)
    assert [summary.value("trees_est", zone) for zone in range(4)] == [600, None, 1200, 1200]
    assert summary.value("trees_low", 0) < 600 < summary.value("trees_high", 0)
    assert summary.value("wood_est_ha", 0) == pytest.approx(100, 1e-3)
    assert "difference estimator" in methods(summary) and "(15%) were checked" in methods(summary)
    assert "generalised variance function" in methods(summary)
    without = summarise(replace(later, woodland=None))
    assert without.progress.totals[1] is None and "variance function" not in methods(without)


def test_checking_everything_leaves_no_doubt(sample):
    of_trees, _ = progress_in(survey([GROUND]), sample).totals
    assert (of_trees.low, of_trees.total, of_trees.high) == (1200, 1200, 1200)
    with pytest.raises(YolsoError, match="exact already"):
        sample_for(survey([GROUND]), Request())


def test_every_square_is_as_likely_and_slivers_are_not_offered():
    ragged = replace(survey(), searched=layer([box(-0.2, 0, 600, 400.2)]), woodland=None)
    drawn = [sample_for(ragged, Request(side=200, seed=seed)) for seed in range(60)]
    assert {each.drawable for each in drawn} == {6}
    assert len({tuple(each.squares[0]) for each in drawn}) == 6
    assert drawn[0].areas.sum() == pytest.approx(600.2 * 400.2)


def test_a_stored_sample_comes_back_whole_or_is_refused(sample):
    stored = sample.to_bytes()
    back = Sample.from_bytes(stored)
    assert (back.squares == sample.squares).all() and back.outline(3, BNG) == sample.outline(3, BNG)
    with pytest.raises(YolsoError, match="damaged"):
        Sample.from_bytes(stored[:200])


def test_the_algorithm_and_the_command_share_one_sample(provider, tmp_path, capsys):
    path = write_result(tmp_path / "r.gpkg", trees(FOUND), WOODS, GROUND)
    parish = write_layer(tmp_path / "parish.gpkg", [box(0, 0, 2000, 9000)])
    parameters = {"INPUT": own_layers(path)["TREES"], "AREA": parish, "OUTPUT": "TEMPORARY_OUTPUT"}
    first = processing.run("yolso:sample", parameters | {"SQUARES": 12})
    assert (first["CHECKED"], first["TREES"], first["OUTPUT"].featureCount()) == (0, None, 12)
    outlines = [shapely.from_wkt(f.geometry().asWkt()) for f in first["OUTPUT"].getFeatures()]
    with open_package(path) as package, package.database.transaction():
        package.insert("checked", [Feature(outline, {}) for outline in outlines])
        package.insert("trees", [Feature(o.centroid, {"status": "added"}) for o in outlines])
    second = processing.run("yolso:sample", parameters)
    assert second["TREES_LOW"] < second["TREES"] == 600 < second["TREES_HIGH"]
    assert {(row["found"], row["corrected"]) for row in rows_of(second["OUTPUT"])} == {(2, 3)}
    assert main(["sample", str(path)]) == 0
    assert "600 trees (95% interval" in capsys.readouterr().out
    found = processing.run("yolso:summarise", own_layers(path) | {"OUTPUT": "TEMPORARY_OUTPUT"})
    assert "sampled ground holds 600 trees" in found["HEADLINE"]
    assert rows_of(found["OUTPUT"])[0]["trees_est"] is None

    with pytest.raises(QgsProcessingException, match="has a sample already"):
        processing.run("yolso:sample", parameters | {"SIDE": 100})
    assert main(["sample", str(path), "--redraw"]) == 0
    assert open_survey(str(path)).sample.known.areas(1)[0] == pytest.approx(12 * 100**2 * 4)


def test_classes_called_low_and_high_do_not_pass_for_the_interval(sample):
    usual = survey(squares(sample, range(10)), missed=MISSED[:0], sample=sample)
    low, high = (
        trees(half, **{"class": n}) for half, n in ((GRID + 20, "low"), (GRID + 40, "high"))
    )
    summary = summarise(replace(usual, trees=layer(low + high)))
    assert 400 < summary.value("trees_low") <= 800 < summary.value("trees_high")
    assert summary.value(summary.tree_classes["low"]) == 400
