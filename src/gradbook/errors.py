"""The one exception that reaches users as a message instead of a traceback."""

import difflib
import importlib.util
from collections.abc import Iterable


class GradbookError(Exception):
    """A problem that the user can fix. The message names the file, the row or key, and the fix."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        packages = " ".join(name.replace("_", "-") for name in missing)
        raise GradbookError(
            f"This needs gradbook's `{extra}` extra: `uv sync --extra {extra}` in a checkout, or "
            f"`pip install {packages}`."
        )
