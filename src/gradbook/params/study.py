"""The `study` section."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from gradbook.params.search import Range, check_ranges
from gradbook.params.section import Section, key

Other = str | float | list[str] | None
RELATIONS = ("beats", "above", "below", "matches")


class Expectation(Section):
    arm: str = key(..., "the arm that this is about")
    beats: Other = key(None, "it scores better than this arm, these arms or this number", rare=True)
    above: Other = key(None, "its measure is greater than theirs", rare=True)
    below: Other = key(None, "its measure is less than theirs", rare=True)
    matches: Other = key(None, "its measure differs from theirs by less than `by`", rare=True)
    by: float = key(0.0, "the least difference that counts", ge=0, rare=True)
    measure: str | None = key(None, "what is compared; null is evaluate.metric on dev", rare=True)

    @property
    def relation(self) -> str:
        return next(name for name in RELATIONS if getattr(self, name) is not None)

    @property
    def others(self) -> list[str | float]:
        given = getattr(self, self.relation)
        return given if isinstance(given, list) else [given]

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if sum(getattr(self, name) not in (None, []) for name in RELATIONS) != 1:
            raise ValueError(f"each expectation needs exactly one of {', '.join(RELATIONS)}")
        if self.relation == "matches" and not self.by:
            raise ValueError("no experiment can show exact equality, so `matches` needs `by` above 0")
        return self


class StudyParams(Section):
    claim: str = key("", "what the study puts to the test, in words", rare=True)
    arms: dict[str, dict[str, Any]] = key(
        ..., "a name for each arm, and the keys that it changes", min_length=1
    )
    across: dict[str, list[Any]] = key(
        {}, "one key and its values; each arm runs at each, as `name @ value`", max_length=1, rare=True
    )
    seeds: int = key(3, "seeds to train for each arm", ge=1)
    expect: list[Expectation] = key([], "what should come out; empty asks if each arm beats the first")
    tune: dict[str, Range] = key(
        {},
        "keys that each arm chooses on dev, as in {train.learning_rate: {choices: [0.01, 0.1]}}",
        rare=True,
    )
    trials: int = key(
        9, "random settings that each seed tries, where `tune` has a low and a high", ge=2, rare=True
    )
    baseline: str | None = key(None, "in an arm: score this baseline in place of a network", rare=True)
    label_noise: float = key(0.0, "share of training labels changed to a wrong class", ge=0, lt=1, rare=True)
    show: list[Literal["curves", "training_curves", "activations", "gradients"]] = key(
        ["curves"], "more for the figure: curves, training_curves, activations, gradients", rare=True
    )
    alone: bool = key(False, "dvc.yaml holds the study, and none of the other stages", rare=True)

    @field_validator("arms", mode="before")
    @classmethod
    def _may_be_bare(cls, arms: Any) -> Any:
        """`plain:` changes nothing, and a name such as 0.1 is a name."""
        return (
            {str(name): {} if arm is None else arm for name, arm in arms.items()}
            if isinstance(arms, dict)
            else arms
        )

    @model_validator(mode="after")
    def _each_holds_values(self) -> Self:
        check_ranges(self.tune)
        if not all(self.across.values()):
            raise ValueError("across needs a value or more for its key")
        return self
