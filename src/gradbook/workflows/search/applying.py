"""Writing new values into params.yaml. Only their own characters change, so comments and layout stay."""

import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from gradbook.data.replacing import replacing
from gradbook.errors import GradbookError
from gradbook.params import Params, parse_params
from gradbook.params.loading import parse_yaml, with_changes
from gradbook.workflows.fingerprint import setting
from gradbook.workflows.search.tables import described
from gradbook.workflows.stages import STAGES


def apply_changes(path: Path, searched: Params, changes: dict[str, Any]) -> None:
    text = path.read_bytes().decode()
    params = _parsed(text)
    if any(
        setting(params, k) != setting(searched, k) for k in STAGES["prepare"].params + STAGES["train"].params
    ):
        raise GradbookError(
            "params.yaml changed during the search, so the winner was not applied. "
            "Undo the change and rerun, which repeats no trial."
        )
    for key, value in changes.items():
        text = _with_value(text, key.split("."), value)
    try:
        is_right = _parsed(text).model_dump() == with_changes(params, changes).model_dump()
    except GradbookError:
        is_right = False
    if not is_right:
        raise GradbookError(
            f"params.yaml cannot be edited safely, as with YAML anchors. Set by hand: {described(changes)}."
        )
    with replacing(path.resolve()) as file:
        file.write(text.encode())


def _parsed(text: str) -> Params:
    return parse_params(parse_yaml(text, "params.yaml"))


def _with_value(text: str, names: list[str], value: Any) -> str:
    node, newline = YAML(typ="safe", pure=True).compose(text), "\r\n" if "\r\n" in text else "\n"
    key = None
    while names and isinstance(node, MappingNode):
        if not (entry := next((entry for entry in node.value if entry[0].value == names[0]), None)):
            break
        (key, node), names = entry, names[1:]

    if key is not None and not (names and isinstance(node, MappingNode)):
        for name in reversed(names):
            value = {name: value}
        if isinstance(node, ScalarNode) and not node.value and not node.style:  # nothing follows the colon
            start = end = text.index(":", key.end_mark.index) + 1
            return _spliced(text, start, end, f" {_inline(value)}")
        if node.start_mark.line == key.start_mark.line:
            return _spliced(text, node.start_mark.index, _end(node), _inline(value))
        # A value on lines of its own moves up beside its key, and its comments stay below.
        colon = text.index(":", key.end_mark.index) + 1
        comments = re.findall(r"(?:^|(?<=\s))#[^\r\n]*", text[colon : _end(node)])
        indent = newline + " " * key.start_mark.column
        return _spliced(text, colon, _end(node), f" {_inline(value)}" + "".join(indent + c for c in comments))

    if node is not None and node.flow_style:
        for name in reversed(names[1:]):
            value = {name: value}
        start = node.start_mark.index + 1
        return f"{text[:start]}{names[0]}: {_inline(value)}{', ' if node.value else ''}{text[start:]}"
    column, last = (0, len(text)) if node is None else (node.value[0][0].start_mark.column, _end(node))
    end = last + len(re.split(r"[\r\n]", text[last:], maxsplit=1)[0])
    added = "".join(f"{newline}{' ' * (column + 2 * depth)}{name}:" for depth, name in enumerate(names))
    return f"{text[:end]}{added} {_inline(value)}{text[end:]}"


def _end(node: Node) -> int:
    """Where its last value ends. A block's own end mark lies beyond the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:  # type: ignore[attr-defined]
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return node.end_mark.index


def _spliced(text: str, start: int, end: int, new: str) -> str:
    """A comment on the same line keeps its column where there is room."""
    if gap := re.match(r" +(?=#)", text[end:]):
        new, end = f"{new} ".ljust(end - start + gap.end()), end + gap.end()
    return text[:start] + new + text[end:]


def _inline(value: Any) -> str:
    """JSON is YAML. A plain word needs no quotes, unless it would be read as something else."""
    is_word = isinstance(value, str) and value.isidentifier() and parse_yaml(value, "a choice") == value
    return value if is_word else json.dumps(value, ensure_ascii=False)
