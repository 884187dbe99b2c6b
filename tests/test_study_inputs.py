"""Studies of inputs as users have them, and studies that are cancelled."""

import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import processing
import pytest
import shapely
from qgis.core import QgsProcessingException, QgsProcessingFeedback
from study_helpers import CORNER, box, own_layers, trees, wood, write_layer, write_result

from yolso.cli import main
from yolso.core.errors import CancelledError
from yolso.core.features import Feature, Table
from yolso.core.results.description import Description
from yolso.core.results.writing import geopackage, write_outputs
from yolso.core.vectors import read_features, write_tables

PLACES = np.random.default_rng(0).uniform(20, 980, (200, 2))
SHEET, WOOD = box(0, 0, 1000, 1000), box(0, 0, 15, 400)
WEST = CORNER + PLACES[PLACES[:, 0] < 400] + (9, -7)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside the result old.gpkg, and returns its status and all that it said."""
    monkeypatch.chdir(tmp_path)
    write_result(tmp_path / "old.gpkg", trees(PLACES), [wood(WOOD)], SHEET)
    return lambda command: (main(command.split()), "".join(capsys.readouterr()))


def write_csv(path, head, places, more=""):
    path.write_text("\n".join([head, *(f"{x:.2f},{y:.2f}{more}" for x, y in places)]))


@pytest.mark.parametrize(
    ("head", "unplaced", "more"),
    [
        ("OS Easting (m),OS Northing (m)", [], ""),
        ("POINT_X,POINT_Y", [(0, 0)], ""),
        ("x,y,Status", [], ",Candidate"),
    ],
)
def test_an_awkward_inventory_gives_what_a_clean_one_does(run, tmp_path, head, unplaced, more):
    write_csv(tmp_path / "clean.csv", "easting,northing", WEST)
    write_csv(tmp_path / "awkward.csv", head, [*unplaced, *WEST], more)
    clean, awkward = (run(f"compare old.gpkg {name}.csv")[1] for name in ("clean", "awkward"))
    findings = next(line for line in clean.splitlines() if "are kept" in line)
    assert f" {len(WEST)} (" in findings and findings in awkward
    assert ("Left out 1 row " in awkward) == bool(unplaced)


def test_an_empty_inventory_is_no_evidence_of_loss_without_its_area(run, tmp_path):
    write_csv(tmp_path / "none.csv", "x,y", [])
    write_layer(tmp_path / "area.gpkg", [SHEET])
    status, said = run("compare old.gpkg none.csv")
    assert status and "none is empty" in said
    assert "200 lost" in run("compare old.gpkg none.csv --area area.gpkg")[1]
    assert "There are 0 trees" in run("summarise none.csv --zones area.gpkg --report r.html")[1]


def test_ground_that_only_touches_is_not_shared(run, tmp_path):
    east = box(1000, 0, 2000, 1000)
    write_result(tmp_path / "east.gpkg", trees(PLACES + (1000, 0)), [], east)
    write_layer(tmp_path / "area.gpkg", [east])
    assert "do not overlap" in run("compare old.gpkg east.gpkg")[1]
    assert "area lies outside" in run("compare old.gpkg old.gpkg --area area.gpkg")[1]


@pytest.mark.parametrize("option", ["--zones", "--searched"])
def test_eastings_without_a_crs_are_not_counted_as_no_trees(run, tmp_path, option):
    write_csv(tmp_path / "trees.csv", "x,y", WEST)
    write_layer(tmp_path / "zones.gpkg", [SHEET], "EPSG:4326")
    command = f"summarise trees.csv {option} zones.gpkg"
    status, said = run(command)
    assert status and "trees.csv has no CRS" in said
    assert f" {len(WEST)} trees" in run(f"{command} --crs EPSG:27700")[1]
    assert "right CRS" in run(f"{command} --crs EPSG:32630")[1]


def test_polygons_that_may_not_be_woodland_are_pointed_out(run, tmp_path):
    write_layer(tmp_path / "crowns.gpkg", list(shapely.buffer(shapely.points(WEST), 5)))
    assert "--crowns" in run("compare old.gpkg crowns.gpkg")[1]
    assert f" {len(WEST)} (" in run("compare old.gpkg crowns.gpkg --crowns")[1]
    write_layer(tmp_path / "woods.gpkg", [wood(WOOD, "Oak")])
    assert "woods: Not counted as woodland: oak" in run("compare old.gpkg woods.gpkg")[1]
    assert (
        "0.60 ha are kept" in run("compare old.gpkg woods.gpkg --woodland-classes oak,deciduous")[1]
    )


def test_a_report_does_not_replace_a_result(run):
    for command in ("summarise old.gpkg", "compare old.gpkg old.gpkg"):
        status, said = run(f"{command} --report old.gpkg")
        assert status and "must end in .html" in said
    assert "200 trees" in run("summarise old.gpkg")[1]


def test_a_summary_goes_into_a_workbook_with_its_names_as_text(provider, tmp_path):
    result = write_result(tmp_path / "old.gpkg", trees(PLACES), [], SHEET)
    zones = write_layer(tmp_path / "zones.gpkg", [Feature(SHEET, {"name": "=1+1"})])
    workbook = tmp_path / "parishes.xlsx"
    processing.run(
        "yolso:summarise", own_layers(result) | {"ZONES": zones, "OUTPUT": str(workbook)}
    )
    with zipfile.ZipFile(workbook) as parts:
        cells = parts.read("xl/worksheets/sheet1.xml")
        assert b"<v>200</v>" in cells and b"<f>" not in cells
        assert b"=1+1" in parts.read("xl/sharedStrings.xml")


def test_only_a_result_is_saved_and_a_sample_has_ten_squares(run, tmp_path):
    write_csv(tmp_path / "trees.csv", "x,y", WEST)
    assert "not a YOLSO result" in run("save trees.csv -o saved.csv")[1]
    assert "at least 10 squares" in run("sample old.gpkg --squares 3")[1]


def test_cancelling_part_way_through_a_table_is_no_failure_and_changes_nothing(tmp_path):
    def write(count, stop):
        def rows():
            yield from (Feature(shapely.Point(n, n), {"n": n}) for n in range(count))
            if stop:
                raise CancelledError

        output = geopackage(path, [Table("t", "Point", {"n": int}, rows())])
        write_outputs([output], "", Description("compare", reviewable=False))

    def contents():
        with closing(sqlite3.connect(path)) as database:
            return list(database.iterdump())

    path = tmp_path / "change.gpkg"
    write(10, False)
    before = contents()
    with pytest.raises(CancelledError):
        write(2500, True)
    assert contents() == before


class CancelledAt(QgsProcessingFeedback):
    """Cancelled from the time that it has been asked so often."""

    def __init__(self, moment):
        super().__init__()
        self.moment, self.asked = moment, 0

    def isCanceled(self):
        self.asked += 1
        return self.asked > self.moment


@pytest.mark.parametrize("name", ["summarise", "compare"])
def test_a_cancelled_study_leaves_no_file(provider, tmp_path, name):
    result = write_result(tmp_path / "old.gpkg", trees(PLACES), [wood(WOOD)], SHEET)
    if name == "summarise":
        inputs, files = own_layers(result) | {"GRID": 500}, {"OUTPUT": "o.shp", "TABLE": "t.csv"}
    else:
        inputs = own_layers(result, "OLD_TREES", "OLD_WOODLAND")
        inputs |= own_layers(result, "NEW_TREES", "NEW_WOODLAND")
        files = {"TREES": "t.gpkg", "WOODLAND": "w.gpkg"}

    def files_left(feedback, folder):
        outputs = {key: str(folder / file) for key, file in (files | {"REPORT": "r.html"}).items()}
        processing.run(f"yolso:{name}", inputs | outputs, feedback=feedback)
        return {path.name for path in folder.iterdir()}

    never = CancelledAt(np.inf)
    assert files_left(never, tmp_path / "whole") >= {*files.values(), "r.html"}
    last = never.asked - 1
    for moment in {0, last // 2, last - 8, last - 2, last - 1, last}:
        assert not files_left(CancelledAt(moment), tmp_path / str(moment))


def test_one_sheet_among_a_whole_countrys_parishes_is_still_mapped(run, tmp_path):
    write_layer(tmp_path / "england.gpkg", [SHEET, box(-200_000, -300_000, 100_000, -1000)])
    said = run("summarise old.gpkg --zones england.gpkg")[1]
    assert "200 trees" in said and "None of" not in said


def test_a_year_may_head_a_column(run, tmp_path):
    write_csv(tmp_path / "trees.csv", "easting,northing,2019", WEST, ",fair")
    assert f"There are {len(WEST)} trees" in run("summarise trees.csv")[1]


def test_two_columns_with_one_heading_are_both_kept(run, tmp_path):
    write_csv(tmp_path / "trees.csv", "x,y,Date,Date", WEST, ",planted,inspected")
    run("compare old.gpkg trees.csv -o change.gpkg")
    fields = read_features("change.gpkg", "tree_change")[0][0].fields
    assert (fields["Date"], fields["Date_2"]) == ("planted", "inspected")


def test_a_heading_in_a_windows_code_page_is_refused_by_name(run, tmp_path):
    (tmp_path / "trees.csv").write_text("x,y,Canopy m²\n467100,440100,12\n", "cp1252")
    status, said = run("compare old.gpkg trees.csv -o change.gpkg")
    assert status and "trees.csv has text in an unknown encoding" in said


def test_a_spreadsheet_must_be_named_csv(run, provider, tmp_path):
    assert "must end in .csv" in run("summarise old.gpkg --table parishes.xlsx")[1]
    outputs = {"OUTPUT": "TEMPORARY_OUTPUT", "TABLE": str(tmp_path / "parishes.xlsx")}
    with pytest.raises(QgsProcessingException, match=r"must end in \.csv"):
        processing.run("yolso:summarise", own_layers(tmp_path / "old.gpkg") | outputs)


def test_a_result_from_a_world_file_takes_the_crs_that_is_given(run, tmp_path):
    write_result(tmp_path / "bare.gpkg", trees(PLACES), [], SHEET, crs="")
    write_layer(tmp_path / "zones.gpkg", [SHEET.buffer(9)], "EPSG:4326")
    run("sample bare.gpkg")
    command = "summarise bare.gpkg --zones zones.gpkg"
    assert "has no CRS" in run(command)[1]
    assert "200 trees" in run(f"{command} --crs EPSG:27700")[1]


def test_a_clipped_parish_is_written_without_its_stray_line(run, tmp_path):
    clipped = shapely.GeometryCollection([SHEET, shapely.LineString(CORNER + [(0, 0), (-9, 0)])])
    (tmp_path / "zones.csv").write_text(f'WKT,name\n"{clipped.wkt}",Bolton\n')
    assert run("summarise old.gpkg --zones zones.csv -o parishes.shp")[0] == 0
    (parish,), _ = read_features("parishes.shp")
    assert parish.geometry.equals(SHEET) and parish.fields["trees"] == 200


def test_polygons_without_any_area_are_refused_by_name(run, tmp_path):
    write_layer(tmp_path / "flat.gpkg", [shapely.Polygon(CORNER + [(0, 0), (5, 5), (9, 9)])])
    status, said = run("summarise flat.gpkg")
    assert status and "flat has no trees, and no polygons with any area" in said


def test_one_mistyped_easting_does_not_make_the_unsurveyed_trees_lost(run, tmp_path):
    write_csv(tmp_path / "clean.csv", "x,y", WEST)
    write_csv(tmp_path / "slip.csv", "x,y", [*WEST, (476_100, 440_500)])
    clean, slip = (run(f"compare old.gpkg {name}.csv")[1] for name in ("clean", "slip"))
    assert "only part" in clean and slip == clean.replace("clean", "slip")


def test_a_northing_among_latitudes_is_named_with_its_file(run, tmp_path):
    write_csv(tmp_path / "trees.csv", "lon,lat", [(-0.98, 53.86), (467_100, 440_100)])
    status, said = run("compare old.gpkg trees.csv")
    assert status and "trees.csv has coordinates from -0.98, 53.86 to 467100, 440100" in said


def test_woods_that_were_aligned_without_the_trees_are_reported_as_moved(run, tmp_path):
    unrelated = trees(np.random.default_rng(5).uniform(20, 980, (200, 2)))
    write_result(tmp_path / "new.gpkg", unrelated, [wood(box(20, 0, 35, 400))], SHEET)
    said = run("compare old.gpkg new.gpkg --report r.html")[1]
    assert "not aligned" in said and "0.60 ha are kept" in said
    assert "Only the woods were moved, by 20.0 m" in said
    assert "No displacement was removed." not in (tmp_path / "r.html").read_text()


def test_an_empty_woodland_inventory_says_nothing_of_trees(run, tmp_path):
    write_tables(tmp_path / "woods.gpkg", [Table("woods", "MultiPolygon", {}, [])], "EPSG:27700")
    write_layer(tmp_path / "area.gpkg", [SHEET])
    said = run("compare old.gpkg woods.gpkg --area area.gpkg")[1]
    assert "0.60 ha lost" in said and "old trees" not in said


def test_a_mistyped_result_is_not_there(run):
    assert "There is no file odl.gpkg" in run("sample odl.gpkg")[1]


def test_an_inventory_is_never_taken_for_an_earlier_output(run, provider, tmp_path):
    write_csv(tmp_path / "council.csv", "longitude,latitude", [(-0.98, 53.86)])
    assert "did not make" in run("save old.gpkg -o council.csv")[1]
    oaks = trees(PLACES, species="Oak", girth=1.5)
    inventory = write_layer(tmp_path / "council.shp", oaks, driver="ESRI Shapefile")
    inputs = own_layers(tmp_path / "old.gpkg", "OLD_TREES", "OLD_WOODLAND")
    assert "did not make" in run("save old.gpkg -o council.SHP")[1]
    with pytest.raises(QgsProcessingException, match="did not make"):
        processing.run("yolso:compare", inputs | {"NEW_TREES": inventory, "TREES": inventory})
    for name in ("change.xlsx", "change.ods", "change.shp") * 2:
        processing.run(
            "yolso:compare", inputs | {"NEW_TREES": inventory, "TREES": str(tmp_path / name)}
        )
