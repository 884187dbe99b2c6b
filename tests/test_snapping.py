import numpy as np
import processing
import pytest
import shapely
from qgis.core import QgsProcessingException, QgsProcessingFeatureSourceDefinition

from yolso.core.detection.detect import Options
from yolso.core.features import Feature, Table
from yolso.core.raster.crs import identified, transform_geometry
from yolso.core.raster.file import FileScan
from yolso.core.review.snap import Snapper
from yolso.core.review.view import view_of
from yolso.core.vectors import read_features, write_tables


def rough(scan, trees, most_px):
    rng, true = (
        np.random.default_rng(0),
        scan.from_map(shapely.get_coordinates([t.geometry for t in trees])),
    )
    angle, reach = (
        rng.uniform(0, 2 * np.pi, len(true)),
        most_px * rng.uniform(size=len(true)) ** 0.5,
    )
    return true, scan.to_map(true + reach[:, None] * np.c_[np.cos(angle), np.sin(angle)])


def test_clicks_15_px_off_snap_to_within_4_px_on_a_real_tile(shared, model):
    path = shared / "data" / "sheets" / "se6741.tif"
    trees = [
        f
        for f in read_features(path.with_suffix(".labels.geojson"))[0]
        if f.fields["kind"] == "tree"
    ]
    scan = FileScan(path)
    snapper = Snapper(view_of(scan, model, Options()), trees[::2])
    true, clicks = rough(scan, trees[1::2], 15)
    snapped = scan.from_map(np.array([snapper.snap(tuple(xy)).xy for xy in clicks]))
    assert np.mean(np.hypot(*(snapped - true).T) <= 4) >= 0.97


def test_without_ink_or_without_templates_a_point_stays(drawn, model):
    view, tree = view_of(FileScan(drawn.path), model, Options()), drawn.trees[0].geometry.coords[0]
    for examples, place in ((drawn.trees[:9], (449_900.0, 450_000.0)), ([], tree)):
        match = Snapper(view, examples).snap(place)
        assert (match.xy, match.good) == (place, False)


@pytest.mark.parametrize("templates", [False, True])
def test_a_layer_in_another_crs_is_snapped_and_poor_matches_are_flagged(
    provider, drawn, tmp_path, templates
):
    scan, degrees = FileScan(drawn.path), identified("EPSG:4326")
    true, clicks = rough(scan, drawn.trees[:40], 10)
    places = transform_geometry(shapely.points([*clicks, (449_000, 450_000)]), drawn.crs, degrees)
    rows = [Feature(place, {"név": f"n°{index}"}) for index, place in enumerate(places)]
    write_tables(tmp_path / "rough.gpkg", [Table("rough", "Point", {"név": str}, rows)], degrees)
    write_tables(
        tmp_path / "good.gpkg",
        [Table("good", "Point", {"class": str}, drawn.trees[40:])],
        drawn.crs,
    )
    result = processing.run(
        "yolso:snaplabels",
        {
            "INPUT": str(drawn.path),
            "POINTS": str(tmp_path / "rough.gpkg"),
            "TEMPLATES": str(tmp_path / "good.gpkg") if templates else None,
            "OUTPUT": str(tmp_path / "snapped.gpkg"),
        },
    )
    snapped, crs = read_features(result["OUTPUT"])
    assert crs == degrees
    assert [f.fields["név"] for f in snapped] == [f.fields["név"] for f in rows]
    poor = [index for index, f in enumerate(snapped) if f.fields["poor_match"]]
    assert len(poor) == result["POOR"] and 40 in poor
    assert all(snapped[index].geometry == places[index] for index in poor)
    back = transform_geometry(np.array([f.geometry for f in snapped[:40]]), degrees, drawn.crs)
    assert np.median(np.hypot(*(scan.from_map(shapely.get_coordinates(back)) - true).T)) < 3


def test_points_of_another_place_are_refused(provider, drawn, tmp_path):
    far = [Feature(shapely.Point(300_000, 300_000), {})]
    write_tables(tmp_path / "far.gpkg", [Table("far", "Point", {}, far)], drawn.crs)
    parameters = {
        "INPUT": str(drawn.path),
        "POINTS": str(tmp_path / "far.gpkg"),
        "OUTPUT": str(tmp_path / "out.gpkg"),
    }
    with pytest.raises(QgsProcessingException, match="None of the points lie on drawn"):
        processing.run("yolso:snaplabels", parameters)
    assert not (tmp_path / "out.gpkg").exists()


def snap(drawn, points, output):
    job = {"INPUT": str(drawn.path), "MODEL": "os2500.npz", "OUTPUT": str(output)}
    return processing.run("yolso:snaplabels", job | {"POINTS": points, "TEMPLATES": points})


def own_points(drawn, path, **values):
    rows = [Feature(tree.geometry, values) for tree in drawn.trees[:3]]
    table = Table("own", "Point", dict.fromkeys(values, str), rows)
    write_tables(path, [table], drawn.crs, "ESRI Shapefile")
    return str(path)


def test_a_users_field_whose_name_is_needed_is_numbered(provider, drawn, tmp_path):
    points = own_points(drawn, tmp_path / "own.shp", Match="tithe map", fid="T7", geom="round")
    for output in (tmp_path / "once.gpkg", tmp_path / "twice.gpkg"):
        points = snap(drawn, points, output)["OUTPUT"]
        fields = read_features(points)[0][0].fields
        assert list(fields) == ["Match_2", "fid_2", "geom_2", "match", "poor_match"]
        assert list(fields.values())[:3] == ["tithe map", "T7", "round"]


@pytest.mark.parametrize("name", ["snapped.gpkg", "snapped.shp"])
def test_snapping_some_points_in_place_does_not_drop_the_others(provider, drawn, tmp_path, name):
    snapped = snap(drawn, own_points(drawn, tmp_path / "own.shp"), tmp_path / name)["OUTPUT"]
    with pytest.raises(QgsProcessingException, match="Only some of the points"):
        snap(drawn, QgsProcessingFeatureSourceDefinition(snapped, featureLimit=2), snapped)
    assert len(read_features(snap(drawn, snapped, snapped)["OUTPUT"])[0]) == 3
