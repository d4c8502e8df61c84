"""The one place where a user's file, gzipped or not, becomes bytes or text."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from gradbook.errors import GradbookError

GZIP_SUFFIXES = (".gz", ".dz")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() in GZIP_SUFFIXES else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GradbookError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error


@contextlib.contextmanager
def open_text(path: Path, legacy: str | None) -> Iterator[TextIO]:
    """Line ends stay as they are. `legacy` is `data.encoding`: if given, the one candidate beside Unicode."""
    with open_bytes(path) as file:
        encoding = _encoding_of(file.read(), legacy)
        if encoding is None:
            raise GradbookError(f"{path} is not text, nor a table in a format that its extension names.")
        file.seek(0)
        try:
            yield io.TextIOWrapper(file, encoding, newline="")
        except UnicodeError as error:
            raise GradbookError(
                f"{path} cannot be read as {encoding} ({error}). Set data.encoding."
            ) from error


def _encoding_of(content: bytes, legacy: str | None) -> str | None:
    import chardet

    candidates: dict[str, Any] = {"encoding_era": chardet.EncodingEra.MODERN_WEB}
    if legacy:
        candidates = {"include_encodings": [*_UNICODE, legacy], "no_match_encoding": legacy}
    try:
        return chardet.detect(content, max_bytes=len(content) + 1, compat_names=False, **candidates)[
            "encoding"
        ]
    except ValueError as error:
        raise GradbookError(
            f'params.yaml: data.encoding is "{legacy}", which is no known encoding.'
        ) from error
