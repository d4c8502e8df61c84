"""Writing params.yaml: block style, with a short comment per key."""

import io
from collections.abc import Collection, Iterator
from typing import Any

from ruamel.yaml import YAML

from gradbook.params.root import Params
from gradbook.params.section import Section

COMMENT_COLUMN = 28


def params_text(params: Params, unused: Collection[str] = ()) -> str:
    """Every common key but the `unused`, and the rare ones that were given a value."""
    return "\n".join(_lines(params, "", unused)).lstrip() + "\n"


def _lines(section: Section, prefix: str, unused: Collection[str]) -> Iterator[str]:
    values, indent = section.model_dump() | section.model_dump(exclude_unset=True), "  " * prefix.count(".")
    for name, field in type(section).model_fields.items():
        extra = field.json_schema_extra
        is_rare = isinstance(extra, dict) and extra["rare"]
        if prefix + name in unused or (is_rare and name not in section.model_fields_set):
            continue
        value = getattr(section, name)
        if isinstance(value, Section) and not value.model_extra:
            inner = list(_lines(value, f"{prefix}{name}.", unused))
            yield from (
                "",
                f"{indent}# {field.description}",
                f"{indent}{name}:{'' if inner else ' {}'}",
                *inner,
            )
        else:
            first, *rest = _dump({name: values[name]}).splitlines()
            yield f"{indent + first:<{COMMENT_COLUMN - 2}}  # {field.description}"
            yield from (indent + line for line in rest)


def _dump(entry: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.width = 2**20  # a folded value would end up after its comment
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.representer.add_representer(
        list, lambda representer, items: representer.represent_sequence("tag:yaml.org,2002:seq", items, True)
    )
    text = io.StringIO()
    yaml.dump(entry, text)
    return text.getvalue()
