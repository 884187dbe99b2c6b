"""Small maps and labels for the dataset and evaluation tests."""

import numpy as np
import shapely
from osgeo import gdal

from yolso.core.features import Feature
from yolso.core.feedback import Feedback
from yolso.core.raster.crs import identified
from yolso.core.raster.file import FileScan

BNG = identified("EPSG:27700")
WEST, NORTH, STEP = 450_000, 451_000, 0.25
UPRIGHT = WEST, STEP, 0, NORTH, 0, -STEP


class Log(Feedback):
    def __init__(self):
        self.warnings = []

    def warn(self, message):
        self.warnings.append(message)


def small_map(path, seed=0, side=400, colour=False, geotransform=UPRIGHT, crs=BNG, gcps=()):
    """Specks of ink on pale paper, 100 m across by default."""
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((3 if colour else 1, side, side)) < 0.03, 10, 240)
    path.parent.mkdir(parents=True, exist_ok=True)
    with gdal.GetDriverByName("GTiff").Create(str(path), side, side, len(values)) as file:
        if gcps:
            file.SetGCPs([gdal.GCP(*row) for row in gcps], crs)
        elif geotransform:
            file.SetGeoTransform(geotransform)
            file.SetProjection(crs)
        file.WriteArray((values if colour else values[0]).astype(np.uint8))
    return FileScan(path)


def on(scan, geometry, kind=None, **fields):
    """From the scan's pixels to its map coordinates: a feature, if it is given a class."""
    shape = shapely.Point(geometry) if isinstance(geometry, tuple) else geometry
    placed = shapely.transform(shape, scan.to_map)
    return placed if kind is None else Feature(placed, {"class": kind, **fields})


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.relative_to(folder).parts[0].startswith(".")
    }


def assert_same_labels(trees, woodland, expected, within):
    def rows(features):
        return sorted((f.fields["class"], f.geometry.x, f.geometry.y) for f in features)

    def ground(woods, name):
        return shapely.union_all([w.geometry for w in woods if w.fields["class"] == name])

    got, wanted = rows(trees), rows(expected.trees)
    assert [row[0] for row in got] == [row[0] for row in wanted]
    assert np.allclose([r[1:] for r in got], [r[1:] for r in wanted], rtol=0, atol=within)
    names = {wood.fields["class"] for wood in expected.woodland}
    assert {wood.fields["class"] for wood in woodland} == names
    for name in names:
        truth = ground(expected.woodland, name)
        assert (ground(woodland, name) ^ truth).area <= truth.length * within
