"""Woods from made-up network outputs, so that only the decisions are tested."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_up_cells import cells_of, stamps_at
from scipy import ndimage

from yolso.core.detection.fragments import find_fragments
from yolso.core.detection.grains import covered
from yolso.core.detection.links import connected_parts
from yolso.core.detection.outlines import merged, traced
from yolso.core.detection.points import Points, find_points
from yolso.core.detection.woodland import join_woods
from yolso.core.raster.window import Window

EVERYWHERE = shapely.box(-1e4, -1e4, 1e4, 1e4)
DECIDUOUS, CONIFEROUS, MIXED, ORCHARD = range(4)


def joined(regions, model, lines=(), stamps=None, cut=None):
    """From probabilities by cell, in one window or in two that meet at a column of cells."""
    cells, stamps = cells_of(model, regions, lines), stamps or ornament(regions)
    mapped = np.ones(np.multiply(regions.shape[1:], 4), bool)
    west = mapped & (np.arange(mapped.shape[1]) < 4 * (cut or 1000))
    fragments, free = [], stamps
    for own in (west, ~west):
        more, free = find_fragments(model, cells, (0, 0), own, mapped, free)
        fragments += more
    woods, carried = join_woods(fragments, model, EVERYWHERE)
    return woods, Points.joined([carried, free])


def woods_of(*arguments, **more):
    return joined(*arguments, **more)[0]


def ornament(regions):
    """A stamp in every fourth wooded cell: a fir where the votes are for firs."""
    row, column = np.nonzero(regions.sum(axis=0)[::4, ::4] > 0.5)
    firs = regions[:, 4 * row, 4 * column].argmax(axis=0) == CONIFEROUS
    return stamps_at(np.c_[column, row] * 32 + 4, fir=firs)


def random_regions(seed):
    noise = np.random.default_rng(seed).normal(size=(5, 60, 60))
    odds = np.exp(
        ndimage.gaussian_filter(noise, (0, 5, 5)) * 90 + np.c_[[3, 0, 0, 0, 0]][..., None]
    )
    return (odds / odds.sum(axis=0))[1:]


@given(st.integers(0, 1000))
def test_a_traced_outline_is_exactly_its_mask_and_covers_it_again(seed):
    mask = np.random.default_rng(seed).random((12, 15)) < 0.6
    labels = ndimage.label(mask)[0]
    parts, numbers = traced(labels, (10, -6), 2)
    assert shapely.is_valid(parts).all()
    assert (shapely.area(parts) == 4 * np.bincount(labels.ravel())[numbers]).all()
    outline = shapely.MultiPolygon(list(parts))
    row, column = np.indices(mask.shape)
    assert outline.area == 4 * mask.sum()
    assert (shapely.contains_xy(outline, 11 + 2 * column, -5 + 2 * row) == mask).all()
    assert (covered(outline, Window(10, -6, 40, 18), 2) == mask).all()


@given(st.integers(0, 1000))
def test_merged_outlines_are_their_union_even_where_they_meet_at_corners(seed):
    values = np.random.default_rng(seed).integers(0, 3, (12, 15))
    parts, _ = traced(connected_parts(values), (1_000_010, -6), 2)
    assert merged(parts).is_valid and merged(parts).equals(shapely.union_all(parts))


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 12))
def test_connected_parts_are_those_of_each_value_by_itself(seed, rows, columns):
    values = np.random.default_rng(seed).integers(0, 3, (rows, columns))
    parts = connected_parts(values)
    expected = ndimage.label(values == 1)[0] + 1000 * ndimage.label(values == 2)[0]
    assert ((parts == 0) == (values == 0)).all()
    assert len({*zip(parts.flat, expected.flat, strict=True)}) == len({*parts.flat})
    assert len({*parts.flat}) == len({*expected.flat})


@given(st.integers(0, 1000))
def test_covered_grains_are_those_whose_centres_a_polygon_holds(seed):
    spots = shapely.points(np.random.default_rng(seed).uniform(-20, 80, (3, 2)))
    ground = (spots[0].buffer(40) | spots[1].buffer(15)) - spots[2].buffer(12)
    row, column = np.indices((20, 30))
    expected = shapely.contains_xy(ground, 5 + 2 * column, 9 + 2 * row)
    assert (covered(ground, Window(4, 8, 64, 48), 2) == expected).all()


@given(st.integers(0, 1000), st.integers(1, 59), st.booleans())
def test_woods_are_valid_do_not_overlap_and_do_not_depend_on_the_cut(model, seed, cut, detailed):
    model, regions = replace(model, detailed=detailed), random_regions(seed)
    lines = shapely.linestrings(np.random.default_rng(seed).uniform(-100, 580, (6, 2, 2)))
    whole, parts = (woods_of(regions, model, lines, cut=at) for at in (None, cut))
    outlines = [wood.outline for wood in whole]
    assert all(outline.is_valid and outline.geom_type == "Polygon" for outline in outlines)
    assert shapely.union_all(outlines).area == pytest.approx(sum(shapely.area(outlines)), abs=1e-3)
    assert [wood.kind for wood in whole] == [wood.kind for wood in parts]
    assert all((a.outline ^ b.outline).area < 1e-3 for a, b in zip(whole, parts, strict=True))


@pytest.mark.parametrize("detailed", [True, False])
def test_a_name_leaves_no_hole_but_a_field_does(detailed, model):
    regions = np.zeros((4, 70, 70))
    regions[DECIDUOUS, 5:65, 5:65] = 1
    regions[:, 10:16, 10:40] = regions[:, 30:55, 30:55] = 0
    (wood,) = woods_of(regions, replace(model, detailed=detailed))
    assert len(wood.outline.interiors) == 1


def test_votes_for_a_mixture_in_part_of_a_wood_make_all_of_it_mixed(model):
    regions = np.zeros((4, 40, 60))
    regions[MIXED, 5:35, 5:55] = np.linspace(0, 0.9, 50)
    regions[DECIDUOUS, 5:35, 5:55] = 1 - np.linspace(0, 0.9, 50)
    assert [wood.kind for wood in woods_of(regions, model)] == [MIXED]


@pytest.mark.parametrize(("every", "kind"), [(10, MIXED), (60, DECIDUOUS)])
def test_a_fir_among_every_ten_broadleaves_makes_a_wood_mixed(every, kind, model):
    regions = np.zeros((4, 60, 60))
    regions[DECIDUOUS, 5:55, 5:55] = 1
    stamps = ornament(regions)
    stamps = replace(stamps, fir=(np.arange(len(stamps)) % every == 0) * 1.0)
    assert [wood.kind for wood in woods_of(regions, model, stamps=stamps)] == [kind]


def two_stands(kinds, fence, model):
    """The network's edge is at x = 240, and the fence, if any, 6 px to the east."""
    regions = np.zeros((4, 40, 60))
    regions[kinds[0], 5:35, 5:30] = regions[kinds[1], 5:35, 30:55] = 1
    return woods_of(regions, model, [shapely.LineString([(246, -9), (246, 400)])][:fence])


@pytest.mark.parametrize("other", [MIXED, CONIFEROUS])
def test_one_parcel_has_one_class_and_two_may_differ(other, model):
    assert [wood.kind for wood in two_stands((DECIDUOUS, other), False, model)] == [MIXED]
    west, east = two_stands((DECIDUOUS, other), True, model)
    assert (west.kind, east.kind) == (DECIDUOUS, other)
    edge = west.outline & shapely.box(0, 100, 480, 220)
    assert edge.bounds[2] == pytest.approx(246, abs=2)


def test_an_orchard_beside_a_wood_shares_its_edge(model):
    wood, orchard = two_stands((CONIFEROUS, ORCHARD), False, model)
    assert (wood.kind, orchard.kind) == (CONIFEROUS, ORCHARD)
    both = wood.outline | orchard.outline
    assert both.geom_type == "Polygon"
    assert not both.interiors


@pytest.mark.parametrize("inset", [-1, 2])
def test_a_wood_is_its_whole_parcel_though_the_fence_is_broken(inset, model):
    regions, parcel = np.zeros((4, 60, 60)), shapely.box(120, 120, 360, 320)
    regions[MIXED, 15 + inset : 40 - inset, 15 + inset : 45 - inset] = 1
    (wood,) = woods_of(regions, model, [parcel.exterior - shapely.box(200, 100, 230, 140)])
    assert (wood.outline ^ parcel).area < 0.02 * parcel.area


def test_an_unfenced_wood_keeps_the_networks_outline(model):
    regions = np.zeros((4, 60, 60))
    regions[MIXED, 15:40, 15:45] = 1
    (wood,) = woods_of(regions, model)
    assert wood.outline.bounds == pytest.approx((120, 120, 360, 320), abs=2)


def test_stamps_are_trees_on_a_lawn_and_ornament_in_a_wood(model):
    fence, spots = shapely.box(120, 120, 360, 320), [(200, 200), (260, 220), (300, 180)]
    stamps, regions = stamps_at(np.array(spots), tree=0.3), np.zeros((4, 60, 60))
    regions[DECIDUOUS, 20:30, 22:40] = 0.6
    woods, points = joined(regions, model, [fence.exterior], stamps)
    assert woods == []
    assert (points.confidence > 0.5).sum() == 3
    regions[DECIDUOUS, 15:40, 15:45] = 0.9
    woods, points = joined(regions, model, [fence.exterior], stamps)
    assert len(woods) == 1
    assert points.wooded.sum() == 3
    assert points.confidence.max() < 0.05


def test_a_model_without_lines_keeps_small_woods_and_neighbours_of_another_class(model):
    plain, regions = replace(model, detailed=False), np.zeros((4, 40, 60))
    regions[DECIDUOUS, 5:13, 5:13] = 0.78
    regions[DECIDUOUS, 20:35, 5:30] = regions[CONIFEROUS, 20:35, 30:40] = 0.9
    assert sorted(wood.kind for wood in woods_of(regions, plain)) == [0, 0, CONIFEROUS]


def test_a_new_region_class_needs_no_stamps_and_is_not_lost_to_the_wood_beside_it(model):
    taught = replace(model, region_classes=(*model.region_classes, "marsh"))
    regions = np.zeros((5, 60, 60))
    regions[4, 5:13, 5:13] = 0.78
    regions[DECIDUOUS, 35:55, 5:30] = regions[4, 35:55, 30:40] = 0.9
    woods = woods_of(regions, taught, stamps=ornament(regions[:4]))
    assert sorted(wood.kind for wood in woods) == [DECIDUOUS, 4, 4]


def test_a_model_retrained_for_wells_takes_no_tree_stamp_for_one(model):
    regions = np.zeros((4, 60, 60))
    regions[DECIDUOUS, 10:30, 10:30] = 1
    wells, cells = replace(model, point_classes=("well",)), cells_of(model, regions)
    cells = replace(cells, points=np.zeros((1, 60, 60)), offsets=np.zeros((2, 60, 60)))
    cells.details.stamps[0, 20, 35] = cells.points[0, 50, 50] = 1
    woods, points = joined(regions, wells, stamps=find_points(wells, cells, (0, 0), 0.05))
    assert len(woods) == 1
    assert points.xy.tolist() == [[404, 404]]
