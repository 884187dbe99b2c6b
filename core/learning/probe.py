"""Proves that the learning packages load. Only for the child process."""

from importlib import import_module

from ...requirements import unmet_requirements
from ..errors import YolsoError
from ..feedback import Feedback
from .pythons import lacking


def describe(feedback: Feedback) -> str:
    absent = lacking()
    if unmet_requirements():
        absent.append("one or more of NumPy 1.26, SciPy 1.9, Shapely 2 and GDAL 3.8")
    if absent:
        raise YolsoError(f"That Python lacks {', '.join(absent)}.")
    torch, *_ = map(import_module, ("torch", "cv2", "sklearn.svm", "imagehash"))
    from ..network.torch_network import best_device

    device = "the CPU" if best_device().type == "cpu" else "the GPU"
    return f"PyTorch {torch.__version__} is ready, and will use {device}."
