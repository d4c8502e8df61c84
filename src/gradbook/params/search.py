"""The `search` section."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from gradbook.params.section import Section, key

Scale = Literal["linear", "log", "log_complement"]
_FORMS = "{low: 0.001, high: 0.1} or {choices: [a, b]}"


class Range(Section):
    low: int | float | None = key(None, "the least value to try", rare=True)
    high: int | float | None = key(None, "the greatest", rare=True)
    scale: Scale | None = key(None, "linear, log or log_complement (the log of 1 - value)", rare=True)
    choices: list[Any] | None = key(None, "values to choose from, in place of low and high", rare=True)


def check_ranges(ranges: dict[str, Range]) -> None:
    for name, given in ranges.items():
        if given.choices is not None and (given.low, given.high, given.scale) == (None, None, None):
            if len(given.choices) < 2:
                raise ValueError(f'the range of "{name}" needs two choices or more')
        elif given.choices is not None or given.low is None or given.high is None:
            raise ValueError(f'the range of "{name}" must be either {_FORMS}')
        elif given.low >= given.high:
            raise ValueError(f'the range of "{name}" must have its low below its high')


class SearchParams(Section):
    trials: int = key(24, "settings to try, the current one included", ge=2)
    method: Literal["tpe", "random", "coarse_to_fine"] = key("tpe", "tpe, random or coarse_to_fine")
    ranges: dict[str, Range] = key({}, "dotted keys and what to try; empty searches around today's values")
    prune: bool = key(True, "stop a trial that falls behind the median")
    finalists: int = key(3, "the best trials to rerun on fresh seeds", ge=1)
    seeds: int = key(3, "fresh seeds for each of those, and for the current params", ge=2)
    workers: int = key(1, "trials at a time; the processes divide the cores", ge=1)

    @field_validator("ranges", mode="before")
    @classmethod
    def _each_has_a_known_form(cls, ranges: Any) -> Any:
        # A bare [0.001, 0.1] could mean two choices or a span, so it is not guessed at.
        for name, given in ranges.items() if isinstance(ranges, dict) else ():
            if not isinstance(given, Range | dict) or not dict(given).keys() <= Range.model_fields.keys():
                raise ValueError(f'"{name}" must be a dotted key with a range such as {_FORMS}')
        return ranges

    @model_validator(mode="after")
    def _each_holds_several_values(self) -> Self:
        check_ranges(self.ranges)
        return self
