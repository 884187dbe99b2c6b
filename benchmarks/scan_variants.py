"""One sheet as it might have been scanned, saved and georeferenced. Tests use these too."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from scipy import ndimage

from ..core.arrays import Array, Floats
from ..core.detection.detect import Options
from ..core.raster.crs import transform
from ..core.raster.file import FileScan

_FEET = (
    "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 "
    "+ellps=airy +towgs84=446.448,-125.157,542.06,0.15,0.247,0.842,-20.489 +units=ft"
)
_TILED = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1"]


@dataclass
class Variant:
    path: Path
    options: Options = field(default_factory=Options)
    crs: str = ""
    """What the user set on the layer."""
    to_original: Callable[[Floats], Floats] | None = None
    """For a variant that has lost its place on the map."""


class Original:
    def __init__(self, path: Path, folder: Path) -> None:
        gdal.UseExceptions()
        self.scan, self.folder = FileScan(path), folder
        self.grey = self.scan.read(self.scan.pixels)[0]
        self.shape = self.grey.shape
        self.rng = np.random.default_rng(0)

    def located(self, variant: Variant, xy: Floats, crs: str) -> Floats:
        return variant.to_original(xy) if variant.to_original else transform(xy, crs, self.scan.crs)

    def memory(self, bands: Array, nodata: float | None = None, margin: int = 0) -> Any:
        from osgeo import gdal_array

        dataset = gdal.GetDriverByName("MEM").CreateCopy("", gdal_array.OpenArray(bands))
        x, y = self.scan.to_map(np.array([(-margin, -margin)], float))[0]
        placing = self.scan.geotransform
        dataset.SetGeoTransform((x, *placing[1:3], y, *placing[4:]))
        dataset.SetProjection(self.scan.crs)
        for index in range(dataset.RasterCount if nodata is not None else 0):
            dataset.GetRasterBand(index + 1).SetNoDataValue(nodata)
        return dataset

    def save(self, dataset: Any, name: str = "v.tif", *creation: str, **more: Any) -> Variant:
        creation = creation or (tuple(_TILED) if name.endswith(".tif") else ())
        gdal.Translate(str(self.folder / name), dataset, creationOptions=list(creation), **more)
        return Variant(self.folder / name)

    def tiff(self, bands: Array, nodata: float | None = None, margin: int = 0) -> Variant:
        return self.save(self.memory(bands, nodata, margin))

    def warped(self, crs: str, bands: Array | None = None, **more: Any) -> Variant:
        source = self.memory(self.grey if bands is None else bands)
        return self.save(
            gdal.Warp("", source, format="MEM", dstSRS=crs, resampleAlg="bilinear", **more)
        )

    def with_world_file(self, bands: Array, name: str, *creation: str) -> Variant:
        """Nothing records the CRS."""
        variant = self.save(self.memory(bands), name, "WORLDFILE=YES", *creation)
        Path(f"{variant.path}.aux.xml").unlink(missing_ok=True)
        return variant

    def palette(
        self,
        indices: Array,
        colours: list[tuple[int, ...]],
        *creation: str,
        nodata: int | None = None,
    ) -> Variant:
        dataset, table = self.memory(indices.astype(np.uint8), nodata), gdal.ColorTable()
        for index, colour in enumerate(colours):
            table.SetColorEntry(index, colour)
        dataset.GetRasterBand(1).SetColorTable(table)
        return self.save(dataset, "v.tif", *creation)

    def smooth(self, side: int, low: float, high: float) -> Array:
        coarse = self.rng.uniform(low, high, (side, side)).astype(np.float32)
        fine = ndimage.zoom(coarse, np.ceil(np.divide(self.shape, 4 * side)), order=1)
        return fine.repeat(4, 0).repeat(4, 1)[: self.shape[0], : self.shape[1]]

    def printed(self, paper: Array, ink: tuple[int, int, int], noise: float = 0) -> Array:
        share = self.grey / np.float32(255)
        colours = paper * share + np.reshape(ink, (3, 1, 1)).astype(np.float32) * (1 - share)
        grain = self.rng.standard_normal(self.shape, np.float32) * noise
        return (colours + grain).clip(0, 255).astype(np.uint8)

    @cached_property
    def sepia(self) -> Array:
        return self.printed(_colour(226, 205, 160), (70, 50, 35), noise=3)

    def stained(self) -> Array:
        stains = np.where(self.smooth(14, 0, 1) > 0.75, np.float32(0.72), 1)
        light = self.smooth(3, 0.6, 1) * stains
        return (self.printed(_colour(235, 220, 185), (60, 50, 40), 5) * light).astype(np.uint8)

    def washed(self) -> Array:
        washes = np.array(
            [(240, 238, 225), (224, 158, 175), (140, 185, 215), (232, 205, 140)], np.float32
        )
        patches = (self.smooth(25, 0, 1) * 9).astype(int) % len(washes)
        return self.printed(washes.T[:, patches], (75, 72, 68), noise=2)

    def collar(self, value: int, nodata: float | None = None) -> Variant:
        bands = np.pad(self.sepia, ((0, 0), (300, 300), (300, 300)), constant_values=value)
        return self.tiff(bands, nodata, margin=300)

    def rotated(self, degrees: float, skew: float = 0, squash: float = 1) -> Variant:
        """Scanned askew, with georeferencing that puts it right."""
        step, angle = self.scan.geotransform[1], np.radians(degrees)
        cos, sin = np.cos(angle), np.sin(angle)
        axes = np.array([[cos, -sin], [sin, cos]]) @ [[1, skew], [0, -squash]] * step
        corners = np.linalg.solve(axes, np.array(self.scan.footprint().exterior.coords).T)
        (x, y), size = axes @ corners.min(axis=1), np.ptp(corners, axis=1).astype(int) + 1
        target = gdal.GetDriverByName("MEM").Create("", *map(int, size))
        target.SetGeoTransform((x, *axes[0], y, *axes[1]))
        target.SetProjection(self.scan.crs)
        gdal.Warp(target, self.memory(self.grey), resampleAlg="bilinear")
        return self.save(target)

    def control_points(self) -> Variant:
        turned = FileScan(self.rotated(4).path)
        pixels = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (0.4, 0.6)]) * turned.pixels.bounds[2:]
        points = [
            gdal.GCP(*place, 0, *pixel)
            for place, pixel in zip(turned.to_map(pixels), pixels, strict=True)
        ]
        return self.save(turned.path, "gcp.tif", GCPs=points, outputSRS=self.scan.crs)

    def crs_set_by_user(self) -> Variant:
        feet = self.warped(_FEET)
        variant = self.save(str(feet.path), "wrong.tif", outputSRS="EPSG:3857")
        return Variant(variant.path, crs=_FEET)

    def not_georeferenced(self) -> Variant:
        variant = self.with_world_file(self.grey, "v.png", "ZLEVEL=1")
        variant.path.with_suffix(".wld").unlink()
        options = Options(symbol_size=24 / 2.362 / self.scan.geotransform[1])
        return Variant(variant.path, options, to_original=lambda xy: self.scan.to_map(xy * (1, -1)))

    def awkward_path(self) -> Variant:
        folder = self.folder / "cartes d'été & plans"
        folder.mkdir(exist_ok=True)
        return Variant(Path(shutil.copy(self.scan.path, folder / "Sheet ŵ 1.TIF")))

    def vrt(self) -> Variant:
        return self.save(str(self.tiff(self.grey).path), "v.vrt")

    def resized(self, percent: int) -> Variant:
        return self.save(
            self.memory(self.grey),
            widthPct=percent,
            heightPct=percent,
            resampleAlg="average" if percent < 100 else "bilinear",
        )


def _colour(*rgb: int) -> Array:
    return np.reshape(rgb, (3, 1, 1)).astype(np.float32)


def _scaled(o: Original, ink: float, paper: float, kind: type) -> Array:
    return (ink + o.grey * np.float32((paper - ink) / 255)).astype(kind)


def _with_margin(bands: Array, value: float) -> Array:
    return np.pad(bands, 200, constant_values=value)


def _rgba(o: Original, colours: Array, opacity: Array, margin: int = 0) -> Variant:
    bands = np.pad(np.concatenate([colours, opacity[None]]), ((0, 0), (margin,) * 2, (margin,) * 2))
    return o.save(
        o.memory(bands, margin=margin),
        "v.tif",
        *_TILED,
        "PHOTOMETRIC=RGB",
        "ALPHA=YES",
        colorInterpretation=["red", "green", "blue", "alpha"],
    )


_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_ONE_BIT = "NBITS=1", "COMPRESS=CCITTFAX4"

VARIANTS: dict[str, Callable[[Original], Variant]] = {
    "1-bit, 0 is white": lambda o: o.palette(o.grey < 128, [_WHITE, _BLACK], *_ONE_BIT),
    "1-bit, 0 is black": lambda o: o.palette(o.grey >= 128, [_BLACK, _WHITE], *_ONE_BIT),
    "1-bit, negative": lambda o: o.palette(o.grey < 128, [_BLACK, _WHITE], *_ONE_BIT),
    "0 and 1, no palette": lambda o: o.tiff((o.grey < 128).astype(np.uint8)),
    "palette, nodata is ink": lambda o: o.palette(
        o.grey < 128, [(230, 220, 190), _BLACK], nodata=1
    ),
    "grey": lambda o: o.tiff(o.grey),
    "grey, negative": lambda o: o.tiff(~o.grey),
    "grey, faint": lambda o: o.tiff(_scaled(o, 175, 215, np.uint8)),
    "grey, nodata is ink": lambda o: o.tiff(o.grey, 0),
    "grey, nodata is paper": lambda o: o.tiff(o.grey, 255),
    "16-bit, full range, nodata is ink": lambda o: o.tiff(o.grey * np.uint16(257), 0),
    "16-bit, narrow range, nodata collar": lambda o: o.tiff(
        _with_margin(_scaled(o, 30_000, 31_000, np.uint16), 0), 0, 200
    ),
    "16-bit colour, 12 bits used": lambda o: o.tiff(o.sepia.astype(np.uint16) * 16),
    "float, NaN collar": lambda o: o.tiff(
        _with_margin(_scaled(o, 0, 1, np.float32), np.nan), None, 200
    ),
    "float, negative, -9999 collar": lambda o: o.tiff(
        _with_margin(_scaled(o, 5, -3, np.float32), -9999), -9999, 200
    ),
    "RGBA, clear collar": lambda o: _rgba(o, o.sepia, np.full(o.shape, 255, np.uint8), 300),
    "RGBA, clear paper": lambda o: _rgba(o, np.zeros((3, *o.shape), np.uint8), ~o.grey),
    "sepia": lambda o: o.tiff(o.sepia),
    "stains and uneven light": lambda o: o.tiff(o.stained()),
    "hand-coloured": lambda o: o.tiff(o.washed()),
    "white collar": lambda o: o.collar(255),
    "black collar": lambda o: o.collar(0),
    "COG": lambda o: o.save(o.memory(o.sepia), "v.tif", "COMPRESS=JPEG", format="COG"),
    "VRT": Original.vrt,
    "JPEG 2000": lambda o: o.save(o.memory(o.grey), "v.jp2", "QUALITY=10"),
    "GeoPackage": lambda o: o.save(str(o.warped(o.scan.crs).path), "v.gpkg"),
    "MBTiles": lambda o: o.save(o.memory(o.grey), "v.mbtiles", "ZLEVEL=1"),
    "JPEG and world file": lambda o: o.with_world_file(o.sepia, "v.jpg", "QUALITY=40"),
    "PNG and world file": lambda o: o.with_world_file(o.grey, "v.png", "ZLEVEL=1"),
    "TIFF and world file": lambda o: o.save(
        o.memory(o.grey), "v.tif", "PROFILE=BASELINE", "TFW=YES"
    ),
    "spaces and accents": Original.awkward_path,
    "degrees": lambda o: o.warped("EPSG:4326"),
    "Web Mercator": lambda o: o.warped("EPSG:3857", o.sepia, dstAlpha=True),
    "feet": lambda o: o.warped(_FEET),
    "CRS set by the user": Original.crs_set_by_user,
    "rotated 30°": lambda o: o.rotated(30),
    "rotated 90°": lambda o: o.rotated(90),
    "skewed, pixels not square": lambda o: o.rotated(0, 0.1, 1.4),
    "control points": Original.control_points,
    "not georeferenced": Original.not_georeferenced,
    "half the resolution": lambda o: o.resized(50),
    "finer resolution": lambda o: o.resized(150),
}
