"""In float32, the optimizers, norms, losses and schedules equal PyTorch's to 1e-5."""

import keras
import numpy as np
import pytest
from keras import ops

from gradbook.nn import kernels, layers, losses, optimizers, schedules

torch = pytest.importorskip("torch")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def assert_close(ours, theirs):
    np.testing.assert_allclose(ops.convert_to_numpy(ours), theirs.detach(), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "torch_name", "torch_options"),
    [
        ("SGD", {}, "SGD", {}),
        ("SGD", {"momentum": 0.9}, "SGD", {"momentum": 0.9}),
        (
            "SGD",
            {"momentum": 0.9, "nesterov": True, "convention": "sum"},
            "SGD",
            {"momentum": 0.9, "nesterov": True},
        ),
        ("RMSProp", {}, "RMSprop", {"alpha": 0.9}),
        (
            "RMSProp",
            {"centered": True, "momentum": 0.5},
            "RMSprop",
            {"alpha": 0.9, "centered": True, "momentum": 0.5},
        ),
        ("Adam", {}, "Adam", {}),
        ("Adam", {"amsgrad": True, "beta_2": 0.9}, "Adam", {"amsgrad": True, "betas": (0.9, 0.9)}),
        ("AdamW", {"weight_decay": 0.1}, "AdamW", {"weight_decay": 0.1}),
    ],
    ids=str,
)
def test_fifty_steps(name, options, torch_name, torch_options):
    start, *gradients = normal(51, 6, 5)
    scales = np.logspace(-7, 0, 5, dtype="float32")  # the small ones show where ε goes
    variable, parameter = keras.Variable(start, name="kernel"), torch.tensor(start)
    ours = getattr(optimizers, name)(0.01, **options)
    theirs = getattr(torch.optim, torch_name)([parameter], 0.01, **torch_options)
    for gradient in gradients:
        ours.apply([ops.convert_to_tensor(gradient * scales)], [variable])
        parameter.grad = torch.tensor(gradient * scales)
        theirs.step()
    assert_close(variable, parameter)


@pytest.mark.parametrize(
    ("ours", "theirs", "shape"),
    [
        (lambda: layers.BatchNorm(1, epsilon=1e-5), lambda: torch.nn.BatchNorm1d(6), (8, 6)),
        (lambda: layers.BatchNorm(1, epsilon=1e-5), lambda: torch.nn.BatchNorm2d(6), (2, 6, 10, 10)),
        (lambda: layers.LayerNorm(epsilon=1e-5), lambda: torch.nn.LayerNorm(6), (4, 3, 6)),
        (lambda: layers.GroupNorm(2, 1, 1e-5), lambda: torch.nn.GroupNorm(2, 6), (2, 6, 3, 4)),
        (lambda: layers.InstanceNorm(1, 1e-5), lambda: torch.nn.InstanceNorm2d(6, affine=True), (2, 6, 3, 4)),
    ],
    ids=["batch, dense", "batch, images", "layer", "group", "instance"],
)
def test_norms_in_training_and_then_evaluation(ours, theirs, shape):
    layer, module = ours(), theirs()
    x, dy, weights = 2 * normal(*shape) + 1, normal(*shape, seed=1) / 4, list(normal(2, 6, seed=2))
    layer.build(shape)
    for variable, parameter, value in zip(layer.trainable_weights, module.parameters(), weights, strict=True):
        variable.assign(value)
        parameter.data = torch.tensor(value)

    def loss(values):
        with keras.StatelessScope(list(zip(layer.trainable_weights, values[1:], strict=True))):
            return ops.sum(layer(values[0], training=True) * dy)

    tensor = torch.tensor(x, requires_grad=True)
    y = module(tensor)
    assert_close(layer(x, training=True), y)
    expected = torch.autograd.grad(y, [tensor, *module.parameters()], torch.tensor(dy))
    for gradient, torch_gradient in zip(kernels.gradients(loss, [x, *weights]), expected, strict=True):
        assert_close(gradient, torch_gradient)
    assert_close(layer(x, training=False), module.eval()(tensor))


def test_losses():
    logits, labels, functional = 3 * normal(7, 4), np.array([0, 1, 2, 3, -100, 1, 2]), torch.nn.functional
    ours = losses.SparseCategoricalCrossentropy(label_smoothing=0.2, ignore_class=-100)
    z, targets = torch.tensor(logits), normal(7, 4, seed=1)
    assert_close(ours(labels, logits), functional.cross_entropy(z, torch.tensor(labels), label_smoothing=0.2))
    assert_close(
        losses.Huber(0.7)(targets, logits), functional.huber_loss(z, torch.tensor(targets), delta=0.7)
    )
    flags = (targets > 0).astype("float32")
    assert_close(
        losses.BinaryCrossentropy(class_weight={1: 3})(flags, logits),
        functional.binary_cross_entropy_with_logits(z, torch.tensor(flags), pos_weight=torch.tensor(3.0)),
    )


@pytest.mark.parametrize(
    ("ours", "name", "arguments"),
    [
        (schedules.OneCycle(1.0, 50), "OneCycleLR", (1.0, 50)),
        (
            schedules.Cyclical(1.0, cycle_steps=10, decay_rate=0.5),
            "CyclicLR",
            (0.1, 1.0, 5, 5, "triangular2"),
        ),
        (schedules.Step(1.0, decay_steps=7), "StepLR", (7,)),
        (schedules.Cosine(1.0, 50, alpha=0.2), "CosineAnnealingLR", (50, 0.2)),
    ],
)
def test_schedules(ours, name, arguments):
    optimizer = torch.optim.SGD([torch.zeros(1)], 1.0)
    scheduler, rates = getattr(torch.optim.lr_scheduler, name)(optimizer, *arguments), []
    for _ in range(50):
        rates += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert_close(ours(np.arange(50)), torch.tensor(rates))
