"""Second opinions on candidates, and the simple ones among them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bytes, Floats, Ints
from .matching import Candidates
from .rows import Rows
from .study import Study

_SUREST, _BELOW_SUREST, _STEEPNESS = 7, 0.85, 20


@dataclass(frozen=True)
class Verdicts(Rows):
    logit: Floats
    classes: Ints
    features: Floats


class Scorer:
    learnt: Bytes | None = None
    """A better template for each typical example, if the scorer has found any."""

    def __call__(self, candidates: Candidates) -> Verdicts:
        raise NotImplementedError


class Similarity(Scorer):
    """Cosine similarity to the nearest example. `describe` gives unit vectors."""

    def __init__(self, study: Study, describe: Callable[[Bytes], Floats]) -> None:
        self._describe, query = describe, study.query
        self._examples, self._classes = describe(query.bare), query.classes[query.typical]
        likeness = describe(study.candidates.crops[study.distinct]) @ self._examples.T
        # Cosines have no scale of their own: even odds are put a little below the surest matches.
        self._even = _BELOW_SUREST * float(np.median(np.sort(likeness, axis=0)[-_SUREST:]))

    def __call__(self, candidates: Candidates) -> Verdicts:
        features = self._describe(candidates.crops)
        likeness = features @ self._examples.T
        logit = _STEEPNESS * (likeness.max(axis=1) - self._even)
        return Verdicts(logit, self._classes[likeness.argmax(axis=1)], features)
