"""Carries a search to the child process and its result back, through scratch files."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..feedback import Feedback
from ..raster.scan import Scan
from .examples import Example
from .found import Found, Hits
from .library import load_library, save_library
from .options import SearchError, SearchOptions
from .pages import Page, saved_page

Runner = Callable[[str, Mapping[str, Any], Feedback], Any]
"""`run_in_child`, given its Python."""
_EXAMPLES, _HITS = "examples.symbols", "hits.npz"


def search_in_child(
    run: Runner,
    target: Sequence[Page] | Scan,
    examples: Sequence[Example],
    options: SearchOptions,
    feedback: Feedback,
) -> Found:
    """`target` is files, or a web map if the options have an area."""
    if not examples:
        raise SearchError("There are no examples to search with. Mark a few symbols first.")
    with tempfile.TemporaryDirectory(prefix="yolso-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        if isinstance(target, Scan):
            target = [saved_page(target, options.area_in(target.crs), folder, feedback)]
        save_library(folder / _EXAMPLES, examples)
        arguments = {"folder": scratch, "pages": list(map(asdict, target)), **asdict(options)}
        about = run("core.search.child:search", arguments, feedback)
        with np.load(folder / _HITS, allow_pickle=False) as arrays:
            hits = Hits(**arrays)
    return Found(hits, **about | {"pages": [Page(**page) for page in about["pages"]]})


def read_examples(folder: str) -> list[Example]:
    return load_library(Path(folder, _EXAMPLES))


def hand_back(folder: str, found: Found) -> dict[str, Any]:
    np.savez(Path(folder, _HITS), **vars(found.hits))
    about = {name: value for name, value in vars(found).items() if name != "hits"}
    return about | {"pages": list(map(asdict, found.pages))}
