"""Time each part of gradbook.nn against the Keras built-in that it replaces.

    python benchmarks/parts.py [--only WORD ...] [--seconds 0.5]

Each part runs as in training: compiled, with an unknown batch size on TensorFlow, forward and
backward. Ours and Keras's take turns, and the table gives the medians. KERAS_BACKEND picks the backend.
Callbacks and the two metrics are left out: they run once an epoch, or replace nothing.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.nn import initializers, kernels, layers, losses, optimizers, regularizers, schedules

Run = Callable[[], Any]
Case = tuple[str, Callable[[Any, int], Run], Callable[[], Any], Callable[[], Any]]

BACKEND = keras.backend.backend()
REPEATS = 20 if BACKEND == "tensorflow" else 2  # steps a call: entering a tf.function would hide a small part
SMALL, LARGE = 0, 1
DENSE = ((32, 64), (512, 1024))
IMAGES = ((16, 8, 8, 8), (128, 28, 28, 32))
PHOTOS = ((32, 28, 28, 1), (64, 96, 96, 3))
LOGITS = ((32, 10), (1024, 1000))
KERNELS = ((32, 32), (512, 512))
rng = np.random.default_rng(0)


def normal(shape: tuple[int, ...]) -> Any:
    return ops.convert_to_tensor(rng.normal(size=shape).astype("float32"))


def compiled(step: Callable[..., Any], arguments: list[Any], state: list[Any], batched: bool = True) -> Run:
    """A function that takes REPEATS steps the way this backend's `fit` would. They may change `state`."""
    if BACKEND == "tensorflow":
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")  # it takes the many functions made here for retracing
        specs = [tf.TensorSpec((None, *a.shape[1:]) if batched else a.shape, a.dtype) for a in arguments]

        @tf.function(input_signature=specs)
        def steps(*tensors: Any) -> None:
            for _ in tf.range(REPEATS):
                # A stateful use of the results, without which TensorFlow would drop the work.
                tf.raw_ops.Assert(condition=True, data=[0, *keras.tree.flatten(step(*tensors))])

        return lambda: steps(*arguments)

    if BACKEND == "jax":
        import jax

        @jax.jit
        def pure(values: list[Any], tensors: list[Any]) -> Any:
            with keras.StatelessScope(list(zip(state, values, strict=True))) as scope:
                results = step(*tensors)
            return results, [scope.get_current_value(variable) for variable in state]

        values = [variable.value for variable in state]
        return lambda: [jax.block_until_ready(pure(values, arguments)) and None for _ in range(REPEATS)]

    return lambda: [step(*arguments) and None for _ in range(REPEATS)]


def differentiated(forward: Callable[[Any], Any], weights: list[Any], state: list[Any]) -> Callable[..., Any]:
    """(x, dy) to the output, the gradients for x and the weights, and the new state."""

    def step(x: Any, dy: Any) -> Any:
        if BACKEND == "tensorflow":
            import tensorflow as tf

            with tf.GradientTape() as tape:
                tape.watch(x)
                y = forward(x)
            return y, tape.gradient(y, [x, *weights], dy)
        if BACKEND == "torch":
            import torch

            y = forward(x.requires_grad_())
            return y, torch.autograd.grad(y, [x, *(weight.value for weight in weights)], dy)
        import jax

        def pure(x: Any, values: list[Any]) -> Any:
            mapping = [
                *zip(weights, values, strict=True),
                *((variable, variable.value) for variable in state),
            ]
            with keras.StatelessScope(mapping) as scope:
                y = forward(x)
            return y, [scope.get_current_value(variable) for variable in state]

        y, backward, new_state = jax.vjp(pure, x, [weight.value for weight in weights], has_aux=True)
        return y, backward(dy), new_state

    return step


def layer_on(shapes: Any) -> Callable[[Any, int], Run]:
    def prepare(layer: keras.Layer, size: int) -> Run:
        x = normal(shapes[size])
        layer(x)
        weights, state = layer.trainable_variables, layer.non_trainable_variables
        step = differentiated(lambda x: layer(x, training=True), weights, state)
        return compiled(step, [x, normal(shapes[size])], layer.variables)

    return prepare


def preprocessing(layer: keras.Layer, size: int) -> Run:
    x = ops.convert_to_tensor(255 * rng.random(PHOTOS[size], dtype="float32"))
    layer(x)
    return compiled(lambda x: [layer(x, training=True)], [x], layer.variables)


def optimizer(optimizer: keras.Optimizer, size: int) -> Run:
    shapes = [KERNELS[size], KERNELS[size][1:]] * 4
    weights = [keras.Variable(normal(shape), name="kernel" if shape[1:] else "bias") for shape in shapes]
    optimizer.build(weights)

    def step(*gradients: Any) -> list[Any]:
        optimizer.apply(list(gradients), weights)
        return []

    return compiled(step, [normal(shape) for shape in shapes], [*weights, *optimizer.variables], False)


def loss(loss: keras.Loss, size: int) -> Run:
    examples, classes = LOGITS[size]
    labels = rng.integers(classes, size=examples, dtype="int32")
    targets = labels if "Sparse" in type(loss).__name__ else np.eye(classes, dtype="float32")[labels]

    def step(z: Any, y: Any) -> Any:
        return differentiated(lambda z: loss(y, z), [], [])(z, ops.ones(()))

    return compiled(step, [normal(LOGITS[size]), ops.convert_to_tensor(targets)], [])


def penalty(penalty: Any, size: int) -> Run:
    weights = [normal(KERNELS[size])]
    return compiled(lambda w: kernels.gradients(lambda ws: penalty(*ws), [w]), weights, [], False)


def constraint(constraint: Any, size: int) -> Run:
    return compiled(lambda w: [constraint(w)], [normal(KERNELS[size])], [], False)


def schedule(schedule: Any, size: int) -> Run:
    return compiled(lambda step: [schedule(step)], [ops.convert_to_tensor(50)], [], False)


def initializer(initializer: Any, size: int) -> Run:
    return lambda: [ops.convert_to_numpy(initializer(KERNELS[size])) is None for _ in range(REPEATS)]


def cases() -> Iterator[Case]:
    """A name, how to run the part, and how to make ours and Keras's."""

    def case(name: str, prepare: Any, ours: Any, theirs: Any, *args: Any, **kwargs: Any) -> Case:
        return name, prepare, lambda: ours(*args, **kwargs), lambda: theirs(*args, **kwargs)

    stock, dense, images = keras.layers, layer_on(DENSE), layer_on(IMAGES)
    yield case("Dropout", dense, layers.Dropout, stock.Dropout, 0.1)
    yield (
        "Dropout, spatial",
        images,
        lambda: layers.Dropout(0.1, spatial=True),
        lambda: stock.SpatialDropout2D(0.1),
    )
    yield case("BatchNorm, dense", dense, layers.BatchNorm, stock.BatchNormalization)
    yield case("BatchNorm, images", images, layers.BatchNorm, stock.BatchNormalization)
    yield case("LayerNorm", dense, layers.LayerNorm, stock.LayerNormalization)
    yield case("GroupNorm", images, layers.GroupNorm, stock.GroupNormalization, 4)
    yield case("InstanceNorm", images, layers.InstanceNorm, stock.GroupNormalization, groups=-1)
    yield case("PReLU", images, layers.PReLU, stock.PReLU, shared_axes=(1, 2))
    yield case("Standardize", preprocessing, layers.Standardize, stock.Normalization, mean=99.0, variance=9.0)
    yield (
        "RandomShift",
        preprocessing,
        lambda: layers.RandomShift(2),
        lambda: stock.RandomTranslation(0.1, 0.1, "constant", "nearest"),
    )
    yield "RandomCutout", preprocessing, lambda: layers.RandomCutout(8), stock.RandomErasing
    for name, *args in [
        ("RandomFlip", "horizontal"),
        ("RandomCrop", 24, 24),
        ("RandomRotation", 0.1),
        ("RandomBrightness", 0.1, (0, 255)),
        ("RandomContrast", 0.1, (0, 255)),
    ]:
        if (name, BACKEND) != ("RandomCrop", "jax"):  # Keras's does not compile there
            yield case(name, preprocessing, getattr(layers, name), getattr(stock, name), *args)

    stock = keras.optimizers
    yield case("SGD", optimizer, optimizers.SGD, stock.SGD)
    yield case("SGD, momentum", optimizer, optimizers.SGD, stock.SGD, momentum=0.9)
    yield case("RMSProp", optimizer, optimizers.RMSProp, stock.RMSprop)
    yield case("RMSProp, centered", optimizer, optimizers.RMSProp, stock.RMSprop, centered=True)
    yield case("Adam", optimizer, optimizers.Adam, stock.Adam)
    yield case("Adam, amsgrad", optimizer, optimizers.Adam, stock.Adam, amsgrad=True)
    yield case("AdamW", optimizer, optimizers.AdamW, stock.AdamW)

    for name in ("SparseCategoricalCrossentropy", "CategoricalCrossentropy", "BinaryCrossentropy"):
        yield case(name, loss, getattr(losses, name), getattr(keras.losses, name), from_logits=True)
    for name in ("MeanSquaredError", "MeanAbsoluteError", "Huber"):
        yield case(name, loss, getattr(losses, name), getattr(keras.losses, name))

    yield case("L1", penalty, regularizers.L1, keras.regularizers.L1, 0.1)
    yield case("L2", penalty, regularizers.L2, keras.regularizers.L2, 0.1)
    yield case("MaxNorm", constraint, regularizers.MaxNorm, keras.constraints.MaxNorm)
    yield "He, normal", initializer, initializers.He, keras.initializers.HeNormal
    yield "He, uniform", initializer, lambda: initializers.He("uniform"), keras.initializers.HeUniform
    for name in ("Cosine", "Exponential", "InverseTime"):
        ours, theirs = getattr(schedules, name), getattr(stock.schedules, f"{name}Decay")
        rate = {} if name == "Cosine" else {"decay_rate": 0.5}
        yield case(name, schedule, ours, theirs, 0.1, decay_steps=100, **rate)


def take_turns(runs: list[Run], seconds: float) -> list[float]:
    """The median microseconds per step of each run."""
    times: list[list[float]] = [[] for _ in runs]
    for run in runs:
        run()  # compiles
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < deadline:
        for run, taken in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            taken.append((time.perf_counter() - start) / REPEATS * 1e6)
    return [statistics.median(taken) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=[""], help="parts whose names contain one of these")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time each part and shape")
    options = parser.parse_args()
    print(f"Keras {keras.__version__} on {BACKEND}. Microseconds a step: ours / Keras's (speed-up).\n")
    print("| Part | Small | Large |\n|---|---|---|")
    for name, prepare, *makers in cases():
        if any(word in name for word in options.only):
            cells = []
            for size in (SMALL,) if prepare is schedule else (SMALL, LARGE):
                ours, theirs = take_turns([prepare(make(), size) for make in makers], options.seconds)
                cells.append(f"{ours:,.0f} / {theirs:,.0f} ({theirs / ours:.2f}×)")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
