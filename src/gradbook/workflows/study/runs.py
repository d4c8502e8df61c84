"""Training one setting for some seeds. What has finished is kept, and never trained again."""

import hashlib
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from gradbook.data.prepared import Arrays, take_rows
from gradbook.errors import GradbookError, suggestion
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.training.checkpoints import Checkpoint, unpack
from gradbook.training.hardware import choose_hardware
from gradbook.training.trainer import DivergedError
from gradbook.workflows.fingerprint import training_fingerprint
from gradbook.workflows.fitting import fit_runs, training_arrays
from gradbook.workflows.study.data import ArmData, BaselineData


@dataclass
class Outcome:
    """One seed. `dev` is None if it diverged."""

    dev: Arrays | None = None  # predictions
    train_scores: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)  # parameters, zeros and weight_norm


class Runs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._studies: dict[Any, Any] = {}

    def of(self, params: Params, data: ArmData, seeds: Sequence[int]) -> list[Outcome]:
        """`seeds` are consecutive. Those that are missing train through one trace."""
        files = {seed: Checkpoint(self._folder / f"{_name(params, data, seed)}.npz") for seed in seeds}
        while missing := [seed for seed in seeds if not files[seed].path.exists()]:
            stretch = [seed for offset, seed in enumerate(missing) if seed == missing[0] + offset]
            for seed, outcome in zip(stretch, self._train(params, data, stretch), strict=True):
                files[seed].write(vars(outcome))
            shutil.rmtree(self._folder / "checkpoints", ignore_errors=True)
        return [Outcome(**unpack(files[seed].read())) for seed in seeds]

    def baseline(self, params: Params, data: ArmData) -> Outcome:
        assert params.study
        assert params.study.baseline
        diagnostics, key = (
            data.task.diagnostics(params),
            (data.folder, params.train.examples, params.study.label_noise),
        )
        file = Checkpoint(self._folder / f"{_name(params, data, 0)}.npz")
        if not file.path.exists():
            if key not in self._studies:  # it fits all the baselines at once
                self._studies[key] = diagnostics.study(BaselineData(data, params))
            fitted, name = (
                diagnostics.baselines(self._studies[key], data.arrays("dev")),
                params.study.baseline,
            )
            if name not in fitted:
                raise GradbookError(f'study.baseline is "{name}". {suggestion(name, fitted)}')
            file.write(vars(Outcome(dict(fitted[name]))))
        return Outcome(**unpack(file.read()))

    def _train(self, params: Params, data: ArmData, seeds: Sequence[int]) -> Iterator[Outcome]:
        params = with_changes(params, {"seed": seeds[0], "train.runs": len(seeds)})
        scratch = self._folder / "checkpoints" / training_fingerprint(params, data)
        try:
            trained = fit_runs(params, data, scratch)
        except DivergedError:
            if len(seeds) == 1:
                yield Outcome()
            else:  # which of them would have lasted is yet to be seen
                yield from (outcome for seed in seeds for outcome in self._train(params, data, [seed]))
            return
        task, model, train = data.task, trained.model, training_arrays(params, data)
        train = take_rows(train, task.scored_rows(train))
        for run in trained.runs:
            model.set_weights(run.weights)
            on_train, on_dev = (
                trained.learner.infer(model, arrays) for arrays in (train, data.arrays("dev"))
            )
            if not all(np.isfinite(array).all() for array in on_train.values()):
                yield Outcome()
                continue
            scores = task.scores(train, task.predictions(on_train, run.decisions), params)
            yield Outcome(task.predictions(on_dev, run.decisions), scores, run.history, _weights(model))
        keras.utils.clear_session(free_memory=False)  # or each arm's graphs would stay in memory


def _weights(model: keras.Model) -> dict[str, float]:
    kernels = [weight.numpy() for weight in model.trainable_weights if weight.name.endswith("kernel")]
    count = sum(kernel.size for kernel in kernels) or 1
    return {
        "parameters": model.count_params(),
        "zeros": float(sum((kernel == 0).sum() for kernel in kernels) / count),
        "weight_norm": math.sqrt(sum(np.square(kernel, dtype="float64").sum() for kernel in kernels)),
    }


def _name(params: Params, data: ArmData, seed: int) -> str:
    """Of all that decides a seed's outcome, and of nothing else: other arms leave it alone."""
    assert params.study
    alone = training_fingerprint(with_changes(params, {"seed": seed, "train.runs": 1}), data)
    causes = (
        alone,
        params.study.baseline,
        str(choose_hardware(params.train)),
        Path(__file__).read_text("utf-8"),
    )
    return hashlib.sha256(repr(causes).encode()).hexdigest()[:24]
