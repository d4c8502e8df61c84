"""Where the next trial looks."""

import math
from typing import Any

import numpy as np
from optuna import Study, samplers
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from gradbook.params import Params

RANDOM_TRIALS_BEFORE_TPE = 8


def sampler_for(number: int, params: Params, best: dict[str, Any]) -> samplers.BaseSampler:
    """`best` is where the best trial so far lies.

    Each trial has a generator of its own, so that no worker and no resumed search draws another's numbers.
    """
    seed, search = int(np.random.SeedSequence([params.seed, number]).generate_state(1)[0]), params.search
    if search.method == "tpe":
        return samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS_BEFORE_TPE, constant_liar=True)
    if search.method == "random" or number < search.trials / 2:
        return samplers.RandomSampler(seed)
    return NearbySampler(seed, best, share=1 / 2 if number < search.trials * 3 / 4 else 1 / 4)


class NearbySampler(samplers.RandomSampler):
    """Random within a `share` of each range around `centre`, whose choices are kept."""

    def __init__(self, seed: int, centre: dict[str, Any], share: float) -> None:
        super().__init__(seed)
        self._centre, self._share = centre, share

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if param_name in self._centre:
            if not isinstance(param_distribution, IntDistribution | FloatDistribution):
                return self._centre[param_name]
            param_distribution = _narrowed(param_distribution, self._centre[param_name], self._share)
        return super().sample_independent(study, trial, param_name, param_distribution)


def _narrowed(whole: IntDistribution | FloatDistribution, centre: float, share: float) -> BaseDistribution:
    if whole.log:
        factor = (whole.high / whole.low) ** (share / 2)
        low, high = centre / factor, centre * factor
    else:
        margin = (whole.high - whole.low) * share / 2
        low, high = centre - margin, centre + margin
    low, high = max(low, whole.low), min(high, whole.high)
    if isinstance(whole, IntDistribution):
        return IntDistribution(math.ceil(low), math.floor(high), log=whole.log)
    return FloatDistribution(low, high, log=whole.log)
