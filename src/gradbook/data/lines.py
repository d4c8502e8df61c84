"""A text file, gzipped or not and in any encoding, as one text or as lines."""

from collections.abc import Iterator
from pathlib import Path

from gradbook.data.decoding import open_text


def stream_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Pieces that end after each LF, CRLF or CR, which they keep. `encoding` is `data.encoding`."""
    with open_text(path, encoding) as file:
        yield from file


def read_text(path: Path, encoding: str | None = None) -> str:
    """Every line end becomes LF. A CR alone is one only in a file that has no other kind."""
    text = "".join(stream_lines(path, encoding)).replace("\r\n", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def text_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Lines without their ends, empty ones too.

    Unlike with `str.splitlines`, a form feed or U+2028 stays inside its line, so aligned files stay aligned.
    """
    text = read_text(path, encoding)
    return text.removesuffix("\n").split("\n") if text else []
