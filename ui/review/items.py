"""One reviewed thing, as panels see it."""

from typing import NamedTuple


class Item(NamedTuple):
    """`x` and `y` are in the CRS of the layers under review, and exactly as they were given."""

    x: float
    y: float
    kind: str
    """Its class."""
    confidence: float
    """NaN for one that no model found."""
    status: str
