"""A 3 × 3 convolution in squares of 4 × 4 outputs, with a quarter of the multiplications.

This is F(4 × 4, 3 × 3) of Lavin and Gray, *Fast Algorithms for Convolutional Neural Networks*.
"""

import numpy as np

from ..arrays import Floats, Ints
from .product import product, times

SIDE, SPAN = 4, 6
"""Of a square of outputs, and of the inputs that it sees."""
_POINTS = 0, 1, -1, 0.5, -2
"""These lose the least to rounding: about one part in a million."""


def _evaluating(terms: int) -> Floats:
    """Takes a polynomial to its values at the points, and at infinity."""
    return np.r_[np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1:]]


_OF_INPUTS, _OF_KERNEL, _TO_OUTPUTS = (
    np.ascontiguousarray(matrix, np.float32)
    for matrix in (np.linalg.inv(_evaluating(SPAN)).T, _evaluating(3), _evaluating(SIDE).T)
)
_AT_ONE = _POINTS.index(1) * (SPAN + 1)
"""The place whose sum goes unchanged into every output."""


def transformed(kernel: Floats) -> Floats:
    return _on_both_axes(_OF_KERNEL, kernel, np.empty((SPAN**2, *kernel.shape[2:]), np.float32))


def convolved(squares: Floats, kernel: Floats, bias: Floats, out: Floats) -> Floats:
    """Inputs and outputs are (place in the square, square, channel). `kernel` is `transformed`."""
    inputs = _on_both_axes(_OF_INPUTS, squares, np.empty_like(squares))
    sums = np.empty((SPAN**2, *out.shape[1:]), np.float32)
    for place in range(SPAN**2):
        product(inputs[place], kernel[place], sums[place])
    sums[_AT_ONE] += bias
    return _on_both_axes(_TO_OUTPUTS, sums, out)


def _on_both_axes(matrix: Floats, squares: Floats, out: Floats) -> Floats:
    new, old = matrix.shape
    rows = times(matrix, squares.reshape(old, -1)).reshape(new, old, -1)
    for row, result in zip(rows, out.reshape(new, new, -1), strict=True):
        product(matrix, row, result)
    return out


def places(shape: tuple[int, ...], dilation: int) -> tuple[tuple[int, int], Ints, Ints]:
    """A grid that holds squares for outputs of this shape, their corners, and the steps in one.

    Corners and steps are flat indices of that grid. With dilation, the squares interleave.
    """
    rows, columns = (
        (np.arange(0, length, SIDE * dilation)[:, None] + np.arange(dilation)).ravel()
        for length in shape
    )
    steps = np.arange(SPAN) * dilation
    height, width = int(rows[-1] + steps[-1] + 1), int(columns[-1] + steps[-1] + 1)
    corners = (rows[:, None] * width + columns).ravel()
    return (height, width), corners, steps[:, None] * width + steps
