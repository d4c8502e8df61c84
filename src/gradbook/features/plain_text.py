"""What the tasks that learn from plain text have in common."""

from __future__ import annotations

from collections.abc import Callable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from gradbook.features.preprocessing import Preprocessing
from gradbook.features.token_rows import padded_rows

if TYPE_CHECKING:
    import numpy as np

    from gradbook.data.examples import Examples


class PlainText(Preprocessing):
    """Each line of a new input is an example. In a table it is in the column `text`."""

    encoding: str | None
    inputs = MappingProxyType({"text": "text"})

    @property
    def settings(self) -> dict[str, Any]:  # type: ignore[override]
        from gradbook.data.raw_lines import plain_settings

        return plain_settings("text", self.encoding)

    def read_raw(self, raw: Any) -> Examples:
        from gradbook.data.raw_lines import read_raw_lines

        return read_raw_lines(raw, self.settings)

    def _raw_rows(self, raw: Any, ids: Callable[[str], Any]) -> np.ndarray:
        """Each line's `ids`, padded to the longest."""
        rows = [ids(text) for text in self.read_raw(raw).table.iloc[:, 0]]
        return padded_rows(rows, len(rows), max(map(len, rows)))
