"""Hand colouring and stains, as they look once colour is reduced to grey."""

import cv2
import numpy as np
from numpy.random import Generator

from ..arrays import Bytes


def washed(rng: Generator, lightness: Bytes) -> Bytes:
    """Bands and islands of pale tint. The narrow ones survive as faint ink."""
    coarse = rng.uniform(0, rng.uniform(2, 9), (rng.integers(5, 22),) * 2).astype(np.float32)
    height, width = lightness.shape[-2:]
    bands = cv2.resize(coarse, (width, height)).astype(int)
    tints = rng.uniform(rng.uniform(0.8, 0.93), 1, 10).astype(np.float32)
    return (lightness * tints[bands]).astype(np.uint8)
