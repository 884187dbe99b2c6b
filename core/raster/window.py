"""A rectangle of whole pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product


@dataclass(frozen=True)
class Window:
    """Rows grow downwards. `right` and `bottom` lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def covering(cls, bounds: Sequence[float]) -> Window:
        left, top, right, bottom = bounds
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.right, self.bottom

    def __bool__(self) -> bool:
        return bool(self.width and self.height)

    def __and__(self, other: Window) -> Window:
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Window(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def grown(self, by: int) -> Window:
        return Window(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def aligned(self, step: int) -> Window:
        """The smallest window round this one whose edges are multiples of `step`."""
        left, top = self.left - self.left % step, self.top - self.top % step
        return Window(left, top, self.right + -self.right % step, self.bottom + -self.bottom % step)

    def within(self, outer: Window) -> tuple[slice, slice]:
        """This window's rows and columns in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    def blocks(self, side: int) -> Iterator[Window]:
        """The whole squares of a grid through (0, 0) that this window reaches, row by row."""
        grid = self.aligned(side)
        for top in range(grid.top, grid.bottom, side):
            for left in range(grid.left, grid.right, side):
                yield Window(left, top, left + side, top + side)

    def divided(self, longest: int, step: int) -> Iterator[Window]:
        """As few even parts as fit in `longest`, with edges on multiples of `step`."""

        def cuts(start: int, end: int) -> Iterator[tuple[int, int]]:
            steps = (end - start) // step
            count = math.ceil(steps / max(longest // step, 1))
            return pairwise(start + step * (steps * i // count) for i in range(count + 1))

        whole = self.aligned(step)
        rows, columns = cuts(whole.top, whole.bottom), cuts(whole.left, whole.right)
        for (top, bottom), (left, right) in product(rows, columns):
            yield Window(left, top, right, bottom)
