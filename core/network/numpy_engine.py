"""Runs a layer list in NumPy, and spends nothing on blank paper.

Wherever a layer sees only paper its output is one and the same vector. So a feature map is a
table of vectors, whose first row is that of paper, and a grid of row numbers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, Bytes, Floats, Ints, Mask
from ..feedback import SILENT, Feedback
from . import winograd
from .layers import Context, Conv, Layer, Pool, cell_size
from .model import Model
from .product import product

_CHUNK_VALUES, _FEWEST_A_CHUNK = 1 << 18, 512
"""Patches are gathered about 1 MB at a time: enough for BLAS's threads, and still in the cache."""

Weights = Iterator[tuple[Floats, Floats]]


@dataclass(frozen=True)
class _Features:
    table: Floats
    rows: Ints


class NumpyEngine:
    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, ink: Bytes, feedback: Feedback = SILENT) -> Floats:
        """Ink as (channel, row, column), with its border, to (row, column, raw output)."""
        first, *rest = self.model.layers
        assert isinstance(first, Conv)  # nosec B101 - load_model has checked it
        weights = iter(self.model.weights)
        features = _run(rest, _from_pixels(first, ink, *next(weights)), weights, feedback)
        kernel, bias = next(weights)
        outputs = np.empty((len(features.table), len(bias)), np.float32)
        return (product(features.table, kernel[0, 0], outputs) + bias).take(features.rows, axis=0)


def _run(layers: Sequence[Layer], x: _Features, weights: Weights, feedback: Feedback) -> _Features:
    for layer in layers:
        feedback.check()
        if isinstance(layer, Context):
            x = _with_context(x, _run(layer.layers, x, weights, feedback), cell_size(layer.layers))
        elif isinstance(layer, Pool):
            taps, rows = _taps(x.rows, layer, 1)
            table = x.table.take(taps[:, 0], axis=0)
            for tap in taps.T[1:]:
                np.maximum(table, x.table.take(tap, axis=0), out=table)
            x = _Features(table, rows)
        elif (layer.kernel, layer.stride) == (3, 1):
            x = _convolve_in_squares(layer, x, *next(weights))
        else:
            taps, rows = _taps(x.rows, layer, layer.dilation)
            x = _Features(_convolve(layer, x.table, taps, *next(weights)), rows)
    return x


def _from_pixels(layer: Conv, ink: Bytes, kernel: Floats, bias: Floats) -> _Features:
    pixels = np.moveaxis(ink, 0, -1)
    active = _reached(ink.any(axis=0), layer, layer.dilation)
    views = sliding_window_view(pixels, (layer.span,) * 2, axis=(0, 1))
    patches = np.moveaxis(views, 2, -1)[
        :: layer.stride, :: layer.stride, :: layer.dilation, :: layer.dilation
    ]
    row, column = np.nonzero(active)
    matrix = kernel.reshape(-1, len(bias)) / np.float32(255)
    table = np.empty((len(row) + 1, len(bias)), np.float32)
    table[0] = np.maximum(bias, 0)
    for chunk in _chunks(len(row), len(matrix)):
        gathered = patches[row[chunk], column[chunk]].reshape(-1, len(matrix))
        out = product(gathered.astype(np.float32), matrix, table[1:][chunk])
        out += bias
        _rectify(out)
    if layer.residual:
        middle = layer.kernel // 2
        table[1:] += patches[row, column, middle, middle] / np.float32(255)
    return _Features(table, _numbered(active))


def _convolve(layer: Conv, source: Floats, taps: Ints, kernel: Floats, bias: Floats) -> Floats:
    matrix = kernel.reshape(-1, len(bias))
    table = np.empty((len(taps), len(bias)), np.float32)
    for chunk in _chunks(len(taps), len(matrix)):
        patches = source.take(taps[chunk], axis=0)
        out = product(patches.reshape(-1, len(matrix)), matrix, table[chunk])
        out += bias
        _rectify(out)
        if layer.residual:
            out += patches[:, taps.shape[1] // 2]
    return table


def _convolve_in_squares(layer: Conv, x: _Features, kernel: Floats, bias: Floats) -> _Features:
    active = _reached(x.rows > 0, layer, layer.dilation)
    shape, corners, steps = winograd.places(active.shape, layer.dilation)
    inputs, wanted = (
        np.pad(grid, np.c_[(0, 0), np.subtract(shape, grid.shape)]) for grid in (x.rows, active)
    )
    outputs = steps[: winograd.SIDE, : winograd.SIDE].reshape(-1, 1)
    corners = corners[wanted.take(corners + outputs).any(axis=0)]
    table = np.empty((1 + len(outputs) * len(corners), len(bias)), np.float32)
    table[:1] = _convolve(layer, x.table, np.zeros((1, 9), int), kernel, bias)
    rows, kernel = np.zeros_like(inputs), winograd.transformed(kernel)
    for chunk in _chunks(len(corners), kernel[..., 0].size):
        places, first = corners[chunk] + outputs, 1 + len(outputs) * chunk.start
        rows.ravel()[places] = np.arange(first, first + places.size).reshape(places.shape)
        taps = inputs.ravel()[corners[chunk] + steps.reshape(-1, 1)]
        squares = x.table.take(taps, axis=0)
        out = table[first : first + places.size].reshape(*places.shape, -1)
        _rectify(winograd.convolved(squares, kernel, bias, out))
        if layer.residual:
            middles = squares.reshape(*steps.shape, *squares.shape[1:])[1:-1, 1:-1]
            out.reshape(middles.shape)[...] += middles
    return _Features(table, rows[: len(active), : active.shape[1]] * active)


def _rectify(sums: Floats) -> None:
    sums.clip(0, np.inf, out=sums)  # Four times as quick as `np.maximum`.


def _with_context(fine: _Features, coarse: _Features, factor: int) -> _Features:
    wide = coarse.rows.repeat(factor, axis=0).repeat(factor, axis=1)
    lost = (len(fine.rows) - len(wide)) // 2
    near = fine.rows[lost : lost + wide.shape[0], lost : lost + wide.shape[1]]
    active = (wide > 0) | (near > 0)
    table: Floats = np.asarray(fine.table.take(np.r_[0, near[active]], axis=0))
    table += coarse.table.take(np.r_[0, wide[active]], axis=0)
    return _Features(table, _numbered(active))


def _taps(rows: Ints, layer: Conv | Pool, dilation: int) -> tuple[Ints, Ints]:
    """The input rows under the kernel, for paper and each active output; and the new grid."""
    active = _reached(rows > 0, layer, dilation)
    row, column = np.nonzero(active)
    steps = np.arange(0, layer.span, dilation)
    offsets = (steps[:, None] * rows.shape[1] + steps).ravel()
    taps = np.zeros((len(row) + 1, len(offsets)), rows.dtype)
    corners = (row * rows.shape[1] + column) * layer.stride
    for chunk in _chunks(len(corners), 8 * len(offsets)):
        taps[1:][chunk] = rows.take(corners[chunk, None] + offsets)
    return taps, _numbered(active)


def _reached(active: Array, layer: Conv | Pool, dilation: int) -> Mask:
    """The outputs that have an active input under their kernel."""
    for _ in range(2):
        last = len(active) - layer.span + 1
        reached = active[: last : layer.stride].copy()
        for tap in range(dilation, layer.span, dilation):
            reached |= active[tap : tap + last : layer.stride]
        active = reached.T
    return active


def _numbered(active: Mask) -> Ints:
    rows = np.zeros(active.shape, np.int32)
    rows[active] = np.arange(1, np.count_nonzero(active) + 1, dtype=np.int32)
    return rows


def _chunks(count: int, values_each: int) -> Iterator[slice]:
    step = max(_CHUNK_VALUES // values_each, _FEWEST_A_CHUNK)
    return (slice(start, start + step) for start in range(0, count, step))
