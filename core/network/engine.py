"""What the two engines have in common, and the choice between them."""

from importlib.util import find_spec
from typing import Literal, Protocol

from ..arrays import Bytes, Floats
from ..errors import YolsoError
from ..feedback import Feedback
from .model import Model
from .numpy_engine import NumpyEngine

EngineName = Literal["numpy", "torch", "torch-float32"]


class Engine(Protocol):
    model: Model

    def run(self, ink: Bytes, feedback: Feedback = ...) -> Floats: ...


def make_engine(model: Model, name: EngineName) -> Engine:
    if name == "numpy":
        return NumpyEngine(model)
    if not find_spec("torch"):
        raise YolsoError("PyTorch is not installed. Install it, or choose the NumPy engine.")
    from .torch_engine import TorchEngine

    return TorchEngine(model, bfloat16=name == "torch")
