"""What `init` infers and tells, for the tasks whose data is read as columns."""

from collections.abc import Iterator, Sequence
from typing import Any

from gradbook.features.by_column import ByColumn
from gradbook.params import Params


def shape_keys(preprocessing: ByColumn) -> dict[str, Any]:
    """Written only where one column has that kind, since each key serves them all."""
    codecs: dict[str, Any] = preprocessing.codecs
    keys: dict[str, Any] = {}
    if (image := codecs.get("image")) and "image_2" not in codecs:
        keys["data.image_size"] = image.height if image.height == image.width else [image.height, image.width]
        keys["data.image_channels"] = image.channels
    if (text := codecs.get("text")) and "text_2" not in codecs:
        keys["data.text_length"] = text.length
    if (audio := codecs.get("audio")) and "audio_2" not in codecs:
        keys |= {"data.sample_rate": audio.sample_rate, "data.audio_seconds": audio.seconds}
    return keys


def account(preprocessing: ByColumn, params: Params) -> Iterator[tuple[str, str]]:
    for target in preprocessing.targets:
        classes = f"{len(target.classes)} {'labels' if target.kind == 'labels' else 'classes'}"
        detail = f"{classes}: {listed(target.classes)}" if target.classes else "a number"
        yield "target", f"{target.column} ({detail})"
    for other, label in params.data.label_map.items():
        yield "label", f'"{other}" is read as "{label}"'
    idle = [name for name in preprocessing.inputs if params.data.columns.get(name) == "ignore"]
    inputs = {name: kind for name, kind in preprocessing.inputs.items() if name not in idle}
    for kind in dict.fromkeys(inputs.values()):
        shapes = [" × ".join(map(str, one.shape)) for one in preprocessing.features if one.kind == kind]
        names = listed([name for name, other in inputs.items() if other == kind])
        yield kind, f"{names} ({', '.join(shapes)}{' subwords' * (kind == 'text')})" if shapes else names
    if idle:
        yield "ignore", f"{listed(idle)} (many rare values, which on train say nothing of the target)"
    for key in params.data.changed("sheet", "header", "decimal", "date_order", "label_separator"):
        yield key, str(getattr(params.data, key))


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
