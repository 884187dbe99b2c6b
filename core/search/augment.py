"""Shows a crop as it might have been printed, or written, somewhere else on the page."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..arrays import Bytes
from .crops import SEEN, SIDE, SYMBOL

_STEPS = torch.linspace(-1, 1, SEEN) * SEEN / SYMBOL
_RADIUS = torch.hypot(_STEPS, _STEPS[:, None])
"""1 at a symbol's edge."""


def as_tensor(crops: Bytes) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(crops)).permute(0, 3, 1, 2) / 255


def varied(crops: Bytes, clutter: Tensor, by_hand: bool) -> Tensor:
    """Symbols and everything else get the same treatment, or the treatment would give them away."""
    count, channels = len(crops), crops.shape[3]

    def normal(spread: float, *shape: int) -> Tensor:
        return spread * torch.randn(count, *(shape or (1, 1, 1)))

    def chance(probability: float) -> Tensor:
        return torch.rand(count, 1, 1, 1) < probability

    def disc(radius: Tensor | float) -> Tensor:
        return ((radius - _RADIUS) * 4 + 0.5).clamp(0, 1)

    scale, shear = (0.08, 0.1) if by_hand else (0.04, 0.025)
    axes = torch.eye(2) * normal(scale, 1, 1).exp() + normal(shear, 2, 2)
    placing = torch.cat([axes * SEEN / SIDE, normal(0.03, 2, 1)], 2)
    grid = functional.affine_grid(placing, [count, channels, SEEN, SEEN], False)
    if by_hand:
        bends = functional.interpolate(normal(0.025, 2, 4, 4), SEEN, mode="bilinear")
        grid += bends.permute(0, 2, 3, 1)
    ink = functional.grid_sample(as_tensor(crops), grid, align_corners=False)
    ink *= disc(0.9 + 1.4 * torch.rand(count, 1, 1, 1))
    ink = ink.clamp_min(1e-4) ** normal(0.2).exp()
    ink *= (normal(0.25) + normal(0.12, channels, 1, 1) - 0.05).exp()
    others = clutter[torch.randint(len(clutter), (count,))]
    others *= (1 - chance(0.6) * disc(1)) * chance(0.7)
    return torch.maximum(ink, others).clamp(0, 1).contiguous(memory_format=torch.channels_last)
