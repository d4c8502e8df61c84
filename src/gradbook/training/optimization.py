"""The `train` section as a schedule, an optimizer and an objective."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras

from gradbook.errors import GradbookError, suggestion
from gradbook.nn import optimizers, schedules
from gradbook.params.train import TrainParams
from gradbook.training.objective import Batch, Loss, Objective, Update
from gradbook.training.sampling import Sampler, Shuffled

_SCHEDULES = {
    "constant": schedules.Constant,
    "cosine": schedules.Cosine,
    "cyclical": schedules.Cyclical,
    "exponential": schedules.Exponential,
    "inverse_time": schedules.InverseTime,
    "linear": schedules.Linear,
    "one_cycle": schedules.OneCycle,
    "step": schedules.Step,
}


def minimize(
    model: keras.Model,
    loss: Callable[[Batch], Loss],
    train: TrainParams,
    examples: int,
    tallies: Sequence[str] = (),
    layers: Sequence[keras.Layer] = (),
    sampler: Sampler | None = None,
) -> Objective:
    """The usual objective: one update of the weights of `model` and `layers`, with the model's penalties."""

    def penalized(batch: Batch) -> Loss:
        result = loss(batch)
        penalties = [keras.ops.cast(penalty, "float32") for penalty in model.losses]
        return dataclasses.replace(result, penalty=sum(penalties)) if penalties else result

    sampler = sampler or Shuffled(examples, train.batch_size, train.epochs, train.batch_growth)
    optimizer = build_optimizer(train, sum(map(sampler.steps, range(train.epochs))), examples)
    # A layer may hold the model, as one that attacks it does.
    weights = {id(weight): weight for owner in (model, *layers) for weight in owner.trainable_weights}
    return Objective(sampler, [Update("loss", [*weights.values()], optimizer, penalized, tallies)], layers)


def build_optimizer(train: TrainParams, total_steps: int, examples: int) -> keras.Optimizer:
    narrow = "bfloat16" if keras.config.dtype_policy().compute_dtype == "bfloat16" else None
    choices: dict[str, tuple[type, dict[str, Any]]] = {
        "sgd": (optimizers.SGD, {"momentum": train.momentum}),
        "momentum": (optimizers.SGD, {"momentum": train.momentum}),
        "nesterov": (optimizers.SGD, {"momentum": train.momentum, "nesterov": True}),
        "rmsprop": (optimizers.RMSProp, {}),
        "adam": (optimizers.Adam, {"beta_1": train.momentum}),
        "adamw": (optimizers.AdamW, {"beta_1": train.momentum}),
        "muon": (optimizers.Muon, {"beta_1": train.momentum, "orthogonal_dtype": narrow}),
        "adagrad": (optimizers.RowAdagrad, {}),
    }
    kind, own = choices[train.optimizer]
    arguments = {
        "learning_rate": _learning_rate(train, total_steps),
        "weight_decay": train.weight_decay,
        "global_clipnorm": train.clip_norm,
        "proximal_l1": train.l1 / examples if train.proximal else None,
    }
    optimizer = _construct(kind, arguments | own, train.optimizer_options, "train.optimizer_options")
    if keras.config.dtype_policy().compute_dtype == "float16":  # small gradients would round to zero
        return keras.optimizers.LossScaleOptimizer(optimizer)
    return optimizer


def _learning_rate(train: TrainParams, total_steps: int) -> Any:
    warmup_steps = round(train.warmup * total_steps)
    if train.schedule == "constant" and not (warmup_steps or train.schedule_options):
        return train.learning_rate  # a plain number, so that a callback may change it
    arguments = {
        "learning_rate": train.learning_rate,
        "total_steps": total_steps,
        "warmup_steps": warmup_steps,
    }
    return _construct(_SCHEDULES[train.schedule], arguments, train.schedule_options, "train.schedule_options")


def _construct(kind: type, arguments: dict[str, Any], options: dict[str, Any], key: str) -> Any:
    """Build `kind` from our `arguments` and the user's further `options`."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("gradbook")]
    taken = {name for base in ours for name in inspect.signature(base).parameters}
    allowed = sorted(
        taken - {"args", "kwargs", "name", "decay_exclusions", "initial_learning_rate", *arguments}
    )
    for name in options:
        if name not in allowed:
            advice = suggestion(name, allowed) if allowed else "It takes none."
            raise GradbookError(f'params.yaml: {key}: {kind.__name__} has no option "{name}". {advice}')
    try:
        return kind(**arguments, **options)
    except (TypeError, ValueError) as error:
        raise GradbookError(f"params.yaml: {key}: {error}") from error
