"""A batch's tables may be changed in any program between runs."""

import shutil

import processing
import pytest
from old_files import execute
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject
from results import contents, layer

from yolso.cli import main
from yolso.core.features import Feature
from yolso.core.results.corrections import Surroundings
from yolso.core.results.finds import Finds
from yolso.core.results.ground import ground_change
from yolso.core.results.package import open_package
from yolso.core.results.schema import table


@pytest.fixture(scope="module")
def finished(drawn, tmp_path_factory):
    """One sheet of 100 m, across a wood's edge."""
    (sheets := tmp_path_factory.mktemp("finished") / "sheets").mkdir()
    x, y = max(drawn.woodland, key=lambda wood: wood.geometry.area).geometry.centroid.coords[0]
    gdal.Translate(str(sheets / "a.tif"), str(drawn.path), projWin=[x - 50, y + 50, x + 50, y - 50])
    options = "--parcels", "--model", "os2500.npz"
    assert main(["detect", str(sheets), "-o", str(sheets.with_name("out.gpkg")), *options]) == 0
    return sheets


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copy(finished.with_name("out.gpkg"), tmp_path / "out.gpkg")


@pytest.fixture
def run(finished, out):
    return lambda *more, sheets=finished: main(
        ["detect", str(sheets), "-o", str(out), "--model", "os2500.npz", *more]
    )


def shapes(path, name):
    return sorted(feature.geometry.normalize().wkt for feature in layer(path, name))


def test_a_sheet_whose_row_was_deleted_is_searched_again(run, out):
    before = contents(out)
    execute(out, "DELETE FROM sheets")
    assert run() == 0
    assert contents(out) == before


def test_pruning_with_a_folder_of_no_sheets_removes_nothing(run, out, tmp_path, capsys):
    (folder := tmp_path / "legends").mkdir()
    gdal.Translate(str(folder / "legend.png"), gdal.GetDriverByName("MEM").Create("", 9, 9))
    before = contents(out)
    assert run("--prune", sheets=folder) == 1
    assert "None of the inputs is a georeferenced" in capsys.readouterr().err
    assert contents(out) == before


@pytest.mark.parametrize("name", ["parcels", "boundaries"])
def test_parcels_or_boundaries_that_were_dropped_are_traced_again(name, run, out):
    before = shapes(out, "parcels"), shapes(out, "boundaries")
    execute(out, f"DROP TABLE {name}")
    assert run("--parcels") == 0
    assert (shapes(out, "parcels"), shapes(out, "boundaries")) == before


def test_a_deleted_parcel_or_boundary_does_not_come_back(run, out):
    for name, size in (("parcels", "area_ha"), ("boundaries", "length_m")):
        execute(out, f"DELETE FROM {name} WHERE {size} = (SELECT max({size}) FROM {name})")
    before = len(layer(out, "parcels")), len(layer(out, "boundaries"))
    assert run("--redo") == 0
    assert (len(layer(out, "parcels")), len(layer(out, "boundaries"))) == before


REMARK = "ALTER TABLE ornament ADD remark TEXT", "UPDATE ornament SET remark = 'yew' WHERE fid = 1"


def remarks(path):
    return [stamp.fields["remark"] for stamp in layer(path, "ornament") if stamp.fields["remark"]]


def test_a_users_value_on_ornament_outlasts_a_batch(run, out):
    execute(out, *REMARK)
    before = shapes(out, "ornament")
    assert run("--redo") == 0
    assert (remarks(out), shapes(out, "ornament")) == (["yew"], before)


def test_a_users_value_on_ornament_outlasts_detecting_on_one_map(provider, finished, tmp_path):
    path, sheet = tmp_path / "one.gpkg", finished / "a.tif"
    job = {"INPUT": str(sheet), "MODEL": "os2500.npz"}
    job |= dict.fromkeys(("TREES", "WOODLAND", "ORNAMENT"), str(path))
    processing.run("yolso:detect", job)
    execute(path, *REMARK)
    before = shapes(path, "ornament")
    with pytest.raises(QgsProcessingException, match="1 corrections"):
        processing.run("yolso:detect", job)
    with open_package(path) as package:
        tables = {
            "ornament": table(
                "ornament", [Feature(s.geometry, {}) for s in layer(path, "ornament")]
            )
        }
        finds = Finds(package.description, tables, package.crs(), package.searched_on(""))
        ground_change(package, finds, Surroundings(finds.crs, symbol=12)).swap(package)
    assert (remarks(path), shapes(path, "ornament")) == (["yew"], before)


def test_the_toolbox_loads_its_own_parcels_and_not_a_namesake(
    provider, qgis_new_project, finished, out
):
    execute(out, "ALTER TABLE parcels RENAME TO tithes")
    job = {"INPUT": str(finished), "MODEL": "os2500.npz", "OUTPUT": str(out)}
    processing.run("yolso:detectsheets", job)
    execute(out, "ALTER TABLE tithes RENAME TO parcels")
    processing.runAndLoadResults("yolso:detectsheets", job | {"PARCELS": True})
    loaded = {each.source().split("=")[1] for each in QgsProject.instance().mapLayers().values()}
    assert loaded == {"trees", "woodland", "sheets", "boundaries", "parcels_2"}


def test_a_correction_outlasts_the_field_of_check_codes(run, out):
    execute(out, "UPDATE woodland SET class = 'yew'", "ALTER TABLE woodland DROP COLUMN found_as")
    before = shapes(out, "woodland")
    assert run("--redo") == 0
    assert [wood.fields["class"] for wood in layer(out, "woodland")] == ["yew"] * len(before) != []
