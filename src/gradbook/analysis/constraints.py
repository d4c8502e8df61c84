"""Limits that a model must satisfy, beside the one score that it optimizes."""

from collections.abc import Mapping
from dataclasses import dataclass

from gradbook.errors import GradbookError, suggestion
from gradbook.params.evaluate import Limit

LATENCY = "latency_ms"
SIZE = "size_mb"


@dataclass(frozen=True)
class Constraint:
    name: str
    value: float
    limit: str
    passed: bool

    def __str__(self) -> str:
        return (
            f"{'pass' if self.passed else 'FAIL'}: {self.name} is {self.value:.4g}, and must be {self.limit}"
        )


def check_constraints(limits: Mapping[str, Limit], measured: Mapping[str, float]) -> list[Constraint]:
    checked = []
    for name, limit in limits.items():
        if name not in measured:
            raise GradbookError(
                f'params.yaml: evaluate.constraints names "{name}", which is not measured here. '
                + suggestion(name, dict.fromkeys([*measured, LATENCY]))
            )
        value = measured[name]
        bounds = {"at least": limit.min, "at most": limit.max}
        phrase = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)
        passed = (limit.min is None or value >= limit.min) and (limit.max is None or value <= limit.max)
        checked.append(Constraint(name, value, phrase, passed))
    return checked
