"""Chooses what counts as ink: one of five thresholds, and whether colour matters."""

import numpy as np

from ..arrays import Bytes, Floats

_SHARES = np.array([0.2, 0.35, 0.5, 0.65, 0.8])
"""Of the way from the paper's cluster to the ink's."""
_USUAL_LEVEL, _STAINED = 3, 10
_SAMPLE = 20_000
_STRONG = 128
_OTHER_HUE = 0.3
_LEAST_COLOURED = 0.03


def five_thresholds(ink: Bytes) -> Floats:
    """From the two K-means clusters of some ink, given as (colour, ...)."""
    from scipy.cluster.vq import kmeans  # Slow to import, and the plugin starts without it.

    strength = _thinned(ink).max(axis=0).astype(float)
    if strength.max() < _STRONG:
        return 255 * _SHARES
    centres = kmeans(strength, np.array([0.0, 255.0]))[0]
    return centres.min() + np.ptp(centres) * _SHARES


def best_level(ink: Bytes, is_document: bool) -> int:
    """Binarising helps on stained documents. On clean paper it only loses the faint symbols."""
    return _USUAL_LEVEL if is_document and np.median(ink.max(axis=0)) > _STAINED else 0


def binarised(ink: Bytes, threshold: float) -> Bytes:
    """Paper, or ink at full strength. Each pixel keeps its hue."""
    strength = ink.max(axis=0)
    gain = np.where(strength > threshold, np.float32(255) / np.maximum(strength, 1), 0)
    return (ink * gain + 0.5).astype(np.uint8)


def has_several_inks(ink: Bytes) -> bool:
    """One ink, of whatever colour, tells nothing apart."""
    flat = _thinned(ink)
    strong = flat[:, flat.max(axis=0) >= _STRONG].astype(float)
    if not strong.size:
        return False
    hues = strong / strong.max(axis=0)
    other = np.abs(hues - np.median(hues, axis=1, keepdims=True)).max(axis=0) > _OTHER_HUE
    return bool(other.mean() > _LEAST_COLOURED)


def previews(ink: Bytes, sample: Bytes) -> list[Bytes]:
    """Some ink as pictures: as it is, then at each threshold of the page that `sample` is from."""
    return [~ink, *(~binarised(ink, threshold) for threshold in five_thresholds(sample))]


def _thinned(ink: Bytes) -> Bytes:
    flat = ink.reshape(len(ink), -1)
    return flat[:, :: flat.shape[1] // _SAMPLE | 1]
