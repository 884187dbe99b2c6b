"""Drawn pages of a stained cursive manuscript, with signs that vary in size and hand."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ..core.arrays import Floats
from ..core.drawing.pen import Plate, direction

WIDTH, HEIGHT = 1100, 1400
_LINE_SPACING = 88
_TURN = np.linspace(0, 1, 40)


def _stroke(*corners: tuple[float, float]) -> Floats:
    steps = np.linspace(0, 1, len(corners))
    return np.column_stack([np.interp(_TURN, steps, axis) for axis in np.transpose(corners)])


def _loop(x: float, y: float, radius: float, start: float = 0, turns: float = 1) -> Floats:
    return (x, y) + radius * direction(2 * np.pi * (start + turns * _TURN))


_UPRIGHT, _BAR = _stroke((0, -1), (0, 1)), _stroke((-0.8, 0.1), (0.8, 0.1))
_SALTIRE = [_stroke((-0.7, -0.3), (0.7, 0.8)), _stroke((0.7, -0.3), (-0.7, 0.8))]
SIGNS = {
    "chrismon": [_UPRIGHT, _loop(0.05, -0.68, 0.34, -0.25, 0.55), *_SALTIRE],
    "wheel": [_loop(0, 0, 0.68), _UPRIGHT, _stroke((-1, 0), (1, 0))],
    "knot": [direction(2 * np.pi * _TURN) * 0.4 + direction(-4 * np.pi * _TURN) * 0.6],
}
_DECOYS = [
    [_UPRIGHT, _BAR],
    [_loop(0, 0, 0.75), _loop(0, 0, 0.2)],
    [_UPRIGHT, _loop(0.05, -0.55, 0.45, -0.25, 0.55)],
    [_loop(0, -0.5, 0.45), _loop(0, 0.45, 0.5)],
    [_loop(0, 0, 0.7), _stroke((-0.8, 0.9), (0.8, -0.9))],
    _SALTIRE,
]


@dataclass(frozen=True)
class Sign:
    """In pixels, from the top left."""

    x: float
    y: float
    size: float
    name: str


@dataclass(frozen=True)
class _Hand:
    slant: float
    stretch: float
    nib: float
    tremor: float
    letter: float


def write_manuscript(path: Path, seed: int) -> list[Sign]:
    """Write one page, in a hand of its own, as a picture with no georeferencing."""
    rng = np.random.default_rng(seed)
    hand = _Hand(*rng.uniform((-0.3, 0.85, 2.0, 0.03, 9), (0.15, 1.15, 4.0, 0.08, 14)))
    plate, signs = Plate(WIDTH, HEIGHT), []
    for baseline in range(110, HEIGHT - 80, _LINE_SPACING):
        x = rng.uniform(50, 90)
        while x < WIDTH - 170:
            y, size = baseline + rng.normal(0, 4), 64 * 2 ** rng.uniform(-0.6, 0.6)
            if (luck := rng.random()) > 0.24:
                x = _word(plate, rng, hand, x, y) + rng.uniform(4, 22)
                continue
            name = str(rng.choice(list(SIGNS))) if luck < 0.12 else ""
            strokes = SIGNS[name] if name else _DECOYS[rng.integers(len(_DECOYS))]
            _sign(plate, rng, hand, strokes, np.array([x + size / 2, y]), size)
            if name:
                signs.append(Sign(x + size / 2, y, size, name))
            x += size + rng.uniform(-4, 12)
    cv2.imwrite(str(path), _on_papyrus(rng, plate.ink / np.float32(255)))
    return signs


def _sign(
    plate: Plate, rng: Generator, hand: _Hand, strokes: list[Floats], centre: Floats, size: float
) -> None:
    waves, phases = rng.normal(0, 1.6, (2, 2)), rng.uniform(0, 2 * np.pi, 2)
    turn = direction(rng.normal(0, 0.1) + np.array([0, np.pi / 2]))
    lean = np.array([(hand.stretch, 0), (hand.slant, 1)])
    for stroke in strokes:
        bent = stroke + hand.tremor * (np.sin(stroke @ waves + phases) + rng.normal(0, 0.7, 2))
        plate.line(centre + bent @ turn @ lean * size / 2, hand.nib * rng.uniform(0.85, 1.25))


def _word(plate: Plate, rng: Generator, hand: _Hand, x: float, y: float) -> float:
    """Joined loops with ascenders and descenders. Returns where the word ends."""
    path = []
    for _ in range(rng.integers(2, 7)):
        rise = hand.letter * rng.choice([1, 1.4, 3.4, -3], p=[0.4, 0.3, 0.18, 0.12])
        advance, belly = hand.letter * rng.uniform((0.9, -0.2), (1.9, 0.9))
        up = rise * (1 - np.cos(2 * np.pi * _TURN)) / 2
        across = x + advance * _TURN + belly * np.sin(2 * np.pi * _TURN) - hand.slant * up
        path.append(np.column_stack([across, y + hand.letter / 2 - up]))
        if abs(rise) > 2 * hand.letter and rng.random() < 0.3:
            plate.line([(x - 8, y - rise / 2), (x + advance + 10, y - rise / 2 - 4)], hand.nib)
        x += advance
    plate.line(np.concatenate(path), hand.nib)
    return x


def _on_papyrus(rng: Generator, ink: Floats) -> Floats:
    """Blue, green and red, with fibres, stains, and ink that fades and flakes."""

    def noise(across: int, down: int) -> Floats:
        coarse = rng.standard_normal((down, across), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    fibres = 0.045 * noise(14, 420) + 0.03 * noise(330, 12) + 0.02 * noise(WIDTH, HEIGHT)
    stains = 0.32 * (noise(7, 9) + 0.3 * noise(40, 50) - 0.6).clip(0, 1)
    paper = (1 + fibres - stains)[..., None] * rng.uniform((95, 150, 185), (140, 185, 215))
    strength = (0.72 + 0.12 * noise(8, 10) + 0.12 * noise(220, 280)).clip(0.1, 0.95)
    cover = (cv2.GaussianBlur(ink, (0, 0), 0.8) * strength)[..., None]
    page = paper * (1 - cover) + cover * rng.uniform((15, 25, 35), (35, 50, 70))
    return page.clip(0, 255).astype(np.uint8)
