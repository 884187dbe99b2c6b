"""Shares a run's minutes between training and validation."""

import time
from collections.abc import Callable
from typing import TypeVar

from .outcome import Request

T = TypeVar("T")
_CHECKS = 8
_CHECKING_SHARE = 0.1
_LONGEST_UNSAVED_SECONDS = 300
_LEAST_TRAINING_SHARE = 0.5


class Clock:
    """The minutes cover reading and validating too, unless that would leave too little."""

    def __init__(self, request: Request) -> None:
        self._now = time.process_time if request.cpu_clock else time.monotonic
        self._seconds, self._steps = request.minutes * 60, request.steps
        self._began = self._checked = self._now()
        self._end = self._began + self._seconds
        self.check_seconds = 0.0

    def begin(self) -> None:
        self._began = self._checked = self._now()
        self._end = max(self._end, self._began + _LEAST_TRAINING_SHARE * self._seconds)

    def done(self, steps: int) -> float:
        """The share of the training that is over."""
        if self._steps or not steps:
            return steps / (self._steps or 1)
        span = self._end - self._began
        return min((self._now() - self._began) / max(span - self.check_seconds, span / 2), 1)

    def seconds_left(self, steps: int) -> float:
        if self._steps:
            return (self._now() - self._began) * (self._steps / steps - 1)
        return self._end - self._now()

    def check_is_due(self, steps: int) -> bool:
        if self._steps:
            return steps > 0 and steps % max(self._steps // _CHECKS, 50) == 0
        usual = min(self._seconds / _CHECKS, _LONGEST_UNSAVED_SECONDS)
        gap = max(usual, self.check_seconds / _CHECKING_SHARE)
        return steps > 0 and self._checked + gap < self._now() < self._end - gap / 2

    def timed_check(self, check: Callable[[], T]) -> T:
        began, result = self._now(), check()
        self._checked = self._now()
        self.check_seconds = self._checked - began
        return result
