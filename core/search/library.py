"""The symbol library: examples in a file, for use on any map."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Bytes
from ..files import check_writable, replacing
from .examples import MAX_EXAMPLES, Example, check_count
from .options import SearchError

SUFFIX = ".symbols"
FILE_FILTER = f"Symbol libraries (*{SUFFIX})"
_FORMAT, _VERSION = "yolso-symbols", 1
_LARGEST_PICTURE = 300
_MAX_BYTES = MAX_EXAMPLES * 3 * _LARGEST_PICTURE**2


def save_library(path: Path, examples: Sequence[Example]) -> None:
    """A NumPy archive: `about` is JSON, and `pixels` is the pictures one after another."""
    check_count(len(examples))
    rows = [
        {name: value for name, value in vars(example).items() if name != "picture"}
        | {"side": example.picture.shape[-1]}
        for example in examples
    ]
    about = json.dumps({"format": _FORMAT, "version": _VERSION, "examples": rows})
    pixels = np.concatenate([np.empty(0, np.uint8), *(e.picture.ravel() for e in examples)])
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, about=np.frombuffer(about.encode(), np.uint8), pixels=pixels)


def load_library(path: Path) -> list[Example]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            about, pixels = json.loads(arrays["about"].tobytes()), arrays["pixels"]
        if about["format"] != _FORMAT or pixels.dtype != np.uint8:
            raise ValueError
        if about["version"] > _VERSION:
            raise SearchError(f"{path} was saved by a newer YOLSO. Upgrade the plugin to use it.")
        check_count(len(rows := about["examples"]))
        ends = np.cumsum([3 * row["side"] ** 2 for row in rows], dtype=int)
        return list(map(_example, rows, np.split(pixels, ends)))
    except OSError as error:
        raise SearchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SearchError(f"{path} is not a symbol library, or it is damaged.") from error


def check_library(path: Path) -> list[Example]:
    """Fail before a search if examples could not be added to it. Returns those that it holds."""
    check_writable(path)
    return load_library(path) if path.exists() else []


def add_to_library(path: Path, examples: Sequence[Example]) -> None:
    save_library(path, merged(check_library(path), examples))


def merged(held: Sequence[Example], new: Sequence[Example]) -> list[Example]:
    """A new example takes the place of one with the very same picture."""
    return list({example.picture.tobytes(): example for example in (*held, *new)}.values())


def _example(row: dict[str, Any], pixels: Bytes) -> Example:
    side, span, size = row["side"], float(row["span"]), float(row["size"])
    metres = None if row["metres"] is None else float(row["metres"])
    if not (1 <= span <= side <= _LARGEST_PICTURE and 0 < size < 1e6 and 0 < (metres or 1) < 1e9):
        raise ValueError
    x, y = row["place"] or (0, 0)
    place = (float(x), float(y)) if row["place"] else None
    picture = pixels.reshape(3, side, side)
    return Example(str(row["name"]), picture, span, size, metres, str(row["sheet"]), place)
