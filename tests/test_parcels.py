"""Parcels and boundaries: from made-up lines, and from sheets through the network."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from made_up_cells import line_logits

from yolso.benchmarks.scan_variants import Original
from yolso.core.detection.detect import Options, detect
from yolso.core.detection.grains import covered
from yolso.core.detection.nearby import ParcelView, lines_round, parcel_at
from yolso.core.detection.parcels import join_parcels
from yolso.core.detection.partition import parcel_labels, without_scraps
from yolso.core.detection.pieces import find_pieces
from yolso.core.drawing.family import Family
from yolso.core.drawing.pen import Plate, scatter
from yolso.core.errors import YolsoError
from yolso.core.raster.file import FileScan
from yolso.core.raster.window import Window

VIEW, LIMIT = Window(0, 0, 400, 400), shapely.box(21, 21, 379, 379)
EVERYWHERE = shapely.box(*VIEW.bounds)
# Not ruled due east, or they would be grid lines, which divide nothing.
AT_THE_EDGE = (1200, 175), (1000, 200), (1000, 500), (1200, 520)


def traced(lines, grounds=(EVERYWHERE,)):
    ink = np.zeros((1, VIEW.height, VIEW.width), np.uint8)
    labels = parcel_labels(line_logits(lines, VIEW), ink, covered(EVERYWHERE, VIEW, 2))
    pieces = [p for g in grounds for p in find_pieces(labels, covered(g, VIEW, 2), (0, 0), 2)]
    return join_parcels(pieces, LIMIT)


@given(st.integers(0, 1000))
def test_parcels_cover_the_ground_once_and_a_skewed_seam_leaves_no_trace(seed):
    rng = np.random.default_rng(seed)
    ends = rng.uniform(0, 400, (6, 1, 2)) + rng.normal(0, 900, (6, 1, 2)) * [[1], [-1]]
    west = shapely.Polygon(
        [(0, 0), (rng.uniform(90, 300), 0), (rng.uniform(90, 300), 400), (0, 400)]
    )
    whole, whole_lines = traced(shapely.linestrings(ends))
    parcels, lines = traced(shapely.linestrings(ends), [west, EVERYWHERE - west])
    outlines = [parcel.outline for parcel in parcels]
    assert shapely.is_valid(outlines).all()
    assert sum(shapely.area(outlines)) == pytest.approx(LIMIT.area)
    assert shapely.union_all(outlines).area == pytest.approx(LIMIT.area)
    for parcel in whole:
        if parcel.outline.area > 600:
            differences = [(parcel.outline ^ other).area for other in outlines]
            assert min(differences) < 2 * parcel.outline.length
    length = sum(shapely.length(lines))
    assert length == pytest.approx(sum(shapely.length(whole_lines)), rel=0.02, abs=4)
    assert length == pytest.approx((sum(shapely.length(outlines)) - LIMIT.length) / 2)
    assert not shapely.STRtree(lines).query(np.array(lines, object), "crosses").size


def test_a_gap_is_bridged_and_only_an_enclosed_parcel_is_whole():
    fence = shapely.box(100, 100, 300, 260)
    parcels, (line,) = traced([fence.exterior - shapely.box(150, 90, 195, 110)])
    (field,) = (parcel.outline for parcel in parcels if parcel.whole)
    assert len(parcels) == 2
    assert field.area == pytest.approx(fence.area, rel=0.02)
    assert line.length == pytest.approx(fence.length, rel=0.02)


def test_a_lane_is_one_parcel_whatever_its_width():
    sides = [shapely.LineString([(0, 190), (400, 180)]), shapely.LineString([(0, 210), (400, 230)])]
    assert len(traced(sides)[0]) == 3


@pytest.fixture
def fields(drawn, tmp_path):
    """Two fields with a gap in the fence between, and a third that only the sheet's edge closes."""
    grey = np.full((900, 1200), 255, np.uint8)
    cv2.rectangle(grey, (100, 100), (900, 600), 0, 2)
    cv2.line(grey, (500, 100), (500, 600), 0, 2)
    grey[300:309, 495:505] = 255
    cv2.putText(grey, "147", (250, 350), cv2.FONT_HERSHEY_COMPLEX, 1.5, 0, 3)
    cv2.circle(grey, (120, 200), 20, 0, 2)
    cv2.polylines(grey, [np.array(AT_THE_EDGE)], False, 0, 2)
    return FileScan(Original(drawn.path, tmp_path).tiff(grey).path)


def test_detection_gives_the_fields_with_their_true_areas(fields, engine):
    found = detect(fields, engine, Options(parcels=True))
    acres = [
        p.fields["acres"] for p in found.parcels if p.fields["whole"] and p.fields["acres"] > 0.2
    ]
    assert acres == pytest.approx([400 * 500 / 4.724**2 / 4046.86] * 2, rel=0.02)
    metres = sum(line.fields["length_m"] for line in found.boundaries)
    assert metres == pytest.approx((2 * 800 + 3 * 500 + 700) / 4.724, rel=0.04)


def test_every_tree_is_counted_once_and_most_hedgerow_trees_are_on_a_line(drawn, engine):
    found = detect(FileScan(drawn.path), engine, Options(parcels=True))
    hedged = sum(tree.fields["setting"] == "boundary" for tree in found.trees)
    assert sum(parcel.fields["trees"] for parcel in found.parcels) == len(found.trees) > hedged
    assert 0.9 * hedged < sum(line.fields["trees"] for line in found.boundaries) <= hedged
    covered_ha = sum(p.fields["area_ha"] for p in found.parcels if p.fields["cover"])
    assert covered_ha == pytest.approx(sum(w.fields["area_ha"] for w in found.woodland), rel=0.1)


def test_a_new_point_gets_the_setting_of_its_place(fields, model):
    spots = fields.to_map(np.array([(700, 590.0), (700, 400)]))
    alone = [lines_round(fields, model, xy, Options()) for xy in spots]
    assert [[lines.setting_at(xy) for xy in spots] for lines in alone] == [
        ["boundary", None],
        [None, "open"],
    ]
    wide = lines_round(fields, model, spots[0], Options(), symbols=12)
    assert [wide.setting_at(xy) for xy in spots] == ["boundary", "open"]


@pytest.mark.parametrize(
    ("click", "outline"),
    [
        ((200, 450), shapely.box(100, 100, 500, 600)),
        ((295, 335), shapely.box(100, 100, 500, 600)),
        ((1100, 300), shapely.Polygon(AT_THE_EDGE)),
    ],
)
def test_a_click_finds_the_parcel_round_it(click, outline, fields, model):
    parcel = parcel_at(fields, model, fields.to_map(np.array([click], float))[0])
    expected = shapely.transform(outline, fields.to_map)
    assert (parcel & expected).area / (parcel | expected).area > 0.96


def test_a_view_gives_the_same_parcel_as_a_click_or_none_if_it_holds_only_a_part(fields, model):
    here, there = fields.to_map(np.array([(200, 450), (1100, 300)], float))
    wide, narrow = (ParcelView(fields, model, here, None, reach) for reach in (800, 64))
    for xy in (here, there):
        alone = parcel_at(fields, model, xy)
        assert (wide.parcel_at(xy) ^ alone).area < 0.005 * alone.area
        assert narrow.parcel_at(xy) is None
    assert narrow.is_centred_on(here) and not narrow.is_centred_on(there)


@pytest.mark.parametrize("click", [(170, 170), (400, 330), (640, 520)])
def test_a_click_among_close_ornament_finds_the_fence(click, drawn, model, tmp_path):
    rng, plate = np.random.default_rng(4), Plate(900, 800)
    parcel = shapely.Polygon([(100, 120), (760, 90), (700, 640), (130, 560)])
    plate.line(parcel.exterior.coords, 2)
    plate.ink[100:130, 400:430] = 0
    stamp = Family(rng).broadleaves[0]
    for spot in scatter(rng, parcel.buffer(-14), stamp.shape[1] + 9, 0.1):
        plate.press(stamp, spot)
    scan = FileScan(Original(drawn.path, tmp_path).tiff(~plate.ink).path)
    xy = scan.to_map(np.array([click], float))[0]
    found = parcel_at(scan, model, xy)
    expected = shapely.transform(parcel, scan.to_map)
    assert (found & expected).area / (found | expected).area > 0.93


def test_a_click_on_open_ground_says_so(drawn, model, tmp_path):
    scan = FileScan(Original(drawn.path, tmp_path).tiff(np.full((7000, 7000), 255, np.uint8)).path)
    with pytest.raises(YolsoError, match="No drawn boundary"):
        parcel_at(scan, model, scan.to_map(scan.centre()[None])[0])
    with pytest.raises(YolsoError, match="not on"):
        parcel_at(scan, model, (0, 0))


def test_a_scrap_joins_the_parcel_round_it_but_not_one_of_two_beside_it():
    labels = np.ones((60, 90), np.int32)
    labels[:, 60:] = 2
    labels[5:13, 5:13], labels[5:13, 56:64], labels[20:40, 5:25], labels[50, 5:45] = 3, 4, 5, 6
    assert (without_scraps(labels) == np.where(labels == 3, 1, labels)).all()
    assert not without_scraps(0 * labels).any()


def test_a_fence_is_not_carried_on_past_a_corner():
    parcels, _ = traced([shapely.box(60, 60, 340, 340).exterior, LIMIT.buffer(-3).exterior])
    assert sum(parcel.whole for parcel in parcels) == 2
