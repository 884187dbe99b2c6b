"""Saving a result for other people and programs."""

from dataclasses import replace

import numpy as np
import processing
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsProcessingException,
    QgsProject,
)
from study_helpers import NAMES, box, layer, own_layers, read_csv, trees, wood, write_result

from yolso.cli import main
from yolso.core.dataset.national_grid import square_of
from yolso.core.study import saving
from yolso.core.study.grid_reference import grid_references
from yolso.core.study.sources import open_survey
from yolso.core.study.summary import summarise
from yolso.core.vectors import read_features


@pytest.fixture
def result(tmp_path):
    points = [
        *trees([(59.3, 963.4)]),
        *(tree for name in NAMES for tree in trees([(500, 500)], **{"class": name})),
    ]
    return write_result(
        tmp_path / "r.gpkg", points, [wood(box(0, 0, 99, 99))], box(0, 0, 1000, 1000)
    )


def save(result, path):
    processing.run("yolso:save", {"INPUT": own_layers(result)["TREES"], "OUTPUT": str(path)})


def test_a_csv_gives_each_trunks_place(provider, result, tmp_path):
    for _ in range(2):
        save(result, tmp_path / "out.csv")
    tree, *others = read_csv(tmp_path / "out.csv")
    assert (tree["place_of"], tree["grid_ref"], tree["y"]) == (
        "trunk",
        "SE 67059 40958",
        "440958.9",
    )
    systems = map(QgsCoordinateReferenceSystem, ("EPSG:27700", "EPSG:4326"))
    place = QgsCoordinateTransform(*systems, QgsProject.instance()).transform(467059.3, 440958.9)
    assert [float(tree["longitude"]), float(tree["latitude"])] == pytest.approx([*place], abs=1e-6)
    assert "found_as" not in tree and "fid" not in tree
    assert [row["class"].lstrip("'") for row in others] == NAMES
    assert others[0]["class"][0] == "'" and others[0]["grid_ref"] == "SE 67500 40500"
    assert read_csv(tmp_path / "out_woodland.csv")[0]["grid_ref"] == "SE 67049 40049"


def test_a_geopackage_and_shapefiles_hold_what_counts(provider, result, tmp_path):
    for name in ("out.gpkg", "out.shp") * 2:
        assert main(["save", str(result), "-o", str(tmp_path / name)]) == 0
    for source in (f"{tmp_path}/out.gpkg|layername=trees", tmp_path / "out.shp"):
        assert [tree.fields["class"] for tree in read_features(source)[0]][1:] == NAMES
    assert {path.stem for path in tmp_path.glob("*.shp")} == {"out", "out_woodland", "out_searched"}
    summary = summarise(open_survey(str(tmp_path / "out.gpkg")))
    assert summary.value("trees_km2") == pytest.approx(5, 1e-3)


def test_nothing_else_is_written_over(provider, result, tmp_path):
    (mine := tmp_path / "out_woodland.csv").write_text("wood,owner\nBig Wood,me\n")
    for path, cause in ((result, "did not make"), ("out.csv", "did not make")):
        with pytest.raises(QgsProcessingException, match=cause):
            save(result, tmp_path / path)
    assert "Big Wood" in mine.read_text() and not (tmp_path / "out.csv").exists()
    assert len(read_features(result, "trees")[0]) == 5


def test_grid_references_are_given_only_in_britain():
    places = {
        (-5.0036, 56.7969): "NN 16",  # Ben Nevis
        (-0.1246, 51.5007): "TQ 30",  # Westminster
        (-1.149, 60.155): "HU 47",  # Lerwick
        (-6.315, 49.915): "SV 90",  # Hugh Town
        (1.75, 52.48): "TM 54",  # Lowestoft
        (-5.93, 54.6): None,  # Belfast
        (1.86, 50.95): None,  # Calais
        (25.0, 42.3): None,
    }
    found = grid_references(np.array(list(places)), "EPSG:4326")
    assert [reference and reference[:5] for reference in found] == list(places.values())
    for xy in np.random.default_rng(0).integers((300, 150), (450, 900), (40, 2)) * 1000:
        (name,) = grid_references(xy[None] + 1.0, "EPSG:27700", 2)
        assert square_of(name.replace(" ", "")) == (xy[0], xy[1] + 1000)


def test_an_earlier_saves_checked_ground_does_not_pass_for_this_ones(result, tmp_path, capsys):
    earlier = replace(open_survey(str(result)), checked=layer([box(0, 0, 500, 500)]))
    for name in ("out.gpkg", "out.shp"):
        saving.save(earlier, tmp_path / name)
        assert main(["save", str(result), "-o", str(tmp_path / name)]) == 0
    summary = summarise(open_survey(str(tmp_path / "out.gpkg")))
    assert summary.value("checked_ha") is None and summary.value("trees") == 5
    assert "Not of this save: out_checked.shp" in capsys.readouterr().err
