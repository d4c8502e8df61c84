"""The `train` section."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from gradbook.params.families import FamilyTrain
from gradbook.params.section import Section, key
from gradbook.params.user_code import UserCode

ScheduleName = Literal[
    "cosine", "linear", "one_cycle", "exponential", "step", "inverse_time", "cyclical", "constant"
]


class SharedTrain(Section):
    epochs: int = key(8, "passes over the training set", ge=1)
    batch_size: int = key(128, "examples per step", ge=1)
    examples: int | None = key(None, "train on only this many examples", ge=2, rare=True)
    batch_growth: int = key(1, "the batch grows to this multiple by the last epoch", ge=1, rare=True)
    optimizer: Literal["adamw", "adam", "sgd", "momentum", "nesterov", "rmsprop", "adagrad", "muon"] = key(
        "adamw", "adamw, adam, sgd, nesterov, rmsprop, adagrad or muon"
    )
    optimizer_options: dict[str, Any] = key({}, "more arguments for it, such as {beta_2: 0.99}", rare=True)
    learning_rate: float = key(0.003, "the peak of the schedule", gt=0)
    momentum: float = key(0.9, "for Adam, β1; 0 gives plain SGD", ge=0, lt=1)
    weight_decay: float = key(0.01, "decoupled, on kernels only", ge=0)
    l1: float = key(0.0, "λ of the penalty λ/n Σ|w| in the loss", ge=0)
    l2: float = key(0.0, "λ of the penalty λ/n Σw² in the loss", ge=0)
    proximal: bool = key(False, "apply l1 as a soft threshold, which gives exact zeros", rare=True)
    max_norm: float | None = key(None, "cap on the norm of each unit's incoming weights", gt=0, rare=True)
    clip_norm: float | None = key(None, "cap on the global norm of the gradient", gt=0, rare=True)
    schedule: ScheduleName = key(
        "cosine", "cosine, linear, one_cycle, exponential, step, inverse_time, cyclical or constant"
    )
    schedule_options: dict[str, Any] = key({}, "more arguments for the schedule", rare=True)
    warmup: float = key(0.1, "share of the steps over which the rate rises from zero", ge=0, lt=1)
    loss: str | UserCode | None = key(None, "a loss by name, or module:name; null suits the task", rare=True)
    label_smoothing: float = key(0.0, "share of each label spread over all classes", ge=0, lt=1, rare=True)
    class_weight: Literal["balanced"] | dict[str | int, float] | None = key(
        None, "balanced, or a weight for each class", rare=True
    )
    patience: int | None = key(5, "stop after this many epochs without a gain on dev; null never stops", ge=0)
    callbacks: list[str | UserCode] = key([], "Keras callbacks, each as module:name", rare=True)
    tensorboard: bool = key(False, "log each epoch to reports/tensorboard", rare=True)
    continue_from: str | None = key(
        None, "a copy of an earlier models folder to carry on from; epochs is the new total", rare=True
    )
    runs: int = key(1, "seeds to train; scores are their mean", ge=1)
    precision: Literal["auto", "float32", "bfloat16", "float16", "mixed_bfloat16", "mixed_float16"] = key(
        "auto", "auto, float32, bfloat16 or float16; weights are always float32"
    )
    device: Literal["auto", "cpu", "gpu"] = key("auto", "auto, cpu or gpu")
    backend: Literal["tensorflow", "jax"] = key("tensorflow", "tensorflow or jax", rare=True)
    strategy: Literal["single", "mirrored", "multi_worker"] = key(
        "single", "single, mirrored (all local devices) or multi_worker (from TF_CONFIG)", rare=True
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.continue_from and Path(self.continue_from).resolve() == Path("models").resolve():
            raise ValueError(
                "training replaces models, so continue_from needs a copy: `cp -r models earlier`"
            )
        if self.proximal and not self.l1:
            raise ValueError("proximal applies the l1 penalty, so set l1 above 0")
        if self.optimizer == "nesterov" and not self.momentum:
            raise ValueError("nesterov needs a momentum above 0")
        return self


class TrainParams(FamilyTrain, SharedTrain):
    pass
