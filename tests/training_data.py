"""Small datasets for the tests of training."""

from dataclasses import replace

import numpy as np
import shapely
from osgeo import gdal

from yolso.core.dataset.export import export_sheet
from yolso.core.dataset.labels import SheetLabels
from yolso.core.dataset.sheets import Sheet
from yolso.core.features import Feature
from yolso.core.raster.file import FileScan


def sheet_of(drawn, **changes):
    checked = FileScan(drawn.path).footprint()
    labels = SheetLabels("drawn", drawn.trees, drawn.woodland, checked, drawn.crs)
    return Sheet(replace(labels, **changes), drawn.path)


def exported(folder, sheet, **options):
    export_sheet(folder, sheet.scan(), sheet.labels, **options)
    return folder


def rings(path, height=20, count=8, coloured=True):
    """A page without georeferencing. Red rings are labelled, and blue ones between them are not."""
    step = 4 * height
    y, x = np.mgrid[: step * count, : step * count]
    picture = np.full((3, *x.shape), 245, np.uint8)
    rng, trees = np.random.default_rng(0), []
    for row in range(count):
        for column in range(count):
            cx, cy = (np.array([column, row]) + rng.uniform(0.3, 0.7, 2)) * step
            ring = abs(np.hypot(x + 0.5 - cx, y + 0.5 - cy) - 0.43 * height) < 0.07 * height
            if (row + column) % 2:
                trees.append(Feature(shapely.Point(cx, -cy), {"class": "well"}))
            colour = (200, 30, 30) if (row + column) % 2 else (30, 30, 200)
            picture[:, ring] = np.array(colour if coloured else (30, 30, 30))[:, None]
    with gdal.ExceptionMgr(), gdal.GetDriverByName("GTiff").Create(str(path), *x.shape, 3) as file:
        file.WriteArray(picture)
    labels = SheetLabels(path.stem, trees, [], FileScan(path).footprint())
    return Sheet(labels, path, georeferenced=False)
