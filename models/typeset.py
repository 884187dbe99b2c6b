"""Names in real printing types, whose curls are more like a tree's than stroke fonts' are."""

import string
from pathlib import Path

import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from ..core.arrays import Bytes
from ..core.drawing.pen import chance, pick, trimmed, turned

_FOLDER = Path(matplotlib.get_data_path(), "fonts", "ttf")
_ITALICS = ["cmmi10", "cmmi10", "STIXGeneralItalic", "STIXGeneralBolIta", "DejaVuSerif-Italic"]
_FACES = [*_ITALICS * 2, "cmr10", "cmb10", "STIXGeneral", "DejaVuSerif"]
_LETTERS = list(string.ascii_lowercase + "aeggorsy" * 2)


def typeset_name(rng: Generator) -> Bytes:
    """One to three close lines, often aslant."""
    size = rng.uniform(70, 100)
    font = ImageFont.truetype(_FOLDER / f"{pick(rng, _FACES)}.ttf", size)
    block = Image.new("L", (700, 340))
    draw, leading, bold = ImageDraw.Draw(block), size * rng.uniform(0.7, 1.05), rng.uniform(0, 1.8)
    for line in range(rng.integers(1, 4)):
        words = ("".join(rng.choice(_LETTERS, rng.integers(2, 7))).title() for _ in range(2))
        place = rng.uniform(5, 60), line * leading
        draw.text(place, "".join(words), 255, font, stroke_width=bold)
    degrees = rng.uniform(-90, 90) if chance(rng, 0.7) else 0
    return turned(trimmed(np.array(block)), degrees, rng.uniform(0.4, 0.7))
