"""Runs a layer list in PyTorch. Never import this into the QGIS process."""

import numpy as np
import torch

from ..arrays import Bytes, Floats
from ..feedback import SILENT, Feedback
from .model import Model
from .torch_network import TorchNetwork, best_device, has_bfloat16


class TorchEngine:
    def __init__(self, model: Model, bfloat16: bool = True) -> None:
        """Uses a GPU if there is one, and bfloat16 if it is allowed and the hardware has it."""
        self.model, self._device = model, best_device()
        self._type = torch.bfloat16 if bfloat16 and has_bfloat16(self._device) else torch.float32
        self._network = TorchNetwork(model).to(self._device).eval()
        for filters in self._network.filters[:-1]:
            filters.to(self._type)

    def run(self, ink: Bytes, feedback: Feedback = SILENT) -> Floats:
        feedback.check()
        pixels = torch.from_numpy(np.ascontiguousarray(np.moveaxis(ink, 0, -1))).to(self._device)
        with torch.inference_mode():
            batch = pixels.to(self._type).div_(255)[None].permute(0, 3, 1, 2)
            return self._network(batch)[0].cpu().numpy()
