"""From the `study` section to each arm's own params."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gradbook.errors import GradbookError, suggestion
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.study import Expectation, StudyParams

SECTIONS = ("data", "split", "augment", "model", "train", "evaluate", "search", "study")
OWN_KEYS = ("study.tune", "study.trials", "study.baseline", "study.label_noise")
_SHARED = {
    **dict.fromkeys(("task", "split", "evaluate"), "all arms are judged alike, on one dev set"),
    **dict.fromkeys(("seed", "train.runs"), "all arms train the same seeds, which study.seeds counts"),
    **dict.fromkeys(("train.backend", "train.device", "train.strategy"), "the arms share one process"),
    **dict.fromkeys(("study", "search"), "it is no part of an arm"),
}


@dataclass(frozen=True)
class Arm:
    name: str
    family: str  # its name in study.arms
    at: Any  # its value of study.across, if there is one
    params: Params

    @property
    def study(self) -> StudyParams:
        assert self.params.study
        return self.params.study

    @property
    def variants(self) -> list[Params]:
        """Its params, and those under each choice of `tune`, which may name other modules of the user's."""
        choices = [{key: each} for key, given in self.study.tune.items() for each in given.choices or ()]
        return [self.params, *(changed(self.params, choice, self.name) for choice in choices)]


def arms_of(params: Params) -> list[Arm]:
    if params.study is None:
        raise GradbookError("params.yaml has no `study` section. Add one, with its arms.")
    points = [(value, {key: value}) for key, values in params.study.across.items() for value in values]
    arms = []
    for family, changes in params.study.arms.items():
        for value, point in points or [(None, {})]:
            name = f"{family} @ {value}" if point else family
            arms.append(Arm(name, family, value, changed(params, dict(_dotted(changes)) | point, name)))
    if any(arm.params.train.continue_from for arm in arms):
        raise GradbookError("params.yaml: a study trains each seed afresh. Remove train.continue_from.")
    return arms


def changed(params: Params, changes: Mapping[str, Any], arm: str) -> Params:
    _refuse_shared(changes, arm)
    try:
        return with_changes(params, changes)
    except GradbookError as error:
        raise in_arm(arm, error) from error


def in_arm(arm: str, error: GradbookError) -> GradbookError:
    return GradbookError(f'params.yaml: in the arm "{arm}", {str(error).removeprefix("params.yaml: ")}')


def expectations(study: StudyParams, arms: list[Arm]) -> list[Expectation]:
    """Those given, or that each arm beats the first at the same value of `across`."""
    names = [arm.name for arm in arms]
    for expectation in study.expect:
        for name in (expectation.arm, *expectation.others):
            if isinstance(name, str) and name not in names:
                raise GradbookError(
                    f'params.yaml: study.expect names "{name}", which is no arm. {suggestion(name, names)}'
                )
    firsts = [arm for arm in arms if arm.family == arms[0].family]
    return study.expect or [
        Expectation(arm=arm.name, beats=first.name)
        for arm in arms[len(firsts) :]
        for first in firsts
        if first.at == arm.at
    ]


def _dotted(changes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """`model: {dropout: 0}` changes that one key, as `model.dropout: 0` does."""
    for key, value in changes.items():
        if key in SECTIONS and isinstance(value, dict):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _refuse_shared(changes: Mapping[str, Any], arm: str) -> None:
    for key in changes:
        reason = _SHARED.get(key) or _SHARED.get(key.partition(".")[0])
        if reason and key not in OWN_KEYS:
            raise GradbookError(f'params.yaml: the arm "{arm}" cannot change {key}, because {reason}.')
