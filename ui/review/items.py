"""One reviewed thing, as panels see it."""

import math
from typing import Any, NamedTuple


class Item(NamedTuple):
    """`x` and `y` are in the CRS of the layers under review, and exactly as they were given."""

    x: float
    y: float
    kind: str
    """Its class."""
    confidence: float
    """NaN for one that no model found."""
    status: str

    def fields(self) -> dict[str, Any]:
        confidence = None if math.isnan(self.confidence) else self.confidence
        return {"class": self.kind or None, "confidence": confidence, "status": self.status}
