"""Reading params.yaml, with errors that name the key and the fix."""

import copy
import json
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from gradbook.errors import GradbookError, suggestion
from gradbook.params.root import Params
from gradbook.params.section import Section


def load_params(path: Path) -> Params:
    if not path.is_file():
        raise GradbookError(
            f"There is no {path.name} here. Go to a project, or make one with `gradbook init`."
        )
    return parse_params(parse_yaml(path.read_bytes(), path.name))


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """Parse as DVC does (YAML 1.2), so that `1e-3` is a number and `no` is a word."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        raise GradbookError(f"{place}: not valid YAML: {getattr(error, 'problem', error)}.") from error


def parse_params(values: Any) -> Params:
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        # A value that fits no member of a union is reported once per member: keep the first.
        problems: dict[str, str] = {}
        for problem in error.errors():
            problems.setdefault(*_describe(problem))
        raise GradbookError("\n".join(f"params.yaml: {text}" for text in problems.values())) from error


def with_changes(params: Params, changes: Mapping[str, Any]) -> Params:
    """A checked copy with new values, named as in `{"train.epochs": 3}`."""
    values = params.model_dump(exclude_unset=True)
    for dotted, value in changes.items():
        *sections, name = dotted.split(".")
        holder = values
        for section in sections:
            if not isinstance(holder.get(section), dict):
                holder[section] = {}
            holder = holder[section]
        holder[name] = copy.deepcopy(value)
    return parse_params(values)


def dotted_keys(section: type[Section] = Params, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_in(field.annotation):
            yield from dotted_keys(inner, f"{prefix}{name}.")


def section_in(annotation: Any) -> type[Section] | None:
    for member in (annotation, *typing.get_args(annotation)):
        if isinstance(member, type) and issubclass(member, Section):
            return member if member.model_config["extra"] == "forbid" else None
    return None


def _describe(problem: Any) -> tuple[str, str]:
    """The key at fault, and a sentence about it."""
    known = list(dotted_keys())
    parts = [str(part) for part in problem["loc"]]
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        name, section = ".".join(parts), ".".join(parts[:-1])
        misplaced = [other for other in known if other.rpartition(".")[2] == parts[-1]]
        siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == section]
        advice = f'Did you mean "{misplaced[0]}"?' if misplaced else suggestion(parts[-1], siblings)
        return name, f'unknown key "{name}". {advice}'

    while parts and ".".join(parts) not in known:  # drop union members and list positions
        parts.pop()
    name = ".".join(parts) or "the file"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] == "model_type":
        message = "it should hold keys and their values"
    if problem["type"] == "value_error" and isinstance(problem["input"], dict):
        return name, f"{name}: {message.rstrip('.')}."
    value = json.dumps(problem["input"], default=str, ensure_ascii=False)[:80]
    return name, f"{name} is {value}, but {message[0].lower()}{message[1:].rstrip('.')}."
