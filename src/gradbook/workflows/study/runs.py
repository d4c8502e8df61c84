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
    def __init__(self, folder: Path, arms: Sequence[ArmData]) -> None:
        self._folder = folder
        self._begun = {data: training_fingerprint(data.params, data) for data in arms}
        self._own_code = [Path(__file__).with_name(name).read_bytes() for name in ("runs.py", "data.py")]
        self._studies: dict[Any, Any] = {}

    def of(self, params: Params, data: ArmData, seeds: Sequence[int]) -> list[Outcome]:
        """`seeds` are consecutive. Those that are missing train through one trace."""
        name = self._name(params, data)
        files = {seed: Checkpoint(self._folder / f"{name}-{seed}.npz") for seed in seeds}
        while missing := [seed for seed in seeds if not files[seed].path.exists()]:
            stretch = [seed for offset, seed in enumerate(missing) if seed == missing[0] + offset]
            self._require_same_code(data)
            for seed, outcome in zip(stretch, self._train(params, data, name, stretch), strict=True):
                files[seed].write(vars(outcome))
            shutil.rmtree(self._folder / "checkpoints", ignore_errors=True)
            keras.utils.clear_session()  # or each arm's graphs would stay in memory
        return [Outcome(**unpack(files[seed].read())) for seed in seeds]

    def baseline(self, name: str, data: ArmData) -> Outcome:
        params = data.params
        assert params.study
        file = Checkpoint(self._folder / f"{self._name(params, data)}.npz")
        if not file.path.exists():
            self._require_same_code(data)
            diagnostics = data.task.diagnostics(params)
            key = (data.folder, params.train.examples, params.study.label_noise)
            if key not in self._studies:  # it fits all the baselines at once
                self._studies[key] = diagnostics.study(BaselineData(data))
            fitted = diagnostics.baselines(self._studies[key], data.arrays("dev"))
            if name not in fitted:
                advice = (
                    suggestion(name, fitted) if fitted else f"{params.task} has none that a study can score."
                )
                raise GradbookError(f'study.baseline is "{name}". {advice}')
            file.write(vars(Outcome(dict(fitted[name]))))
        return Outcome(**unpack(file.read()))

    def _name(self, params: Params, data: ArmData) -> str:
        """Of all but the seed that decides an outcome, and of nothing else: other arms leave it alone."""
        assert params.study
        training = training_fingerprint(with_changes(params, {"seed": 0, "train.runs": 1}), data)
        causes = (training, params.study.baseline, str(choose_hardware(params.train)), self._own_code)
        return hashlib.sha256(repr(causes).encode()).hexdigest()[:24]

    def _require_same_code(self, data: ArmData) -> None:
        """This process keeps the code that it imported, whose results must not be filed under an edit."""
        if training_fingerprint(data.params, data) != self._begun[data]:
            raise GradbookError("the training code changed while the study was running. Run it again.")

    def _train(self, params: Params, data: ArmData, name: str, seeds: Sequence[int]) -> Iterator[Outcome]:
        params = with_changes(params, {"seed": seeds[0], "train.runs": len(seeds)})
        scratch = self._folder / "checkpoints" / f"{name}-{seeds[0]}"
        try:
            trained = fit_runs(params, data, scratch)
        except DivergedError:
            if len(seeds) == 1:
                yield Outcome()
            else:  # which of them would have lasted is yet to be seen
                for seed in seeds:
                    yield from self._train(params, data, name, [seed])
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


def _weights(model: keras.Model) -> dict[str, float]:
    kernels = [weight.numpy() for weight in model.trainable_weights if weight.name.endswith("kernel")]
    count = sum(kernel.size for kernel in kernels) or 1
    return {
        "parameters": model.count_params(),
        "zeros": float(sum((kernel == 0).sum() for kernel in kernels) / count),
        "weight_norm": math.sqrt(sum(np.square(kernel, dtype="float64").sum() for kernel in kernels)),
    }
