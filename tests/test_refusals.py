"""Bad input to the command line, under caps on memory, time and file size."""

import resource
import subprocess
import sys

import pytest
from osgeo import gdal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def refused(source, out, *more, file_bytes=resource.RLIM_INFINITY):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes,) * 2)

    out.mkdir()
    command = [sys.executable, "-m", "yolso", "detect", source, "-o", out / "out.gpkg", *more]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert list(out.iterdir()) == []
    return done.stderr


def vrt(path, side, transform="450000, 0.2, 0, 451000, 0, -0.2", crs="EPSG:27700"):
    path.write_text(
        f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}"><SRS>{crs}</SRS>'
        f'<GeoTransform>{transform}</GeoTransform><VRTRasterBand dataType="Byte"/></VRTDataset>'
    )
    return path


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"side": 400_000}, "limit for one run is 2,500 km²"),
        ({"side": 2_000_000_000}, "limit"),
        (
            {"side": 1000, "transform": "450000, 0.00001, 0, 451000, 0, -0.00001"},
            "limit is 1,500 px",
        ),
        ({"side": 1000, "transform": "450000, 0, 0, 451000, 0, 0"}, "no size"),
        ({"side": 1000, "crs": "EPSG:4326"}, "Is the CRS right"),
    ],
)
def test_absurd_rasters_are_refused(settings, cause, tmp_path):
    assert cause in refused(vrt(tmp_path / "in.vrt", **settings), tmp_path / "out")


def test_a_vector_layer_is_named_as_one(tmp_path):
    (tmp_path / "in.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    assert "is a vector layer" in refused(tmp_path / "in.geojson", tmp_path / "out")


def test_a_missing_file_is_named(tmp_path):
    assert "gone.tif does not exist" in refused(tmp_path / "gone.tif", tmp_path / "out")


def test_a_truncated_sheet_leaves_no_output(drawn, tmp_path):
    gdal.Translate(str(path := tmp_path / "cut.tif"), str(drawn.path))
    path.write_bytes(path.read_bytes()[:2_000_000])
    assert "cut short" in refused(path, tmp_path / "out")


def test_a_full_disk_leaves_no_output(drawn, tmp_path):
    assert "Cannot write" in refused(drawn.path, tmp_path / "out", file_bytes=40_000)
