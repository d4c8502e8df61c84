"""docs/params.md, generated from the params themselves: `python -m gradbook.params.manual`."""

import json
from collections.abc import Iterator

from gradbook.params.loading import section_in
from gradbook.params.root import Params
from gradbook.params.section import Section

_INTRODUCTION = """\
# Params

Every key of `params.yaml`, with its default. `gradbook init` writes values that suit the data, and leaves
out the rarer keys; add any of them by hand. An unknown key, or one that would be ignored, is an error.
This page is generated from `src/gradbook/params`.
"""


def params_manual() -> str:
    return "\n".join([_INTRODUCTION, *_tables(Params, "")])


def _tables(section: type[Section], prefix: str) -> Iterator[str]:
    inner = {name: section_in(field.annotation) for name, field in section.model_fields.items()}
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for name, field in section.model_fields.items():
        if not inner[name]:
            meaning = str(field.description).replace("|", r"\|")
            default = "" if field.is_required() else f"`{json.dumps(field.default, ensure_ascii=False)}`"
            yield f"| `{prefix}{name}` | {default or 'needed'} | {meaning} |"
    yield ""
    for name, kind in inner.items():
        if kind:
            field = section.model_fields[name]
            about = str(field.description)
            yield f"## {prefix}{name}\n\n{about[0].upper()}{about[1:]}.\n"
            yield from _tables(kind, f"{prefix}{name}.{'KEY.' if field.default == {} else ''}")


if __name__ == "__main__":
    print(params_manual(), end="")
