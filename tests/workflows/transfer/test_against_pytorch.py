"""A loaded ResNet computes what PyTorch computes from the same file."""

import json

import keras
import numpy as np
import pytest
import safetensors.numpy

from gradbook.data.pretrained import REVISIONS, weights_folder
from gradbook.networks.pretrained import backbone
from gradbook.params.model import ModelParams

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def pytorch_logits(state, statistics, images):
    state = {name: torch.tensor(array) for name, array in state.items()}

    def unit(x, conv, norm, stride=1):
        kernel = state[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(state[f"{norm}.{name}"] for name in names))

    x = (torch.tensor(images) / 255 - torch.tensor(statistics["mean"])) / torch.tensor(statistics["std"])
    x = functional.max_pool2d(unit(x.permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1)
    blocks = {tuple(name.split(".")[:2]) for name in state if name.startswith("layer")}
    for stage, position in sorted(blocks, key=lambda block: (block[0], int(block[1]))):
        name, stride = f"{stage}.{position}", 2 if position == "0" and stage != "layer1" else 1
        if f"{name}.conv3.weight" in state:
            y = unit(x, f"{name}.conv1", f"{name}.bn1").relu()
            y = unit(unit(y, f"{name}.conv2", f"{name}.bn2", stride).relu(), f"{name}.conv3", f"{name}.bn3")
        else:
            y = unit(unit(x, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2")
        if f"{name}.downsample.0.weight" in state:
            x = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = (x + y).relu()
    return functional.linear(x.mean((2, 3)), state["fc.weight"], state["fc.bias"]).numpy()


def largest_gap(pretrained, shape):
    model = ModelParams(pretrained=str(pretrained))
    folder = weights_folder(model)
    state = safetensors.numpy.load_file(folder / "model.safetensors")
    statistics = json.loads((folder / "config.json").read_bytes())["pretrained_cfg"]
    images = np.random.default_rng(0).integers(256, size=(2, *shape), dtype="uint8")
    pixels = keras.Input(shape, dtype="uint8", name="image")
    features = np.array(keras.Model(pixels, backbone(pixels, model))(images))
    expected = pytorch_logits(state, statistics, images)  # one grey channel broadcasts to three
    assert np.ptp(expected) > 1
    return np.abs(features @ state["fc.weight"].T + state["fc.bias"] - expected).max()


@pytest.mark.parametrize(("bottleneck", "shape"), [(False, (64, 45, 3)), (True, (37, 64, 1))])
def test_random_weights_give_the_same_logits(write_resnet, tmp_path, bottleneck, shape):
    assert largest_gap(write_resnet(tmp_path / "resnet", bottleneck), shape) < 1e-4


@pytest.mark.real_data
@pytest.mark.parametrize("name", REVISIONS)
def test_timm_s_weights_give_the_same_logits(name):
    gap = largest_gap(name, (224, 224, 3))
    print(f"{name}: {gap:.1e}")
    assert gap < 1e-4
