"""A table held as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rows:
    """Arrays with one row for each thing."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, chosen: Any) -> Any:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> Any:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))
