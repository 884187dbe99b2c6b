"""Reading the YOLSO authors' layout, as they publish it and as people then save it."""

import pytest
import shapely
from dataset_helpers import BNG, small_map

from yolso.core.dataset.labels import DatasetError
from yolso.core.dataset.national_grid import square_of
from yolso.core.dataset.reader import open_dataset

NAME = "york-se5050-1"
PIXELS = (40, 80), (300, 90), (120, 350), (380, 310), (200, 200)
ROWS = [f"{x},{y},oak,t1,{450_000 + x / 4},{451_000 - y / 4},auto" for x, y in PIXELS]
CSV = "\n".join(ROWS) + "\n"
SQUARE = "['mixed', (0.1, 0.1), (0.3, 0.1), (0.3, 0.3), (0.1, 0.3), (0.1, 0.1)]\n"


def opened(folder, points=CSV, regions="", name=NAME, tile=False):
    for file, text in {
        "pointclasses.txt": "oak\r\nfir\r\n",
        "regionclasses.txt": "mixed\nnursery\n",
        f"points/{name}.csv": points,
        f"regions/{name}.txt": regions,
    }.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    if tile:
        small_map(folder / "tiles" / f"{name}.tif")
    return open_dataset(folder)


def places(dataset):
    return [tree.geometry.coords[0] for tree in dataset.sheets[0].labels.trees]


def test_all_of_the_authors_annotations_parse(shared):
    dataset = open_dataset(shared / "data" / "OS_trees")
    labels = [sheet.labels for sheet in dataset.sheets]
    assert (len(labels), dataset.duplicates) == (165, 2917)
    assert sum(len(sheet.trees) for sheet in labels) == 29_904 - 2917
    assert sum(len(sheet.woodland) for sheet in labels) == 1039
    assert all(wood.geometry.is_valid for sheet in labels for wood in sheet.woodland)
    assert {sheet.crs for sheet in labels} == {BNG}
    assert dataset.region_classes[-1] == "nursery" and "2,917" in dataset.notes[0]


@pytest.mark.parametrize("tile", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , ").replace("oak", "OAK"),
        "x,y,class,template,easting,northing,method\n" + CSV,
        "\n,,,\n" + CSV.replace("\n", ",\n\n"),
        "".join('"' + row.replace(",", '","') + '"\n' for row in ROWS),
        CSV + CSV,
    ],
)
def test_points_read_the_same_however_they_were_saved(tmp_path, text, tile):
    expected = [(450_000 + x / 4, 451_000 - y / 4) for x, y in PIXELS]
    assert places(opened(tmp_path, text, tile=tile)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV.replace("300,90", "3OO,90"), "line 2: the x pixel '3OO'"),
        (CSV.replace("450010.0", "nan"), "line 1: the easting 'nan'"),
        (CSV.replace("oak", "elm", 1), "line 1: the class 'elm' is not in pointclasses.txt"),
        ("1.200;80;oak\n", "1.200 is ambiguous"),
        ("y,x,class\n80,40,oak\n", "line 1"),
        (CSV[:-11], "line 5: the pixel"),
        (CSV + "12,13,oak\n", "line 6: it has no easting"),
        ("".join(f"{y},{x},oak,t,{450_000 + x},{451_000 - y}\n" for x, y in PIXELS), "swapped"),
        ("40,80,chêne\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_points_that_cannot_be_trusted_are_refused_with_their_line(tmp_path, text, cause):
    with pytest.raises(DatasetError, match=cause):
        opened(tmp_path, text)


def test_pixels_alone_place_points_on_a_tile(tmp_path):
    assert places(opened(tmp_path, "40,80,oak\n", tile=True)) == [(450_010, 450_980)]


def test_a_tile_of_another_size_than_its_points_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="resized"):
        opened(tmp_path, CSV.replace("40,80,", "80,160,"), tile=True)


@pytest.mark.parametrize(("tile", "side"), [(True, 100), (False, 1000)])
def test_regions_are_fractions_of_the_tile_or_of_its_grid_square(tmp_path, tile, side):
    (wood,) = opened(tmp_path, regions=SQUARE, tile=tile).sheets[0].labels.woodland
    west, north = 450_000 + side / 10, 451_000 - side / 10
    assert wood.geometry.bounds == pytest.approx((west, north - side / 5, west + side / 5, north))


def test_rings_that_cross_themselves_or_leave_the_tile_are_mended_and_counted(tmp_path):
    bow_tie = "['mixed', (0, 0), (0.2, 0.2), (0.2, 0), (0, 0.2), (0, 0)]\n"
    outside = "['mixed', (0.9, 0.9), (1.1, 0.9), (1.1, 1.1), (0.9, 1.1), (0.9, 0.9)]\n"
    dataset = opened(tmp_path, regions=bow_tie + outside + outside + "['mixed', (0, 0)]")
    areas = shapely.area([wood.geometry for wood in dataset.sheets[0].labels.woodland])
    assert areas == pytest.approx([20_000, 10_000])
    assert [note.split()[:2] for note in dataset.notes] == [
        [verb, "1"] for verb in ("Dropped", "Mended", "Cut", "Dropped")
    ]


@pytest.mark.parametrize(
    "line",
    ["[print('run')]", "['mixed', (1, 2, 3)]", "7", "[" * 500, SQUARE.replace("0.3", "300")],
)
def test_a_region_is_parsed_and_never_run(tmp_path, line, capsys):
    with pytest.raises(DatasetError, match="line 2"):
        opened(tmp_path, regions=SQUARE + line)
    assert "run" not in capsys.readouterr().out


def test_regions_with_no_tile_and_no_grid_square_are_not_guessed(tmp_path):
    with pytest.raises(DatasetError, match="cannot be placed"):
        opened(tmp_path, regions=SQUARE, name="parish")


def test_a_sheet_without_its_tile_says_so_when_pixels_are_wanted(tmp_path):
    with pytest.raises(DatasetError, match=f"tiles/{NAME}.tif"):
        opened(tmp_path).sheets[0].scan()


def test_grid_squares():
    assert square_of("SE6740") == (467_000, 441_000)
    assert square_of("york-ny9011-1") == (390_000, 512_000)
    assert square_of("york-ta0038-1") == (500_000, 439_000)
    assert square_of("house1234") is None
