"""The parts of symbol search that run in QGIS: examples, libraries, thresholds and re-ranking."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from search_maps import SIZE, draw_map, stamp, write_picture

from yolso.core.errors import LimitError
from yolso.core.features import Feature
from yolso.core.raster.file import FileScan
from yolso.core.search.binarise import binarised, five_thresholds, has_several_inks
from yolso.core.search.examples import MAX_EXAMPLES, Example, example_from_picture, examples_on
from yolso.core.search.found import Found, Hits
from yolso.core.search.library import add_to_library, load_library, save_library
from yolso.core.search.options import SearchError, SearchOptions
from yolso.core.search.pages import Page, pages_in
from yolso.core.search.ranking import Ranker
from yolso.core.search.session import Session
from yolso.core.search.sizing import agreed


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return draw_map(tmp_path_factory.mktemp("examples") / "sheet.tif")


def test_a_click_is_measured_a_box_is_believed_and_a_given_size_wins(sheet):
    scan, clicks = FileScan(sheet.path), sheet.marks()
    assert [e.size for e in examples_on(scan, clicks)] == pytest.approx([SIZE] * 3, rel=0.2)
    boxes = [Feature(click.geometry.buffer(30), {}) for click in clicks]
    assert {(e.name, round(e.size), round(e.metres)) for e in examples_on(scan, boxes)} == {
        ("symbol", 30, 60)
    }
    for options in (SearchOptions(symbol_size=26), SearchOptions(symbol_metres=52)):
        assert [round(e.size) for e in examples_on(scan, boxes, options)] == [26] * 3


def test_one_wild_measurement_gives_way_to_the_others():
    assert agreed([20, 90, 22, 60, 60, 60], [*"aaabbb"]) == [22, 22, 22, 60, 60, 60]
    assert agreed([14, 14, 14, 18, 90], [*"aaabc"]) == [14, 14, 14, 18, 14]


def test_rejected_points_are_not_examples(sheet):
    marks = [
        Feature(m.geometry, {"status": s})
        for m, s in zip(sheet.marks(), ("rejected", "added"), strict=False)
    ]
    assert [e.place for e in examples_on(FileScan(sheet.path), marks)] == [
        marks[1].geometry.coords[0]
    ]


def test_a_class_may_be_the_number_zero_and_a_status_is_read_in_any_case(sheet):
    fields = {"class": 0}, {"class": None}, {"class": 1, "status": "Rejected "}
    marks = [Feature(m.geometry, f) for m, f in zip(sheet.marks(), fields, strict=True)]
    assert [e.name for e in examples_on(FileScan(sheet.path), marks)] == ["0", "symbol"]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (shapely.Point(450_700, 449_500), r"at \(450700, 449500\) on sheet is blank"),
        (shapely.Point(10, 20), r"at \(10, 20\) is off sheet.*CRS"),
        (shapely.Point(450_700, 450_500).buffer(2), "2 px across"),
    ],
)
def test_an_unusable_example_is_named(sheet, shape, message):
    with pytest.raises(SearchError, match=message):
        examples_on(FileScan(sheet.path), [*sheet.marks(), Feature(shape, {})])


def test_too_many_examples_are_refused_at_once(sheet):
    with pytest.raises(LimitError, match="5,000"):
        examples_on(FileScan(sheet.path), sheet.marks(count=1) * (MAX_EXAMPLES + 1))


@pytest.mark.parametrize("zoom", [1, 9])
def test_a_picture_is_trimmed_to_its_symbol_and_named_after_its_file(tmp_path, zoom):
    picture = np.full((40, 60, 3), 225, np.uint8)
    with pytest.raises(SearchError, match="is blank"):
        example_from_picture(write_picture(tmp_path / "blank.png", picture))
    stamp(picture, "well", 38, 16)
    large = picture.repeat(zoom, 0).repeat(zoom, 1)
    example = example_from_picture(write_picture(tmp_path / "old well_02.png", large))
    assert (example.name, example.size) == ("old well", pytest.approx(SIZE * zoom, rel=0.15))
    centre = np.argwhere(example.ink()[0] > 128).mean(axis=0)
    assert centre == pytest.approx([example.picture.shape[1] / 2] * 2, abs=2)


def test_pictures_that_windows_has_numbered_share_a_class(tmp_path):
    stamp(picture := np.full((40, 40, 3), 225, np.uint8), "well", 20, 20)
    paths = [write_picture(tmp_path / f"{n}.png", picture) for n in ("well (2)", "well (dry)", 7)]
    assert [example_from_picture(path).name for path in paths] == ["well", "well (dry)", "symbol"]


@given(st.lists(st.tuples(st.text(max_size=8), st.integers(8, 40), st.booleans()), max_size=4))
def test_a_library_gives_back_what_it_was_given(tmp_path_factory, rows):
    rng, path = np.random.default_rng(0), tmp_path_factory.getbasetemp() / "round.symbols"
    examples = [
        Example(
            name, rng.integers(0, 256, (3, n, n), np.uint8), n / 3, 20, *([5, "a", (1, 2)] * placed)
        )
        for name, n, placed in rows
    ]
    save_library(path, examples)
    for old, new in zip(examples, load_library(path), strict=True):
        assert np.array_equal(old.picture, new.picture)
        assert vars(old) | {"picture": 0} == vars(new) | {"picture": 0}


def test_adding_to_a_library_keeps_what_it_held_and_spoils_no_other_file(sheet, tmp_path):
    examples, path = examples_on(FileScan(sheet.path), sheet.marks()), tmp_path / "w.symbols"
    add_to_library(path, examples[:2])
    add_to_library(path, examples[1:])
    assert [e.place for e in load_library(path)] == [e.place for e in examples]
    path.write_bytes(cut_short := path.read_bytes()[:-30])
    with pytest.raises(SearchError, match="not a symbol library, or it is damaged"):
        add_to_library(path, examples)
    assert path.read_bytes() == cut_short


def test_a_newer_library_asks_for_an_upgrade(tmp_path):
    about = json.dumps({"format": "yolso-symbols", "version": 2}).encode()
    np.savez(tmp_path / "new.npz", about=np.frombuffer(about, np.uint8), pixels=np.uint8([]))
    with pytest.raises(SearchError, match="newer YOLSO"):
        load_library(tmp_path / "new.npz")


def test_the_middle_threshold_parts_ink_from_stains_and_keeps_its_colour():
    ink = np.random.default_rng(0).integers(0, 70, (1, 50, 50), np.uint8).repeat(3, axis=0)
    ink[:, :5] = 200
    assert not has_several_inks(ink)
    ink[:, 5:8] = np.reshape((0, 190, 190), (3, 1, 1))
    assert has_several_inks(ink)
    thresholds = five_thresholds(ink)
    assert (np.diff(thresholds) > 0).all()
    result = binarised(ink, thresholds[2])
    assert (result[:, 0, 0].tolist(), result[:, 6, 0].tolist()) == ([255] * 3, [0, 255, 255])
    assert not result[:, 8:].any()


def test_a_folder_loses_only_the_files_that_cannot_be_searched_with_the_rest(tmp_path):
    paper = np.full((40, 40, 3), 255, np.uint8)
    for name in ("a.tif", "b.tif"):
        write_picture(tmp_path / name, paper, (450_000, 451_000))
    write_picture(tmp_path / "legend.png", paper)
    (tmp_path / "broken.tif").write_text("no picture")
    assert [page.name for page in pages_in([str(tmp_path)])] == ["a.tif", "b.tif"]


def test_sheets_are_searched_however_many_plain_pictures_lie_among_them(tmp_path):
    paper = np.full((40, 40, 3), 255, np.uint8)
    write_picture(tmp_path / "se6740.tif", paper, (450_000, 451_000))
    for name in ("legend.png", "preview.jpg"):
        write_picture(tmp_path / name, paper)
    assert [page.name for page in pages_in([str(tmp_path)])] == ["se6740.tif"]


def two_kinds(count=40):
    """Equally likely hits on two pages. The even ones look alike, and so do the odd."""
    rows, no = np.arange(count), np.zeros(count, int)
    looks = np.eye(8)[rows % 2] + np.random.default_rng(0).normal(0, 0.05, (count, 8))
    looks /= np.linalg.norm(looks, axis=1, keepdims=True)
    xy, size = np.c_[100.0 * rows, no], no + 20.0
    return Hits(xy, size, size, rows // 20, no + 2.0, no, looks, no == 0, no == 1, 1 + rows % 2)


def test_a_rejection_sinks_its_look_alikes_and_leaves_the_rest():
    scores = Ranker(two_kinds()).scores({0: False})
    assert scores[0::2].max() < 0.1
    assert scores[1::2].min() > 0.7


def test_decisions_reach_other_pages_can_be_undone_and_outlast_a_new_search():
    found = Found(two_kinds(), ["well"], [Page("a", "a"), Page("b", "b")], "", [])
    session = Session(found)
    assert (len(session.points(0, "")), len(session.points(1, ""))) == (20, 20)
    before = session.scores(1)
    session.decide(0, [((0.0, 0.0), "rejected")])
    assert session.scores(1)[0] < 0.1 < before[0]
    assert [len(places) for places in session.groups(0).values()] == [9, 10]
    session.decide(0, [((0.0, 0.0), "detected")])
    assert session.scores(1) == pytest.approx(before)

    earlier = [
        Feature(shapely.Point(203, 1), {"class": "well", "status": "rejected"}),
        Feature(shapely.Point(250, 90), {"class": "well", "status": "added"}),
    ]
    points = (session := Session(found)).points(0, "", earlier)
    assert (len(points), points[2], points[-1]) == (21, *earlier)
    assert session.scores(0)[0] < 0.1
