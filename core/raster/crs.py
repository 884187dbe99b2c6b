"""Coordinate systems, held as WKT. The empty string is an unknown one, taken to be in metres."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import numpy as np
import shapely
from osgeo import osr

from ..arrays import Floats
from ..errors import RasterError
from ..gdal_calls import gdal_errors

_TRUE_SCALE_WITHIN = 0.02
_UPRIGHT_WITHIN = 0.14


def spatial_reference(crs: str) -> Any:
    """From WKT or a code such as EPSG:27700, always with x before y."""
    with gdal_errors(RasterError, f"Unknown coordinate system {crs[:60]}"):
        reference = osr.SpatialReference()
        reference.SetFromUserInput(crs)
        reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        return reference


@lru_cache(maxsize=64)
def identified(crs: str) -> str:
    """One spelling for each system, with its EPSG code if the file left that out."""
    if not crs:
        return ""
    reference = spatial_reference(crs)
    with gdal_errors(RasterError, "Unknown coordinate system"):
        if not reference.GetAuthorityCode(None):
            matches = [match for match, confidence in reference.FindMatches() if confidence >= 70]
            reference = matches[0] if matches else reference
        if reference.GetAuthorityName(None) == "EPSG":
            reference = spatial_reference(f"EPSG:{reference.GetAuthorityCode(None)}")
        return str(reference.ExportToWkt(["FORMAT=WKT2_2019"]))


def transform(xy: Floats, source: str, target: str) -> Floats:
    """Points as (n, 2). They stay as they are if either system is unknown."""
    if source == target or not source or not target or not len(xy):
        return xy
    moved = _proj_thread(os.getpid()).submit(_transformed, xy, source, target).result()
    if not np.isfinite(moved[:, :2]).all():
        (x, y), name = xy[0], spatial_reference(source).GetName()
        raise RasterError(f"({x:.6g}, {y:.6g}) is not a place in {name}. Is the CRS right?")
    return moved[:, :2]


def transform_geometry(geometry: Any, source: str, target: str) -> Any:
    return shapely.transform(geometry, lambda xy: transform(xy, source, target))


def ground_axes(crs: str, at: Floats) -> Floats:
    """Metres east and north (columns) for one unit along x and along y (rows), near a point."""
    geographic, radius, flattening, unit = _figure(crs)
    if not geographic:
        return np.eye(2) * unit
    nudge = 1 / unit
    probes = at + np.array([(0, 0), (nudge, 0), (0, nudge)])
    places = transform(probes, crs, geographic) * (_figure(geographic)[3] / radius)
    if abs(latitude := places[0, 1]) > np.pi / 2:
        raise RasterError(
            f"({at[0]:.6g}, {at[1]:.6g}) is not a place in degrees. Is the CRS right?"
        )
    squash = flattening * (2 - flattening)
    curve = 1 - squash * np.sin(latitude) ** 2
    radii = radius * np.array([np.cos(latitude) / curve**0.5, (1 - squash) / curve**1.5])
    return (places[1:] - places[0]) * radii / nudge


def true_plane(crs: str, at: Floats) -> tuple[str, float]:
    """A system that is true to scale and north-up near a point, and its unit in metres."""
    geographic, radius, _, unit = _figure(crs)
    error = np.abs(ground_axes(crs, at) / unit - np.eye(2))
    projected = not crs or not spatial_reference(crs).IsGeographic()
    if projected and error.diagonal().max() < _TRUE_SCALE_WITHIN and error.max() < _UPRIGHT_WITHIN:
        return crs, unit
    place = transform(at[None], crs, geographic)[0] * (_figure(geographic)[3] / radius)
    longitude, latitude = np.degrees(place)
    with gdal_errors(RasterError, "Cannot project the map"):
        plane = spatial_reference(geographic)
        plane.SetUTM(int((longitude + 180) // 6) % 60 + 1, int(latitude >= 0))
        return plane.ExportToWkt(["FORMAT=WKT2_2019"]), 1.0


def plane_unit(crs: str) -> float:
    """In metres."""
    return _figure(crs)[3]


@lru_cache(maxsize=64)
def _figure(crs: str) -> tuple[str, float, float, float]:
    """The system's own longitude and latitude, its ellipsoid, and its nominal unit in metres."""
    if not crs:
        return "", 0, 0, 1
    reference = spatial_reference(crs)
    with gdal_errors(RasterError, "Unusable coordinate system"):
        if not (reference.IsProjected() or reference.IsGeographic()):
            return "", 0, 0, reference.GetLinearUnits()
        radius = reference.GetSemiMajor()
        flattening = 1 - reference.GetSemiMinor() / radius
        if reference.IsGeographic():
            return crs, radius, flattening, reference.GetAngularUnits() * radius
        geographic = reference.CloneGeogCS().ExportToWkt(["FORMAT=WKT2_2019"])
        return geographic, radius, flattening, reference.GetLinearUnits()


@cache
def _proj_thread(_process: int) -> ThreadPoolExecutor:
    """GDAL keeps transformations for reuse, and in 3.10 one crashes once its own thread has ended.

    A forked process needs another, since threads are not inherited.
    """
    return ThreadPoolExecutor(1, "yolso-proj")


def _transformed(xy: Floats, source: str, target: str) -> Floats:
    with gdal_errors(RasterError, "Cannot convert the coordinates. Is the CRS right? PROJ says"):
        return np.array(_transformation(source, target).TransformPoints(xy))


@lru_cache(maxsize=64)
def _transformation(source: str, target: str) -> Any:
    return osr.CoordinateTransformation(spatial_reference(source), spatial_reference(target))
