"""Polygons for formats that know only single rings."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from ..arrays import Floats
from .labels import area_of


def single_ring(polygon: Any) -> Floats:
    """A closed ring that reaches each hole by a slit, so that filling it leaves the holes out."""
    polygon = shapely.geometry.polygon.orient(polygon)
    outer = shapely.get_coordinates(polygon.exterior)
    detours: list[list[Floats]] = [[] for _ in outer]
    nearest = KDTree(outer[:-1])
    for hole in polygon.interiors:
        corners = shapely.get_coordinates(hole)[:-1]
        distance, start = nearest.query(corners)
        corners = np.roll(corners, -distance.argmin(), axis=0)
        at = start[distance.argmin()]
        detours[at] += [corners, corners[:1], outer[at : at + 1]]
    return np.concatenate([p for n, more in enumerate(detours) for p in (outer[n : n + 1], *more)])


def filled(ring: Floats) -> Any:
    """What a ring encloses by the even-odd rule, though it cross itself or have slits."""
    if len(ring) < 3:
        return shapely.Polygon()
    polygon = shapely.Polygon(ring)
    if polygon.is_valid:
        return polygon
    faces = shapely.get_parts(shapely.polygonize([shapely.node(polygon.exterior)]))
    probes = shapely.get_coordinates(shapely.point_on_surface(faces))
    return area_of(shapely.union_all(faces[shapely.contains_xy(polygon, *probes.T)]))
