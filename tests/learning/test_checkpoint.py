from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from training_data import exported, rings

from yolso.cli import main
from yolso.core.errors import ModelError
from yolso.core.features import Feature
from yolso.core.network.checkpoint import import_checkpoint
from yolso.core.network.model import load_model
from yolso.core.network.numpy_engine import NumpyEngine
from yolso.core.network.torch_engine import TorchEngine
from yolso.core.training.outcome import Request
from yolso.core.training.retrain import train

WIDTHS = {8: (64, 128, 196, 256), 32: (32, 64, 96, 128, 196, 256)}


def authors_network(cell):
    def unit(inputs, outputs, kernel=3):
        norm = nn.BatchNorm2d(outputs)
        for values in (norm.weight.data, norm.running_var):
            values.uniform_(0.5, 1.5)
        for values in (norm.bias.data, norm.running_mean):
            values.normal_(0, 0.2)
        convolution = nn.Conv2d(inputs, outputs, kernel, bias=False)
        nn.init.kaiming_normal_(convolution.weight)
        return convolution, norm, nn.ReLU()

    torch.manual_seed(0)
    *widths, last = WIDTHS[cell]
    layers = []
    for inputs, outputs in pairwise([1, *widths]):
        first = unit(inputs, outputs, 7 if inputs == 1 else 3)
        layers += [*first, *unit(outputs, outputs), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, *unit(widths[-1], last), nn.Conv2d(last, 11, 1)).eval()


def saved(folder, network):
    (folder / "pointclasses.txt").write_text("conifer\r\ndeciduous\r\nfruit\r\n")
    (folder / "regionclasses.txt").write_text("coniferous\ndeciduous\nmixed\norchard\nnursery\n")
    torch.save(nn.ModuleDict({"FullyConvNet": network}).state_dict(), folder / "theirs.pkl")
    return str(folder / "theirs.pkl")


@pytest.mark.parametrize(("cell", "border"), [(8, 24), (32, 96)])
def test_both_engines_give_the_cells_of_the_plain_sequential(tmp_path, cell, border):
    network = authors_network(cell)
    assert main(["import-checkpoint", saved(tmp_path, network), "-o", str(tmp_path / "m.npz")]) == 0
    model = load_model(tmp_path / "m.npz")
    assert (model.cell, model.border) == (cell, border)
    assert model.point_classes == ("conifer", "deciduous", "fruit")

    ink = np.random.default_rng(0).integers(0, 256, (1, 64, 96), np.uint8)
    ink = np.pad(ink, ((0, 0), (border,) * 2, (border,) * 2))
    grey = torch.from_numpy(255 - ink).float()[None] / 255 * 2 - 1
    with torch.no_grad():
        expected = network(grey)[0].permute(1, 2, 0).numpy()
    assert expected.std(axis=(0, 1)).min() > 0.01
    for engine in (NumpyEngine(model), TorchEngine(model, bfloat16=False)):
        np.testing.assert_allclose(engine.run(ink), expected, atol=2e-4)


def test_an_imported_model_can_be_fine_tuned(tmp_path):
    import_checkpoint(saved(tmp_path, authors_network(32)), str(tmp_path / "m.npz"))
    sheet = rings(tmp_path / "rings.tif", 24, 6, coloured=False)
    trees = [Feature(tree.geometry, {"class": "fruit"}) for tree in sheet.labels.trees]
    dataset = exported(tmp_path / "set", replace(sheet, labels=replace(sheet.labels, trees=trees)))
    train(Request(str(dataset), str(tmp_path / "new.npz"), str(tmp_path / "m.npz"), steps=1))
    old, new = (load_model(tmp_path / name) for name in ("m.npz", "new.npz"))
    assert (new.point_classes, new.region_classes) == (old.point_classes, old.region_classes)
    assert 0 < np.abs(new.weights[1][0] - old.weights[1][0]).max() < 0.01


def test_nothing_but_weights_is_loaded(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"FullyConvNet.0.weight": Touches()}, tmp_path / "theirs.pkl")
    with pytest.raises(ModelError, match="Only weights"):
        import_checkpoint(str(tmp_path / "theirs.pkl"), str(tmp_path / "m.npz"))
    assert not (tmp_path / "ran").exists()


def test_class_files_must_fit_the_outputs(tmp_path):
    checkpoint = saved(tmp_path, authors_network(8))
    (tmp_path / "pointclasses.txt").write_text("conifer")
    with pytest.raises(ModelError, match=r"has 8 classes, but the class files name 1 .* and 5"):
        import_checkpoint(checkpoint, str(tmp_path / "m.npz"))


@pytest.mark.parametrize("other", [[1, 2], {}, {"fc.weight": torch.ones(2)}])
def test_another_network_is_refused(tmp_path, other):
    checkpoint = saved(tmp_path, nn.Sequential())
    torch.save(other, checkpoint)
    with pytest.raises(ModelError, match="does not hold the authors' network"):
        import_checkpoint(checkpoint, str(tmp_path / "m.npz"))
    assert not (tmp_path / "m.npz").exists()
