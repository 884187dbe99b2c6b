"""A sheet while it is drawn: its ink, its stamps and the labels that go with them."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ..arrays import Floats
from .family import Family
from .pen import Plate, chance, turned


class Sheet:
    def __init__(
        self, rng: Generator, side: int, family: Family | None = None, clutter: float = 1
    ) -> None:
        self.rng, self.side, self.clutter = rng, side, clutter
        self.plate = Plate(side, side)
        self.family = family or Family(rng)
        self.points: Floats = np.empty((0, 2))
        self.point_classes: list[str] = []
        self.woods: list[tuple[Any, str]] = []

    def plant(self, kind: str, spot: Floats, on_foot: bool = False, gap: float = 20) -> None:
        """Stamp and label a free-standing tree, unless another stands within `gap`."""
        stamp, kind = self.family.tree(self.rng, kind)
        if chance(self.rng, 0.4):
            stamp = turned(stamp, self.rng.normal(0, 4), self.rng.uniform(0.95, 1.05))
        centre = spot - (0, stamp.shape[0] / 2 - 2) if on_foot else spot
        if (np.hypot(*(self.points - centre).T) < gap).any():
            return
        # Engravers kept trees off names and buildings. One lost there would teach guessing.
        under = self.plate.around(centre, min(stamp.shape) // 2)
        if under.size and under.mean() > 255 * (0.24 if kind == "deciduous" else 0.19):
            return
        self.plate.press(stamp, centre)
        if ((centre >= 0) & (centre < self.side)).all():
            self.points = np.vstack([self.points, centre])
            self.point_classes.append(kind)

    def clear_of_trees(self, spots: Floats, gap: float) -> Floats:
        distances = np.linalg.norm(spots[:, None] - self.points, axis=-1)
        return spots[(distances >= gap).all(axis=1)]
