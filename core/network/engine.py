"""What the two engines have in common."""

from typing import Protocol

from ..arrays import Bytes, Floats
from ..feedback import Feedback
from .model import Model


class Engine(Protocol):
    model: Model

    def run(self, ink: Bytes, feedback: Feedback = ...) -> Floats: ...
