"""Models with random weights, and a slow, plain reading of a layer list to check the engines by."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from yolso.core.network.layers import Context, Pool, cell_size
from yolso.core.network.model import Model


def random_model(layers, positive=False, **fields):
    model = Model("random", layers, ("a", "b", "c"), ("d", "e"), 24, 0.5, **fields)
    rng, weights = np.random.default_rng(0), []
    for shape in model.kernel_shapes():
        fan_in = np.prod(shape[:3])
        kernel, bias = rng.normal(0, fan_in**-0.5, shape), rng.normal(0, 0.1, shape[3])
        if positive:
            kernel, bias = np.abs(kernel) * fan_in**-0.5, bias * 0
        weights.append((kernel.astype(np.float32), bias.astype(np.float32)))
    return replace(model, weights=tuple(weights))


def plain_forward(model, ink):
    weights = iter(model.weights)

    def add(inner, outer):
        lost = (len(outer) - len(inner)) // 2
        return inner + outer[lost : lost + inner.shape[0], lost : lost + inner.shape[1]]

    def run(layers, x):
        for layer in layers:
            if isinstance(layer, Context):
                factor = cell_size(layer.layers)
                x = add(run(layer.layers, x).repeat(factor, 0).repeat(factor, 1), x)
                continue
            views = sliding_window_view(x, (layer.span,) * 2, (0, 1))[
                :: layer.stride, :: layer.stride
            ]
            if isinstance(layer, Pool):
                x = views.max(axis=(3, 4))
                continue
            kernel, bias = next(weights)
            taps = views[..., :: layer.dilation, :: layer.dilation]
            y = np.maximum(np.tensordot(taps, kernel, ((3, 4, 2), (0, 1, 2))) + bias, 0)
            x = add(y, x) if layer.residual else y
        return x

    features = run(model.layers, np.moveaxis(ink, 0, -1) / np.float32(255))
    kernel, bias = next(weights)
    return features @ kernel[0, 0] + bias
