"""yolso find"""

import argparse
from pathlib import Path
from typing import Any

from ..core.features import Feature
from ..core.feedback import Feedback
from ..core.files import check_writable, replacing
from ..core.learning.pythons import require
from ..core.raster.crs import transform_geometry
from ..core.raster.file import FileScan
from ..core.search.examples import Example, examples_from_pictures, examples_on
from ..core.search.library import add_to_library, check_library, load_library, merged
from ..core.search.options import (
    AUTOMATIC,
    DEFAULT_CONFIDENCE,
    MATERIALS,
    METHODS,
    SearchError,
    SearchOptions,
)
from ..core.search.pages import Page, pages_in
from ..core.vectors import read_features, refuse_to_lose_corrections, write_tables


def register(commands: Any) -> None:
    about = "Find any symbol from a few examples, on one raster or a folder of them."
    parser = commands.add_parser("find", help=about, description=about)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="rasters, or folders and zips of them")
    add("-o", "--output", required=True, type=Path, metavar="OUT.gpkg")
    add("--examples", metavar="FILE", help="points or boxes, with an optional field `class`")
    add("--on", metavar="RASTER", help="where the examples lie (default: the one input)")
    add("--pictures", nargs="+", default=[], metavar="FILE", help="each shows one symbol")
    add("--library", type=Path, metavar="FILE", help="a symbol library to search with")
    add("--save-library", type=Path, metavar="FILE", help="add the examples to this library")
    add("--symbol-size", type=_within(1e6), metavar="PX", help="default: the examples' own")
    add("--symbol-metres", type=_within(1e6), metavar="M", help="or on the ground")
    add("--confidence", type=_within(1), default=DEFAULT_CONFIDENCE, help="default: %(default)s")
    add("--material", choices=MATERIALS, default=AUTOMATIC, help="auto: a map if georeferenced")
    add("--threshold", type=int, choices=range(6), help="to binarise at; 0 keeps shades of ink")
    add("--method", choices=METHODS, default=SearchOptions.method, help="default: %(default)s")
    add("--filters", action="store_true", help="drop candidates of unlikely area or ink density")
    add("--drop-outliers", action="store_true", help="drop candidates that are like no others")
    add("--keep-duplicates", action="store_true", help="search duplicate pages too")
    parser.set_defaults(run=_run)


def _run(given: argparse.Namespace, feedback: Feedback) -> None:
    require("torch", "cv2", "sklearn", "imagehash")
    if given.output.suffix.lower() != ".gpkg":
        raise SearchError(f"The output, {given.output}, must be a GeoPackage (.gpkg).")
    check_writable(given.output)
    refuse_to_lose_corrections(given.output)
    if given.save_library:
        check_library(given.save_library)
    names = SearchOptions.__dataclass_fields__
    options = SearchOptions(**{name: value for name, value in vars(given).items() if name in names})
    pages = pages_in(given.inputs, feedback)
    examples = load_library(given.library) if given.library else []
    examples += examples_from_pictures(given.pictures) if given.pictures else []
    if given.examples:
        examples = merged(examples, _marked(given.examples, given.on, pages, options))
    if not examples:
        raise SearchError("There are no examples. Give --examples, --pictures or --library.")
    from ..core.search.find import find_symbols

    found = find_symbols(pages, examples, options, feedback)
    with replacing(given.output) as scratch:
        write_tables(scratch, found.tables(given.confidence), found.crs)
    if given.save_library:
        add_to_library(given.save_library, examples)
    feedback.info(f"{found.summary(given.confidence)} Saved {given.output}.")
    if advice := found.advice():
        feedback.warn(advice)


def _marked(path: str, on: str | None, pages: list[Page], options: SearchOptions) -> list[Example]:
    if not on and len(pages) > 1:
        raise SearchError("There are several pages. Say with --on which the examples lie on.")
    scan = FileScan(on) if on else pages[0].open()
    features, crs = read_features(path)
    marks = [
        Feature(
            transform_geometry(feature.geometry, crs if scan.georeferenced else "", scan.crs),
            {name.lower(): value for name, value in feature.fields.items()},
        )
        for feature in features
        if feature.geometry is not None
    ]
    return examples_on(scan, marks, options)


def _within(most: float) -> Any:
    def number(text: str) -> float:
        if not 0 <= (value := float(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to {most:g}")
        return value

    return number
