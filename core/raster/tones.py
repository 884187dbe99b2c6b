"""Turns a file's raw values into lightness, whatever their type, range and polarity."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Array, Bytes
from .bands import Bands
from .window import Window

_PATCH = 128
_MOST_PATCHES = 2500
_INKED_PATCHES_WANTED = 9
_PALEST_INK = 0.87
"""In eight bits, a mark that is this much as light as its paper is a wash or a stain."""
_USABLE_SPAN = 100
"""Eight-bit ink this far from its paper needs no stretching."""


class Tones:
    """Nodata is left alone where it could be ink or paper: a collar is closed over later on."""

    def __init__(self, bands: Bands, pixels: Window) -> None:
        self._bands, self._pixels = bands, pixels
        self._palette = self._read_palette()
        nodata = bands.first.GetNoDataValue()
        self._eight_bit = self._colours(bands.read(Window(0, 0, 1, 1)), 1).dtype == np.uint8
        self._fill = None if self._eight_bit else nodata
        self._palest = 0.0
        levels = self._survey()
        if self._fill is not None:
            ink, paper = levels or (self._fill, self._fill)
            if abs(self._fill - ink) <= abs(paper - ink) / 4:
                self._fill = None
                levels = levels or self._survey()
        # With no clear ink to go by, black is taken to be 0.
        ink, paper = levels or (0, 255 if self._eight_bit else self._palest or 1)
        self._inverted = ink > paper
        self._stretched = not self._eight_bit or abs(paper - ink) < _USABLE_SPAN
        # Room is left for parts of the sheet that are darker or paler than the patches seen.
        self._black, self._white = ink - 0.35 * (paper - ink), paper + 0.15 * (paper - ink)

    def lightness(self, raw: Array, channels: int) -> Bytes:
        inverted = self._inverted
        values = self._colours(raw, channels)
        missing = None if self._eight_bit else self._missing(raw, values)
        if len(values) > channels:
            # The palest channel sees through a wash of any colour.
            values = (values.min if inverted else values.max)(axis=0, keepdims=True)
        if not self._stretched:
            light = ~values if inverted else values
        else:
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = np.subtract(values, self._black, dtype=np.float32)
                scaled *= np.float32(255 / (self._white - self._black))
                light = scaled.clip(0, 255, out=scaled).astype(np.uint8)
        if missing is not None and missing.any():
            light[:, missing] = 255
        return light if len(light) == channels else light.repeat(channels, axis=0)

    def _colours(self, raw: Array, channels: int) -> Array:
        """The colour bands, through the palette and laid over white."""
        values = raw[: self._bands.colours]
        if self._palette is not None:
            tables = self._palette if channels == 3 else self._palette.max(axis=0, keepdims=True)
            values = np.stack([_look_up(table, raw[0]) for table in tables])
        if len(raw) > self._bands.colours and values.dtype == np.uint8:
            return over_white(values, raw[-1])
        return values

    def _missing(self, raw: Array, values: Array) -> Array:
        missing = (
            ~np.isfinite(values[0]) if values.dtype.kind == "f" else np.zeros_like(raw[0], bool)
        )
        if self._fill is not None:
            missing |= (values == np.array(self._fill).astype(values.dtype)).all(axis=0)
        return missing | (raw[-1] == 0) if len(raw) > self._bands.colours else missing

    def _read_palette(self) -> Bytes | None:
        table = self._bands.first.GetColorTable()
        if table is None or self._bands.colours > 1:
            return None
        entries = np.array([table.GetColorEntry(i) for i in range(table.GetCount())]).clip(0, 255)
        colours, opacity = entries[:, :3], entries[:, 3:]
        if (nodata := self._bands.first.GetNoDataValue()) in range(len(entries)):
            # GDAL shows the nodata entry as clear. It is paper only if the ink has another entry.
            twins = np.flatnonzero((colours == colours[int(nodata)]).all(axis=1))
            others = twins[twins != nodata]
            spare = len(others) and any(np.isin(raw, others).any() for raw in self._patches(200))
            opacity[int(nodata)] = 0 if spare else 255
        palette = np.full((3, max(256, len(entries))), 255, np.uint8)
        palette[:, : len(entries)] = (255 - (255 - colours) * opacity // 255).T
        return palette

    def _patches(self, most: int) -> Iterator[Array]:
        columns, rows = (-(-side // _PATCH) for side in (self._pixels.width, self._pixels.height))
        for index in np.random.default_rng(0).choice(
            rows * columns, min(most, rows * columns), False
        ):
            top, left = (_PATCH * int(place) for place in divmod(index, columns))
            yield self._bands.read(Window(left, top, left + _PATCH, top + _PATCH) & self._pixels)

    def _survey(self) -> tuple[float, float] | None:
        """The values of ink and paper, or None if the sheet seems blank."""
        found: list[tuple[float, float]] = []
        for raw in self._patches(_MOST_PATCHES):
            values = self._colours(raw, 1)
            grey = values.max(axis=0).astype(np.float64)
            if not self._eight_bit:
                grey[self._missing(raw, values)] = np.nan
                self._palest = float(np.fmax.reduce(grey, None, initial=self._palest))
            levels = _ink_and_paper(grey)
            if levels and not (self._eight_bit and min(levels) > _PALEST_INK * max(levels)):
                found.append(levels)
            if len(found) == _INKED_PATCHES_WANTED:
                break
        if not found:
            return None
        ink, paper = np.array(found).T
        sign = 1 if (ink < paper).mean() >= 0.5 else -1
        agreeing = sign * ink < sign * paper
        darkest, palest = np.percentile(sign * ink[agreeing], 25), np.max(sign * paper[agreeing])
        return float(sign * darkest), float(sign * palest)


def over_white(colours: Bytes, opacity: Bytes) -> Bytes:
    if opacity.min() == 255:
        return colours
    return ~((~colours * opacity.astype(np.uint16)) // 255).astype(np.uint8)


def _ink_and_paper(grey: Array) -> tuple[float, float] | None:
    """Ink is a minority of thin strokes that stands far out of the grain, on one side of it."""
    known = grey[~np.isnan(grey)]
    if not known.size or (low := known.min()) == (high := known.max()):
        return None
    sample = known[::7]
    paper = np.median(sample)
    ink = low if paper - low > high - paper else high
    depth, grain = abs(ink - paper), np.median(np.abs(sample - paper))
    if depth < 9 * grain or depth < 0.6 * (high - low):
        return None
    strokes = np.abs(grey - ink) < depth / 2
    edges = np.count_nonzero(np.diff(strokes, axis=0)) + np.count_nonzero(np.diff(strokes, axis=1))
    area = np.count_nonzero(strokes)
    return (float(ink), float(paper)) if area >= 12 and edges > 0.08 * area else None


def _look_up(table: Bytes, indices: Any) -> Array:
    if indices.dtype != np.uint8:
        return table.take(indices.astype(np.intp), mode="clip")
    if indices.max() < 2:  # One-bit scans are the commonest, and arithmetic is quickest of all.
        return indices * np.subtract(table[1:2], table[:1])[0] + table[0]
    # Several times quicker than NumPy's indexing, which widens every index first.
    looked_up = bytearray(np.ascontiguousarray(indices).data).translate(table[:256].tobytes())
    return np.frombuffer(looked_up, np.uint8).reshape(indices.shape)
