"""Turns a checkpoint of the YOLSO authors into a model file. Needs PyTorch to read it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..arrays import Array, Floats
from ..errors import ModelError
from ..feedback import SILENT, Feedback
from .layers import Conv, Layer, Pool
from .model import MAX_UNPACKED_MB, Model, checked_model, save_model

PIXELS_PER_KM, SYMBOL_PX = 4724, 48
_KEY = re.compile(r"(?:module\.)?FullyConvNet\.(\d+)\.(\w+)")
_NORM_EPSILON = 1e-5


def import_checkpoint(
    checkpoint: str,
    output: str,
    point_classes: str = "",
    region_classes: str = "",
    feedback: Feedback = SILENT,
) -> None:
    """All four are paths. The class files, one name a line, default to those beside it."""
    path = Path(checkpoint)
    state = _read_weights(path)
    points = _class_names(Path(point_classes or path.with_name("pointclasses.txt")))
    regions = _class_names(Path(region_classes or path.with_name("regionclasses.txt")))
    try:
        model = checked_model(_model(path, state, points, regions))
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} does not hold the authors' network: {error}.") from error
    save_model(model, Path(output))
    feedback.info(f"Imported a network with cells of {model.cell} px into {output}.")


def _class_names(path: Path) -> tuple[str, ...]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ModelError(f"Cannot read the class names in {path}: {error}.") from error
    return tuple(filter(None, map(str.strip, lines)))


def _read_weights(path: Path) -> Any:
    if not path.is_file():
        raise ModelError(f"There is no checkpoint at {path}.")
    if path.stat().st_size >> 20 > MAX_UNPACKED_MB:
        raise ModelError(f"{path} is over the limit of {MAX_UNPACKED_MB} MB for a model.")
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # PyTorch raises half a dozen kinds for a bad file.
        raise ModelError(
            f"{path} is damaged, or is not a plain PyTorch state dict. Only weights are loaded, "
            "since anything else in such a file could run code."
        ) from error


def _model(path: Path, state: Any, points: Sequence[str], regions: Sequence[str]) -> Model:
    modules: dict[int, dict[str, Array]] = defaultdict(dict)
    for key, tensor in state.items():
        if not (found := _KEY.fullmatch(key)):
            raise ValueError(f"its key {key[:60]!r} is not of the form FullyConvNet.N.weight")
        modules[int(found[1])][found[2]] = tensor.detach().double().numpy()
    *body, head = sorted(index for index, module in modules.items() if module["weight"].ndim == 4)
    if (classes := len(modules[head]["bias"]) - 3) != len(points) + len(regions):
        raise ModelError(
            f"{path} has {classes} classes, but the class files name {len(points)} for points and "
            f"{len(regions)} for regions."
        )

    layers: list[Layer] = []
    weights = []
    for index, following in zip(body, [*body[1:], head], strict=True):
        width, _, kernel, _ = modules[index]["weight"].shape
        # Pooling has no weights. It shows as a fourth number after convolution, norm and ReLU.
        if following - index not in (3, 4):
            raise ValueError(f"layer {index} is not followed by a norm, a ReLU and at most a pool")
        layers += [Conv(kernel, width), *[Pool()] * (following - index - 3)]
        weights.append(_folded(modules[index], modules[index + 1]))
    weights.append((modules[head]["weight"].transpose(2, 3, 1, 0), modules[head]["bias"]))
    # Their input is 1 - 2 × ink, and no layer pads, so this is exact.
    first, bias = weights[0]
    weights[0] = -2 * first, bias + first.sum(axis=(0, 1, 2))
    return Model(
        path.stem,
        tuple(layers),
        tuple(points),
        tuple(regions),
        SYMBOL_PX,
        1000 / PIXELS_PER_KM,
        head="shared",
        provenance={"imported_from": path.name},
        weights=tuple((k.astype(np.float32, "C"), b.astype(np.float32)) for k, b in weights),
    )


def _folded(convolution: Mapping[str, Array], norm: Mapping[str, Array]) -> tuple[Floats, Floats]:
    gain = norm["weight"] / np.sqrt(norm["running_var"] + _NORM_EPSILON)
    bias = norm["bias"] + (convolution.get("bias", 0) - norm["running_mean"]) * gain
    return convolution["weight"].transpose(2, 3, 1, 0) * gain, bias
