"""What every section of params.yaml has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    # Strict, so that `epochs: true` or `flip: no` is an error rather than a guess.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    def changed(self, *names: str) -> list[str]:
        """Those of `names` that are not at their defaults."""
        return [name for name in names if getattr(self, name) != type(self).model_fields[name].default]


def key(default: Any, comment: str, *, rare: bool = False, **limits: Any) -> Any:
    """Declare a key. A `rare` one is written to a new params.yaml only when it was given a value."""
    return Field(default=default, description=comment, json_schema_extra={"rare": rare}, **limits)
