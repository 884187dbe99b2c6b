"""What the commands that summarise, sample and compare share."""

import argparse
from pathlib import Path

from ..core.errors import OutputError
from ..core.features import Table
from ..core.files import check_writable
from ..core.html_page import check_page
from ..core.results.description import Description
from ..core.results.writing import GEOPACKAGE, Output, write_outputs
from ..core.study.summary_report import check_spreadsheet

LAYER = "FILE[|layername=NAME]"
_DRIVERS = {".gpkg": GEOPACKAGE, ".shp": "ESRI Shapefile", ".geojson": "GeoJSON"}


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", type=Path, metavar="FILE.html", help="write the report here")
    add("--crs", default="", help="the CRS of files that have none, such as EPSG:27700")
    add(
        "--woodland-classes",
        type=lambda text: [name for name in text.split(",") if name.strip()],
        default=[],
        metavar="A,B",
        help="the classes that are woodland (default: deciduous, coniferous, mixed and the like)",
    )


def check_outputs(
    layers: Path | None, report: Path | None = None, table: Path | None = None, only: str = ""
) -> None:
    """Before the job. `only` is the one suffix that will do, if there are several tables."""
    if layers and layers.suffix.lower() not in (allowed := [only] if only else list(_DRIVERS)):
        raise OutputError(f"The name of the output, {layers}, must end in {' or '.join(allowed)}.")
    if report:
        check_page(report)
    if table:
        check_spreadsheet(table)
    if layers:
        check_writable(layers)


def write_layers(path: Path | None, tables: list[Table], crs: str, maker: str) -> None:
    if path:
        output = Output(
            path, {table.name: table for table in tables}, _DRIVERS[path.suffix.lower()]
        )
        write_outputs([output], crs, Description(maker, reviewable=False))
