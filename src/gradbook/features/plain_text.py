"""What the tasks that learn from plain text have in common."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from gradbook.features.preprocessing import Preprocessing

if TYPE_CHECKING:
    from gradbook.data.examples import Examples


class PlainText(Preprocessing):
    """Each line of a new input is an example. In a table it is in the column `text`."""

    encoding: str | None
    inputs = MappingProxyType({"text": "text"})

    @property
    def settings(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "sides": ["text"],
            "header": None,
            "column": None,
            "encoding": self.encoding,
            "delimiter": None,
        }

    def read_raw(self, raw: Any) -> Examples:
        from gradbook.data.raw_lines import read_raw_lines

        return read_raw_lines(raw, self.settings)
