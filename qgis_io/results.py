"""Which layers belong together as one result, and what it says of itself."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsGeometry,
    QgsMapLayer,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..core.errors import YolsoError
from ..core.results.description import Description
from ..core.results.package import descriptions, open_package, union
from ..core.results.schema import (
    CANDIDATES,
    CHECKED,
    POINT_FIELDS,
    POINTS,
    TABLES,
    TREES,
    WOODLAND,
    WOODS,
)
from .geometry import moved, to_shapely
from .maps import is_map_of
from .project import layers_from_top, project, rasters

ROLE, _KEY, _RASTER = "yolso/role", "yolso/run", "yolso/raster"
"""Properties of a layer: its table's role, its result's key, and the id of its map's layer."""
_DESCRIPTION, _SEARCHED = "yolso/description", "yolso/searched"
"""For layers in formats that have no place for these."""


@dataclass
class Result:
    key: str
    """It stays the same when the result is copied into a GeoPackage."""
    description: Description
    path: Path | None = None
    """The GeoPackage that has its description and its anchor, if one does."""
    layers: dict[str, QgsVectorLayer] = field(default_factory=dict)
    """By role, those that are loaded."""

    @property
    def anchor(self) -> QgsVectorLayer:
        """The layer that gives the result its CRS."""
        return next(self.layers[r] for r in (TREES, WOODLAND, CANDIDATES) if r in self.layers)

    def is_reviewable(self) -> bool:
        return bool(self.layers.keys() & {TREES, CANDIDATES, WOODLAND})

    def is_same_as(self, other: "Result") -> bool:
        """Processing changes a key as it tags the layers, and a duplicate may stand in for one."""
        return self.key == other.key or self.anchor in other.layers.values()

    def raster(self) -> QgsRasterLayer | None:
        """The map that it was found on, if that is in the project."""
        tagged = project().mapLayer(self.anchor.customProperty(_RASTER, ""))
        known = tagged if isinstance(tagged, QgsRasterLayer) else None
        same = [raster for raster in rasters() if is_map_of(raster, self.description)]
        return known if known in same or not same else same[0]

    def searched(self) -> list[Any]:
        """The ground that was searched, in parts that may overlap. Empty if it is unknown."""
        if self.path:
            with open_package(self.path, self.description) as package:
                return list(package.searched().values())
        wkb = self.anchor.customProperty(_SEARCHED, "")
        return [shapely.from_wkb(wkb)] if wkb else []

    def ground(self, role: str = CHECKED) -> Any:
        """All the polygons of a table, with any unsaved edits, whether or not it is loaded."""
        if role in self.layers:
            shapes = (f.geometry() for f in self.layers[role].getFeatures() if f.hasGeometry())
            return union(map(to_shapely, shapes))
        if not (self.path and role in self.description.tables):
            return shapely.Polygon()
        with open_package(self.path, self.description) as package:
            return union(row.geometry for row in package.rows(role).values())


def tag(layer: QgsMapLayer, role: str, key: str, raster_id: str = "") -> None:
    layer.setCustomProperty(_KEY, key)
    layer.setCustomProperty(_RASTER, raster_id)
    layer.setCustomProperty(ROLE, role)


def attach_description(layer: QgsMapLayer, description: Description, searched: Any) -> None:
    layer.setCustomProperty(_DESCRIPTION, description.to_json())
    layer.setCustomProperty(_SEARCHED, "" if searched is None else searched.wkb_hex)


def find_results(layers: Iterable[QgsMapLayer] | None = None) -> list[Result]:
    """Among these layers, or the project's from the oldest. Call it on the main thread."""
    in_file, members = cache(_readable_descriptions), []
    for layer in layers_from_top() if layers is None else layers:
        if isinstance(layer, QgsVectorLayer) and layer.isValid() and layer.isSpatial():
            members += _memberships(layer, in_file)
    # A table that was added by hand joins those of its file that were loaded as a result.
    keys = {home: key for layer, _, home, _ in members if (key := layer.customProperty(_KEY))}
    found: dict[str, Result] = {}
    for layer, role, home, own in sorted(members, key=lambda each: list(TABLES).index(each[1])):
        key = keys.get(home, home)
        result = found.setdefault(key, replace(own, key=key))
        result.layers.setdefault(role, layer)
    # A new result goes to the top of the Layers panel, and a duplicated layer under its original.
    in_order = dict.fromkeys(keys.get(home, home) for _, _, home, _ in reversed(members))
    return [_completed(found[key]) for key in in_order if found[key].is_reviewable()]


def result_of(layer: QgsVectorLayer) -> Result | None:
    """The result that a layer is part of, which need not be in the project."""
    results = find_results([layer, *layers_from_top()])
    return next((result for result in results if layer in result.layers.values()), None)


def map_under(result: Result, chosen: QgsRasterLayer | None) -> QgsRasterLayer | None:
    """For labels that do not name their map: the chosen one or, if they lie elsewhere, another."""
    box = QgsGeometry.fromRect(result.anchor.extent())
    files = [raster for raster in rasters() if raster.providerType() == "gdal"]
    for raster in filter(None, [chosen, *files]):
        with suppress(YolsoError):
            if moved(box, result.anchor.crs(), raster.crs()).intersects(raster.extent()):
                return raster
    return None


def file_of(layer: QgsMapLayer) -> Path | None:
    path = _source_parts(layer).get("path")
    return Path(path).absolute() if path else None


def source_of(layer: QgsVectorLayer) -> str:
    """One spelling for a layer's file and table, whatever its filter."""
    table = _source_parts(layer).get("layerName")
    return f"{file_of(layer)}|layername={table}" if table else str(file_of(layer) or "")


def _source_parts(layer: QgsMapLayer) -> dict[str, Any]:
    registry: Any = QgsProviderRegistry.instance()
    return dict(registry.decodeUri("ogr", layer.source())) if layer.providerType() == "ogr" else {}


def _readable_descriptions(path: Path) -> list[Description]:
    try:
        return descriptions(path)
    except YolsoError:
        return []


def _memberships(layer: QgsVectorLayer, in_file: Any) -> list[tuple[Any, str, str, Result]]:
    """None or one: the layer, its role, where it is kept, and what is known of its result."""
    path = file_of(layer)
    if layer.wkbType() == Qgis.WkbType.MultiPoint:
        return []
    for description in in_file(path) if path else ():
        name = _source_parts(layer).get("layerName") or _opened_table(layer)
        for role, table in description.tables.items():
            if table == name and role in TABLES:
                return [(layer, role, f"{path}#{description.id}", Result("", description, path))]
    role, stated = layer.customProperty(ROLE, ""), layer.customProperty(_DESCRIPTION, "")
    is_labels = role in (*POINTS, *WOODS)
    if role not in TABLES or (is_labels and not set(POINT_FIELDS) <= set(layer.fields().names())):
        return []
    description = Description.from_json(stated) if stated else Description("", id="", version=1)
    return [(layer, role, layer.id(), Result("", description))]


def _opened_table(layer: QgsVectorLayer) -> str:
    """A source that names no table opens the first."""
    provider: Any = layer.dataProvider()
    return str(provider.subLayers()[0].split(provider.sublayerSeparator())[1])


def _completed(result: Result) -> Result:
    """Release 0.1.0 kept a result's title, classes and map only in its layers."""
    if (old := result.description).version == 1:
        inside = re.fullmatch(r"[^(]+ \((.+)\)", result.anchor.name())
        result.description = replace(
            old,
            title=inside[1] if inside else old.title or result.anchor.name(),
            point_classes=_legend(result, POINTS),
            region_classes=_legend(result, WOODS),
            map_file=result.anchor.customProperty("yolso/raster_file", ""),
        ).with_classes(old.point_classes, old.region_classes)
    return result


def _legend(result: Result, roles: Iterable[str]) -> tuple[str, ...]:
    for renderer in (result.layers[role].renderer() for role in roles if role in result.layers):
        if isinstance(renderer, QgsCategorizedSymbolRenderer) and "class" in (
            renderer.classAttribute()
        ):
            values = (category.value() for category in renderer.categories())
            return tuple(value for value in values if value and isinstance(value, str))
    return ()
