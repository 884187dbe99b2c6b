"""The training loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from ..network.model import Model
from ..network.torch_network import TorchNetwork, best_device, has_bfloat16
from .crops import random_crop
from .loss import loss
from .pages import Page, PageSource

CROPS_A_PAGE = 16
"""Pages cost far more than crops, so each is cropped this often before it is replaced."""
POOL_PAGES = 300


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    rate: float = 4e-3
    batch: int = 8
    crop_px: int = 384
    """The side of a crop, without its border."""


class Trainer:
    """Takes one step at a time. The caller decides how long to go on, and when to save."""

    def __init__(
        self,
        model: Model,
        source: PageSource,
        settings: Settings,
        extra_loss: Callable[[TorchNetwork], torch.Tensor] | None = None,
    ) -> None:
        torch.manual_seed(settings.seed)
        self._model, self._settings, self._device = model, settings, best_device()
        self._extra_loss = extra_loss
        self._network = TorchNetwork(model).to(self._device).train()
        self._rng = np.random.default_rng(settings.seed)
        self._pages = _pooled(self._rng, source)
        # Muon learns several times faster than AdamW here, but suits only hidden kernels.
        hidden = [filters.matrix for filters in self._network.filters[1:-1]]
        rest = [p for p in self._network.parameters() if not any(p is h for h in hidden)]
        self._optimisers = [
            torch.optim.Muon(hidden, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0),
        ]

    def step(self, done: float) -> float:
        """Learn from one batch, when the share `done` of the run is over. Returns the loss."""
        rate = self._settings.rate * min(0.05 + done / 0.02, 1, (1 - done) / 0.7 + 0.005)
        ink, point, region, offset = self._batch()
        total = loss(self._model, forward(self._network, ink), point, region, offset)
        if self._extra_loss:
            total = total + self._extra_loss(self._network)
        self._network.zero_grad()
        torch.autograd.backward(total)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return total.item()

    def model(self) -> Model:
        return self._network.to_model()

    def _batch(self) -> list[torch.Tensor]:
        cells, border = self._settings.crop_px // self._model.cell, self._network.training_border
        crops = [
            random_crop(self._rng, next(self._pages), self._model, cells, border)
            for _ in range(self._settings.batch)
        ]
        parts = zip(*((c.ink, c.point, c.region, c.offset) for c in crops), strict=True)
        return [torch.from_numpy(np.stack(part)).to(self._device) for part in parts]


def forward(network: TorchNetwork, ink: torch.Tensor) -> torch.Tensor:
    """The outputs for a batch of crops' ink, from 0 to 255."""
    with torch.autocast(ink.device.type, torch.bfloat16, has_bfloat16(ink.device)):
        return network(ink.contiguous(memory_format=torch.channels_last) / 255)


def train_steps(trainer: Trainer, steps: int, on_step: Callable[[int, float], None]) -> Model:
    for step in range(steps):
        on_step(step + 1, trainer.step(step / steps))
    return trainer.model()


def _pooled(rng: Generator, source: PageSource) -> Iterator[Page]:
    pool: list[Page] = []
    while True:
        pool = [*pool[1 - POOL_PAGES :], source(rng)]
        for _ in range(CROPS_A_PAGE if len(pool) == POOL_PAGES else CROPS_A_PAGE // 4):
            yield pool[rng.integers(len(pool))]
