"""Opens results and plain files as surveys, and keeps a result's sample in its GeoPackage."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import YolsoError
from ..features import Feature
from ..results.description import Description
from ..results.package import Package, descriptions, open_package
from ..results.schema import BOUNDARIES, CHECKED, PARCELS, SEARCHED, TREES, WOODLAND
from ..results.words import TREE, point_noun
from .layers import FileLayer, Layer, ListLayer, tables_in
from .sample import Sample
from .survey import Survey

ROLES = TREES, WOODLAND, CHECKED, BOUNDARIES, PARCELS
"""The tables of a result that a study reads. Each is also a field of `Survey`."""
_SAMPLES = "yolso_samples"


def result_survey(
    description: Description,
    path: Path | None,
    loaded: Mapping[str, Layer] | None = None,
    searched: Iterable[Any] = (),
    crs: str = "",
) -> Survey:
    """Layers that are `loaded`, with their unsaved edits, stand in for the tables at `path`.

    `crs` is for tables that have none, as those of a map with only a world file.
    """
    layers, sample = dict(loaded or {}), None
    if path:
        stored = {role: name for role, name in description.tables.items() if role in ROLES}
        for role in stored.keys() - layers.keys():
            layers[role] = FileLayer(path, stored[role], crs if description.georeferenced else "")
        with open_package(path, description) as package:
            searched, sample = package.searched().values(), stored_sample(package)
    crs = next((layer.crs for layer in layers.values()), "")
    ground = [Feature(part, {}) for part in searched if not part.is_empty]
    return Survey(
        description.title or (path.stem if path else "the result"),
        layers.get(TREES),
        layers.get(WOODLAND),
        ListLayer("the searched ground", ground, crs) if ground else None,
        layers.get(CHECKED) or ListLayer("the checked ground", [], crs),
        layers.get(BOUNDARIES),
        layers.get(PARCELS),
        hiding=layers.get(WOODLAND),
        stored_sample=sample,
        model=description.model,
        threshold=description.threshold,
        symbol_size=description.symbol_height,
        georeferenced=description.georeferenced if description.version > 1 else None,
        noun=TREE if description.region_classes else point_noun(description.point_classes),
    )


def stored_sample(package: Package) -> bytes | None:
    if _SAMPLES not in package.database.names():
        return None
    query = f"SELECT sample FROM {_SAMPLES} WHERE result = ?"  # nosec B608
    row = package.database.execute(query, (package.description.id,)).fetchone()
    return row and row[0]


def store_sample(path: Path, description: Description, sample: Sample) -> None:
    with open_package(path, description) as package, package.database.transaction():
        if package.description.version == 1:
            package.upgrade()
        execute, row = package.database.execute, (package.description.id, sample.to_bytes())
        execute(f"CREATE TABLE IF NOT EXISTS {_SAMPLES} (result TEXT PRIMARY KEY, sample BLOB)")
        execute(f"INSERT OR REPLACE INTO {_SAMPLES} VALUES (?, ?)", row)  # nosec B608


def find_result(source: str) -> tuple[Path, Description | None]:
    """A file, and the result in it that FILE or FILE|layername=NAME means, if there is one."""
    path, table = _parts(source)
    found = descriptions(path)
    if table:
        found = [each for each in found if table.lower() in map(str.lower, each.tables.values())]
    if len(found) > 1:
        names = ", ".join(next(iter(each.tables.values())) for each in found)
        raise YolsoError(
            f'{path} holds several results: {names}. Name one, as in "{path}|layername=NAME".'
        )
    return path, next(iter(found), None)


def only_result(source: str) -> tuple[Path, Description]:
    path, description = find_result(source)
    if not path.exists():
        raise YolsoError(f"There is no file {path}.")
    if not description:
        raise YolsoError(f"{path} is not a YOLSO result in a GeoPackage.")
    return path, description


def open_layer(source: str | None, crs: str = "") -> Layer | None:
    return FileLayer(*_parts(source), crs) if source else None


def open_survey(
    source: str, woodland: str | None = None, crs: str = "", crowns: bool = False
) -> Survey:
    """A result, a saved one, or a plain layer, whose polygons are woods unless `crowns`."""
    (path, description), table = find_result(source), _parts(source)[1]
    if description:
        survey = result_survey(description, path, crs=crs)
    elif not table and {TREES, WOODLAND} & set(names := tables_in(path)) and names[1:]:
        layers: dict[str, Any] = {
            role: FileLayer(path, role, crs) for role in (*ROLES, SEARCHED) if role in names
        }
        survey = Survey(path.stem, **layers)
    else:
        layer = FileLayer(path, table, crs)
        is_woodland = not (woodland or crowns) and layer.is_of_polygons()
        survey = Survey(table or path.stem, *((None, layer) if is_woodland else (layer, None)))
    if woodland:
        return replace(survey, woodland=open_layer(woodland, crs), stored_sample=None)
    return survey


def _parts(source: str) -> tuple[Path, str | None]:
    path, _, table = source.partition("|layername=")
    return Path(path), table or None
