from itertools import combinations

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from yolso.benchmarks.parcels import blind_to_woods
from yolso.benchmarks.scan_variants import Original
from yolso.core.detection.boundaries import wooded_grains
from yolso.core.detection.fragments import find_fragments
from yolso.core.detection.outlines import common_edges, traced
from yolso.core.detection.parcels import parcel_at
from yolso.core.detection.woodland import join_woods
from yolso.core.drawing.family import Family
from yolso.core.drawing.pen import Plate, scatter
from yolso.core.errors import YolsoError
from yolso.core.raster.file import FileScan

EVERYWHERE = shapely.box(-1e4, -1e4, 1e4, 1e4)
DECIDUOUS, CONIFEROUS, MIXED, ORCHARD = range(4)


def woods_of(regions, model, cut=None, ink=None):
    """From probabilities by cell, in one window or in two that meet at a column."""
    blank = np.zeros((1, *np.multiply(regions.shape[1:], 8)), np.uint8)
    wooded = wooded_grains(regions, blank if ink is None else ink, model)
    spans = [(0, regions.shape[2])] if cut is None else [(0, cut), (cut, regions.shape[2])]
    fragments = [
        fragment
        for a, b in spans
        for fragment in find_fragments(regions[..., a:b], wooded[:, 4 * a : 4 * b], (8 * a, 0), 2)
    ]
    return join_woods(fragments, model, EVERYWHERE)


def random_regions(seed):
    noise = np.random.default_rng(seed).normal(size=(5, 60, 60))
    odds = np.exp(
        ndimage.gaussian_filter(noise, (0, 5, 5)) * 90 + np.c_[[3, 0, 0, 0, 0]][..., None]
    )
    return (odds / odds.sum(axis=0))[1:]


@given(st.integers(0, 1000))
def test_a_traced_outline_is_exactly_its_mask(seed):
    mask = np.random.default_rng(seed).random((12, 15)) < 0.6
    outline, (row, column) = traced(mask, (10, -6), 2), np.indices(mask.shape)
    assert outline.area == 4 * mask.sum()
    assert (shapely.contains_xy(outline, 11 + 2 * column, -5 + 2 * row) == mask).all()


@given(st.integers(0, 1000))
def test_common_edges_are_the_lines_that_outlines_share(seed):
    labels = np.random.default_rng(seed).integers(4, size=(6, 7)).repeat(3, 0)
    outlines = [traced(labels == label, (1_000_010, -6), 2) for label in np.unique(labels)[1:]]
    found = {(a, b): length for a, b, length in zip(*common_edges(outlines, 2), strict=True)}
    for a, b in combinations(range(len(outlines)), 2):
        assert found.get((a, b), 0) == (outlines[a].boundary & outlines[b].boundary).length


@given(st.integers(0, 1000), st.integers(1, 59))
def test_woods_are_valid_do_not_overlap_and_do_not_depend_on_the_cut(model, seed, cut):
    whole, joined = (woods_of(random_regions(seed), model, at) for at in (None, cut))
    outlines = [wood.outline for wood in whole]
    assert all(outline.is_valid and outline.geom_type == "Polygon" for outline in outlines)
    assert shapely.union_all(outlines).area == pytest.approx(sum(shapely.area(outlines)), abs=1e-3)
    assert [wood.kind for wood in whole] == [wood.kind for wood in joined]
    assert all((a.outline ^ b.outline).area < 1e-3 for a, b in zip(whole, joined, strict=True))


def test_a_name_leaves_no_hole_but_a_field_does(model):
    regions = np.zeros((4, 70, 70))
    regions[DECIDUOUS, 5:65, 5:65] = 1
    regions[:, 10:16, 10:40] = regions[:, 30:55, 30:55] = 0
    (wood,) = woods_of(regions, model)
    assert len(wood.outline.interiors) == 1


def test_a_few_firs_among_broadleaves_make_the_whole_wood_mixed(model):
    regions = np.zeros((4, 40, 60))
    regions[MIXED, 5:35, 5:55] = np.linspace(0, 0.75, 50)
    regions[DECIDUOUS, 5:35, 5:55] = 1 - np.linspace(0, 0.75, 50)
    assert [wood.kind for wood in woods_of(regions, model)] == [MIXED]


def two_stands(kinds, fence, model):
    """The network's edge is at x = 240, and the fence, if any, 6 px to the east."""
    regions, ink = np.zeros((4, 40, 60)), np.zeros((1, 320, 480), np.uint8)
    regions[kinds[0], 5:35, 5:30] = regions[kinds[1], 5:35, 30:55] = 1
    ink[0, :, 245:247] = 255 * fence
    return woods_of(regions, model, ink=ink)


def test_broadleaves_beside_a_mixed_wood_are_part_of_it_unless_fenced_off(model):
    assert [wood.kind for wood in two_stands((DECIDUOUS, MIXED), False, model)] == [MIXED]
    west, east = two_stands((DECIDUOUS, MIXED), True, model)
    assert (west.kind, east.kind) == (DECIDUOUS, MIXED)
    edge = west.outline & shapely.box(0, 100, 480, 220)
    assert edge.bounds[2] == pytest.approx(246, abs=2)


def test_broadleaves_that_change_abruptly_to_firs_are_two_woods(model):
    woods = two_stands((DECIDUOUS, CONIFEROUS), False, model)
    assert [wood.kind for wood in woods] == [DECIDUOUS, CONIFEROUS]


def test_an_orchard_beside_a_wood_shares_its_edge(model):
    regions = np.zeros((4, 40, 60))
    regions[CONIFEROUS, 5:35, 5:30] = regions[ORCHARD, 5:35, 30:55] = 1
    wood, orchard = woods_of(regions, model)
    assert (wood.kind, orchard.kind) == (CONIFEROUS, ORCHARD)
    both = wood.outline | orchard.outline
    assert both.geom_type == "Polygon"
    assert not both.interiors


@pytest.mark.parametrize("edge", [15, 17])
def test_an_outline_moves_to_a_broken_fence_and_stays_put_without_one(edge, model):
    wood, ink = np.zeros((60, 60), np.float32), np.zeros((1, 480, 480), np.uint8)
    wood[:, :edge] = 1
    ink[0, :240, 128:130] = 255
    ink[0, 100:104] = 0
    widths = wooded_grains(wood[None], ink, model).kinds.sum(axis=1, dtype=int) * 2
    assert np.abs(widths[20:90] - 129).max() <= 3
    assert (widths[170:220] == edge * 8).all()


@pytest.fixture
def fields(drawn, tmp_path):
    """Two fields with a gap in the fence between, and a third that only the sheet's edge closes."""
    grey = np.full((900, 1200), 255, np.uint8)
    cv2.rectangle(grey, (100, 100), (900, 600), 0, 2)
    cv2.line(grey, (500, 100), (500, 600), 0, 2)
    grey[300:309, 495:505] = 255
    cv2.putText(grey, "147", (250, 350), cv2.FONT_HERSHEY_COMPLEX, 1.5, 0, 3)
    cv2.circle(grey, (120, 200), 20, 0, 2)
    cv2.polylines(
        grey, [np.array([(1200, 200), (1000, 200), (1000, 500), (1200, 500)])], False, 0, 2
    )
    return FileScan(Original(drawn.path, tmp_path).tiff(grey).path)


@pytest.mark.parametrize(
    ("click", "box"),
    [
        ((200, 450), (100, 100, 500, 600)),
        ((295, 335), (100, 100, 500, 600)),
        ((1100, 300), (1000, 200, 1200, 500)),
    ],
)
def test_a_click_finds_the_parcel_round_it(click, box, fields, model):
    parcel = parcel_at(fields, model, fields.to_map(np.array([click], float))[0])
    expected = shapely.transform(shapely.box(*box), fields.to_map)
    assert (parcel & expected).area / (parcel | expected).area > 0.96


@pytest.mark.parametrize("sees_woods", [True, False])
@pytest.mark.parametrize("click", [(170, 170), (400, 330), (640, 520)])
def test_a_click_among_close_ornament_finds_the_fence(click, sees_woods, drawn, model, tmp_path):
    rng, plate = np.random.default_rng(4), Plate(900, 800)
    parcel = shapely.Polygon([(100, 120), (760, 90), (700, 640), (130, 560)])
    plate.line(parcel.exterior.coords, 2)
    plate.ink[100:130, 400:430] = 0
    stamp = Family(rng).broadleaves[0]
    for spot in scatter(rng, parcel.buffer(-14), stamp.shape[1] + 9, 0.1):
        plate.press(stamp, spot)
    scan = FileScan(Original(drawn.path, tmp_path).tiff(~plate.ink).path)
    xy = scan.to_map(np.array([click], float))[0]
    found = parcel_at(scan, model if sees_woods else blind_to_woods(model), xy)
    expected = shapely.transform(parcel, scan.to_map)
    assert (found & expected).area / (found | expected).area > 0.93


def test_a_click_on_open_ground_says_so(drawn, model, tmp_path):
    scan = FileScan(Original(drawn.path, tmp_path).tiff(np.full((7000, 7000), 255, np.uint8)).path)
    with pytest.raises(YolsoError, match="No drawn boundary"):
        parcel_at(scan, model, scan.to_map(scan.centre()[None])[0])
