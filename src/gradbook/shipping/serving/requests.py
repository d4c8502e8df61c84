"""What a request may hold, and how it becomes examples. No value in it is ever taken for a path."""

import base64
import binascii
import datetime
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, create_model

from gradbook.data.audio import decode_audio, measure_audio
from gradbook.data.examples import MEDIA_KINDS, Examples, as_objects, make_places
from gradbook.data.images import decode_image, pixel_count
from gradbook.data.limits import MAX_AUDIO_SECONDS
from gradbook.data.raw import GIVEN, read_raw
from gradbook.errors import GradbookError
from gradbook.features.preprocessing import Preprocessing

Row = dict[str, Any]

MOST_INPUTS = 1024
MOST_CHARACTERS = 100_000
MOST_PIXELS = 50_000_000
# Pillow knows more, but would hand some of them to other programs.
IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")


def checked_media(content: bytes, kind: str) -> bytes:
    """From the header alone. Raises ValueError, as pydantic expects."""
    try:
        if kind == "audio":
            measure_audio(content)
        elif pixel_count(content, IMAGE_FORMATS) > MOST_PIXELS:
            raise ValueError(f"An image may have {MOST_PIXELS:,} pixels at most.")
    except GradbookError as error:
        raise ValueError(problem_text(error)) from error
    return content


def problem_text(error: GradbookError) -> str:
    return str(error).removesuffix(" Replace or remove it.")


def damaged_field(rows: Sequence[Row], inputs: Mapping[str, str]) -> str | None:
    """The first file whose header was sound, but whose content is not."""
    for (number, row), (name, kind) in itertools.product(enumerate(rows), inputs.items()):
        try:
            if kind in MEDIA_KINDS and row[name] is not None:
                decode_image(row[name]) if kind == "image" else decode_audio(row[name], MAX_AUDIO_SECONDS)
        except GradbookError:
            return f"inputs[{number}].{name}"
    return None


def _media(kind: str) -> Any:
    def decoded(text: str) -> bytes:
        try:
            content = base64.b64decode("".join(text.split()), validate=True)
        except (binascii.Error, ValueError) as error:
            raise ValueError(
                "It must be the file's bytes in base64. Paths and addresses are never opened."
            ) from error
        return checked_media(content, kind)

    return Annotated[str, AfterValidator(decoded), Field(description=f"An {kind} file, in base64")]


def _as_text(value: Any) -> Any:
    """A category may have been a number or a truth value in the user's table."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float) else value


def _in_utc(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _not_a_number(value: Any) -> Any:
    if not isinstance(value, str) or "-" not in value[1:]:  # 20240131 would pass for seconds since 1970
        raise ValueError("A date is text such as 2024-01-31 or 2024-01-31T09:30:00Z.")
    return value


_TEXT = Annotated[str, Field(max_length=MOST_CHARACTERS)]
_TYPES: dict[str, Any] = {
    "number": FiniteFloat,
    "boolean": bool,
    "date": Annotated[datetime.datetime, BeforeValidator(_not_a_number), AfterValidator(_in_utc)],
    "category": Annotated[_TEXT, BeforeValidator(_as_text)],
    "text": _TEXT,
    **{kind: _media(kind) for kind in MEDIA_KINDS},
}


def request_type(inputs: Mapping[str, str]) -> type[BaseModel]:
    """`{"inputs": [...]}`. Each is an object of the model's columns, or a lone column's bare value.

    In a table, null is a missing value, but an absent column is an error: it is more often a misspelt one.
    """
    alone = len(inputs) == 1 and next(iter(inputs.values())) in ("text", *MEDIA_KINDS)
    fields: dict[str, Any] = {
        f"column_{at}": (_TYPES[kind] if alone else _TYPES[kind] | None, Field(alias=name, title=name))
        for at, (name, kind) in enumerate(inputs.items())
    }
    row: Any = create_model("Input", __config__=ConfigDict(extra="ignore"), **fields)
    if len(inputs) == 1:
        row = Annotated[
            row,
            BeforeValidator(lambda value: value if isinstance(value, dict) else dict.fromkeys(inputs, value)),
        ]
    return create_model("Request", inputs=(list[row], Field(min_length=1, max_length=MOST_INPUTS)))


def rows_of(request: Any, inputs: Mapping[str, str]) -> list[Row]:
    return [dict(zip(inputs, vars(each).values(), strict=True)) for each in request.inputs]


def as_examples(rows: Sequence[Row], preprocessing: Preprocessing) -> Examples:
    """Every value has its type already, so one client's rows cannot sway how another's are read."""
    inputs = preprocessing.inputs
    media = {
        name: as_objects([row[name] for row in rows]) for name, kind in inputs.items() if kind in MEDIA_KINDS
    }
    plain = {name: kind for name, kind in inputs.items() if name not in media}
    frame = pd.DataFrame({name: _typed([row[name] for row in rows], kind) for name, kind in plain.items()})
    if not media:
        return preprocessing.read_raw(frame)
    if not plain:
        places = make_places(GIVEN, np.arange(1, len(rows) + 1))
        return Examples(pd.DataFrame(index=places.index), inputs, places, media=media)
    settings = {key: value for key, value in preprocessing.settings.items() if key not in ("names", "named")}
    return replace(read_raw(frame, plain, settings), inputs=inputs, media=media)


def _typed(values: list[Any], kind: str) -> Any:
    if kind in ("number", "boolean"):
        return np.array(values, float)
    return np.array(values, "datetime64[us]") if kind == "date" else pd.array(values, "str")
