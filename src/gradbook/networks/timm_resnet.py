"""timm's ResNets as Keras layers. Their depths and widths are read from the weights."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from gradbook.errors import GradbookError
from gradbook.nn.layers import BatchNorm, ResidualBlock, Standardize

# Others, such as resnetblur50, have weights of the same names and shapes but compute something else.
PLAIN_RESNETS = (
    *(f"resnet{depth}" for depth in (18, 26, 34, 50, 101, 152, 200)),
    "wide_resnet50_2",
    "wide_resnet101_2",
)


@dataclass(frozen=True)
class TimmResNet:
    layers: list[keras.Layer]  # not yet built; in a row, they take bytes to features
    weights: list[np.ndarray]  # in the order of the layers' own


def read_resnet(folder: Path, trim: bool = False, deepest: int | None = None) -> TimmResNet:
    """With `trim`, the last stage ends after its first block.

    With `deepest`, one of 4, 8, 16 and 32, the layers end in the map of that stride, unpooled.
    """
    try:
        config = json.loads((folder / "config.json").read_bytes())
        if (architecture := config["architecture"]) not in PLAIN_RESNETS:
            raise GradbookError(
                f"{folder} holds a {architecture}. model.pretrained takes one of {', '.join(PLAIN_RESNETS)}."
            )
        mean, deviation = (255 * np.array(config["pretrained_cfg"][name]) for name in ("mean", "std"))
        state = safetensors.numpy.load_file(folder / "model.safetensors")
        stem_channels = len(state["conv1.weight"])
        layers = [
            Standardize(mean=mean, variance=deviation**2),
            keras.layers.ZeroPadding2D(3),
            keras.layers.Conv2D(stem_channels, 7, 2, use_bias=False, kernel_initializer="zeros"),
            BatchNorm(epsilon=1e-5, synchronized=True),
            keras.layers.Activation("relu"),
            keras.layers.ZeroPadding2D(1),  # after a ReLU, zeros pad as well as PyTorch's -∞
            keras.layers.MaxPool2D(3, 2),
        ]
        weights = _unit(state, "conv1", "bn1")
        for block, block_weights in _blocks(state, trim, (deepest or 32).bit_length() - 2):
            layers.append(block)
            weights += block_weights
    except (KeyError, ValueError, TypeError, safetensors.SafetensorError) as error:
        raise GradbookError(
            f"{folder} holds no ResNet as timm saves one ({type(error).__name__}: {error}). Fetch it again."
        ) from error
    return TimmResNet(layers if deepest else [*layers, keras.layers.GlobalAveragePooling2D()], weights)


def _blocks(
    state: dict[str, np.ndarray], trim: bool, stages: int
) -> Iterator[tuple[ResidualBlock, list[np.ndarray]]]:
    for stage in range(1, stages + 1):
        for position in itertools.count():
            name = f"layer{stage}.{position}"
            if position and (f"{name}.conv1.weight" not in state or (trim and stage == stages)):
                break
            steps = (1, 2, 3) if f"{name}.conv3.weight" in state else (1, 2)
            units = [_unit(state, f"{name}.conv{step}", f"{name}.bn{step}") for step in steps]
            widths = [kernel.shape[-1] for kernel, *_ in units]
            if f"{name}.downsample.0.weight" in state:
                units.append(_unit(state, f"{name}.downsample.0", f"{name}.downsample.1"))
            strides = 2 if stage > 1 and not position else 1
            bottleneck = widths[0] if len(steps) == 3 else None
            block = ResidualBlock(widths[-1], strides, bottleneck, kernel_initializer="zeros")
            yield block, [array for unit in units for array in unit]


def _unit(state: dict[str, np.ndarray], conv: str, norm: str) -> list[np.ndarray]:
    """A kernel, turned from (out, in, height, width) to (height, width, in, out), and its batch norm."""
    statistics = (state[f"{norm}.{name}"] for name in ("weight", "bias", "running_mean", "running_var"))
    return [state[f"{conv}.weight"].transpose(2, 3, 1, 0), *statistics]
