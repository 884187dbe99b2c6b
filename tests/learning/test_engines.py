from dataclasses import replace

import numpy as np
import pytest
from networks import random_model
from results import assert_same_trees

from yolso.core.detection.detect import detect
from yolso.core.evaluation.woodland import score_woodland
from yolso.core.network.layers import COMPACT, PAPER
from yolso.core.network.numpy_engine import NumpyEngine
from yolso.core.raster.file import FileScan

torch = pytest.importorskip("torch")
from yolso.core.network.torch_engine import TorchEngine  # noqa: E402
from yolso.core.network.torch_network import TorchNetwork  # noqa: E402


def noise(model):
    shape = model.channels, 4 * model.cell + 2 * model.border, 2 * model.cell + 2 * model.border
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(("layers", "channels"), [(COMPACT, 1), (COMPACT, 3), (PAPER, 1)])
def test_the_engines_give_the_same_outputs(layers, channels):
    model = random_model(layers, channels=channels)
    outputs = [
        e.run(noise(model)) for e in (NumpyEngine(model), TorchEngine(model, bfloat16=False))
    ]
    np.testing.assert_allclose(*outputs, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_engines_find_the_same_trees_and_woods(bfloat16, drawn, model, engine):
    plain, fast = (detect(FileScan(drawn.path), e) for e in (engine, TorchEngine(model, bfloat16)))
    assert_same_trees(plain.trees, fast.trees, 0.1, except_near=model.threshold)
    assert score_woodland(fast.woodland, plain.woodland).class_iou > (0.95 if bfloat16 else 0.999)


def test_folding_batch_norm_changes_nothing():
    network = TorchNetwork(replace(random_model(COMPACT), weights=()))
    ink = noise(network.model)
    batch = torch.from_numpy(ink)[None] / 255
    with torch.no_grad():
        for _ in range(3):
            network.train()(batch)
        expected = network.eval()(batch)[0].numpy()
    np.testing.assert_allclose(
        NumpyEngine(network.to_model()).run(ink), expected, atol=1e-3, rtol=1e-3
    )
