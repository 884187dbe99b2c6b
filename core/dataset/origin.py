"""What a dataset remembers of the map that a sheet is exported from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely

from ..addresses import map_identity, public_name
from ..raster.scan import Scan
from ..raster.web import WebScan
from ..vectors import read_features
from .labels import area_of, shapes
from .manifest import read_manifest
from .naming import PIECE_MARK
from .pixels import source_digest


@dataclass(frozen=True)
class Origin:
    name: str
    sources: tuple[str, ...]
    """Its digest, then any that release 0.1.0 gave it."""
    georeferenced: bool
    symbol_size: float | None = None
    dataset: Path | None = None
    """Where the scan is itself a dataset's picture, as it is after an import."""
    checked: Any = None
    """Of such a picture. The rest of it is only border."""
    is_web: bool = False


def origin_of(scan: Scan, name: str, address: str) -> Origin:
    path = Path(getattr(scan, "path", "")).resolve()
    for folder in path.parents[:2] if path.is_file() else ():
        manifest, file = read_manifest(folder), path.relative_to(folder).as_posix()
        for stem, entry in manifest.sheets.items() if manifest else ():
            if file in entry.files:
                # One of several pictures is not the whole sheet, so it must not replace it.
                if any(PIECE_MARK in other for other in entry.files):
                    return Origin(
                        path.stem, (source_digest(scan),), entry.georeferenced, entry.symbol_size
                    )
                checked = checked_in(folder / f"{stem}_checked.shp")
                return Origin(
                    stem, (entry.source,), entry.georeferenced, entry.symbol_size, folder, checked
                )
    name, digest = public_name(name or scan.name, address), source_digest(scan, address)
    if isinstance(scan, WebScan):
        return Origin(name, (map_identity(address or scan.name), digest), True, is_web=True)
    return Origin(name, (digest,), scan.georeferenced)


def checked_in(path: Path) -> Any:
    if not path.is_file():
        return None
    return area_of(shapely.GeometryCollection(list(shapes(read_features(path)[0]))))
