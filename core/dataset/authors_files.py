"""Parses the three kinds of text file in the YOLSO authors' layout."""

import ast
import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Floats
from .labels import DatasetError
from .text_files import read_text

MAX_REGION_CHARACTERS = 5_000_000
_COLUMNS = "x pixel, y pixel, class, then optionally template, easting, northing, method"
_NUMBER = re.compile(r"[-+]?(\d{1,15}\.?\d*|\.\d+)(e[-+]?\d\d?)?", re.IGNORECASE | re.ASCII)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_HEADER = re.compile(r"[^,]*x[^,]*,[^,]*y[^,]*,(class|label)[^,]*(,[^,]*(,east[^,]*,north.*)?)?")
_FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True)
class PointRow:
    line: int
    pixel: tuple[float, float]
    kind: str
    place: tuple[float, float] | None
    manual: bool


def as_text(name: str) -> str:
    """A spreadsheet would run a class name that starts like a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def read_classes(path: Path) -> tuple[str, ...]:
    lines = read_text(path).splitlines() if path.is_file() else []
    return tuple(dict.fromkeys(_from_text(line) for line in lines if line.strip()))


def read_points(path: Path, classes: Sequence[str]) -> list[PointRow]:
    text = read_text(path)
    # Spreadsheets save with semicolons or tabs where the comma is the decimal mark.
    found = re.search(r'^[ "]*[\d.,]+[ "]*([;\t])', text, re.MULTILINE)
    delimiter = found[1] if found else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: list[PointRow] = []
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and (rows or not _HEADER.fullmatch(",".join(cells).lower())):
                rows.append(_point(reader.line_num, cells, delimiter, classes))
    except (csv.Error, ValueError) as error:
        raise DatasetError(f"{path}, line {reader.line_num}: {error}.") from error
    return rows


def read_regions(path: Path, classes: Sequence[str]) -> list[tuple[str, Floats]]:
    """Each class and ring, in fractions of the image."""
    regions = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            regions += [_region(line.strip(), classes)] if line.strip() else []
        except ValueError as error:
            raise DatasetError(f"{path}, line {number}: {error}.") from error
    return regions


def _point(line: int, cells: list[str], delimiter: str, classes: Sequence[str]) -> PointRow:
    if len(cells) < 3 or any(cells[7:]):
        raise ValueError(f"it should have 3 to 7 columns, not {len(cells)}: {_COLUMNS}")
    x, y, kind, _, east, north, method = (cells + [""] * 4)[:7]

    def number(text: str, what: str) -> float:
        if delimiter != "," and _MAY_BE_THOUSANDS.fullmatch(text):
            raise ValueError(f"the {what} {text} is ambiguous. Save it without grouping of digits")
        if not _NUMBER.fullmatch(plain := text if delimiter == "," else text.replace(",", ".")):
            raise ValueError(
                f"the {what} {text[:40]!r} is not a plain number. The columns should be {_COLUMNS}"
            )
        return float(plain)

    pixel = number(x, "x pixel"), number(y, "y pixel")
    place = (number(east, "easting"), number(north, "northing")) if east or north else None
    return PointRow(line, pixel, _known(kind, classes, "point"), place, method.lower() == "manual")


def _region(line: str, classes: Sequence[str]) -> tuple[str, Floats]:
    if len(line) > MAX_REGION_CHARACTERS:
        raise ValueError(f"it is over the limit of {MAX_REGION_CHARACTERS:,} characters")
    try:
        kind, *corners = ast.literal_eval(line)
        ring = np.array(corners, float).reshape(len(corners), 2)
        if not isinstance(kind, str) or not np.isfinite(ring).all():
            raise TypeError
    except (SyntaxError, TypeError, ValueError, OverflowError, MemoryError, RecursionError):
        raise ValueError("it is not a list like ['mixed', (0.1, 0.2), (0.3, 0.2), ...]") from None
    if (np.abs(ring - 0.5) > 2).any():
        raise ValueError("its corners are not fractions of the image, from 0 to 1")
    return _known(kind, classes, "region"), ring


def _known(text: str, classes: Sequence[str], kind: str) -> str:
    name = _from_text(text)
    if name in classes or (name and not classes):
        return name
    alike = [known for known in classes if known.casefold() == name.casefold()]
    if len(alike) != 1:
        raise ValueError(f"the class {name[:60]!r} is not in {kind}classes.txt")
    return alike[0]


def _from_text(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip())
    return name.removeprefix("'") if _FORMULA.match(name) else name
