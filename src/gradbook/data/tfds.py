"""Data sets from TensorFlow Datasets."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

os.environ.setdefault("NO_GCE_CHECK", "true")  # or importing TFDS probes for a cloud metadata server

import tensorflow as tf
import tensorflow_datasets as tfds

from gradbook.data.examples import Examples, Note, TargetKind, as_objects, concatenate, make_places
from gradbook.data.naming import find_column, says_unlabelled, split_named, words_in
from gradbook.errors import GradbookError, suggestion
from gradbook.params.data import DataParams

DECODED_PIXELS = 96 * 96  # larger images stay compressed in memory


def read_tfds(data: DataParams, needs_labels: bool = True) -> Examples:
    builder = _prepared_builder(str(data.path), data.manual_dir)
    features = dict(_flattened(builder.info.features))
    targets = _targets(builder.info, features, data, needs_labels)
    supervised = builder.info.supervised_keys
    wanted = tf.nest.flatten(supervised[0]) if supervised and data.target is None else list(features)
    inputs = [
        name
        for name in features
        if (name in wanted or name.partition("/")[0] in wanted)
        and name not in targets
        and _kind(features[name])
        and not (len(wanted) > 1 and {"id", "idx", "filename", "file"} & set(words_in(name)))
    ]
    if not inputs:
        raise GradbookError(f"tfds:{data.path} has no image, text, audio or number to predict from.")

    splits = sorted(map(str, builder.info.splits))
    kept = [name for name in splits if split_named(name)] or splits
    kept += [name for name in splits if says_unlabelled(name) and name not in kept]
    with tf.device("/cpu:0"):
        examples = concatenate([_read_split(builder, name, features, inputs, targets) for name in kept])
    for name in sorted(set(splits) - set(kept)):
        count = int(builder.info.splits[name].num_examples)
        text = f'Skipped the {count:,} examples of the split "{name}", which is not train, dev or test.'
        examples = examples.with_notes(Note(kind="skipped_split", text=text, count=count))
    return examples


def _prepared_builder(name: str, manual_dir: str | None) -> Any:
    try:
        builder = tfds.builder(name)
    except tfds.core.registered.DatasetNotFoundError as error:
        advice = suggestion(name, tfds.list_builders(with_community_datasets=False))
        raise GradbookError(f'data.path is "{name}", which is no TFDS data set. {advice}') from error
    except ValueError as error:
        raise GradbookError(f'data.path is "{name}", which TFDS refuses: {error}') from error
    if builder.is_prepared():
        return builder
    if manual_dir:
        # TFDS has no setting that forbids a download.
        builder._make_download_manager = lambda **_: _ManualFiles(builder, Path(manual_dir).expanduser())
    try:
        with contextlib.redirect_stdout(sys.stderr):  # its progress is no result
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    except (OSError, AssertionError, tfds.download.DownloadError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise GradbookError(
            f"TFDS could not fetch {name}: {error}\nWithout a network, put its files in a folder and name "
            "that in data.manual_dir."
        ) from error
    return builder


class _ManualFiles(tfds.download.DownloadManager):
    """Takes each file from a folder by its name. Checksums go unchecked, as repacking changes them."""

    def __init__(self, builder: Any, folder: Path) -> None:
        super().__init__(
            download_dir=builder.data_dir_root / "downloads",
            manual_dir=folder,
            manual_dir_instructions=builder.MANUAL_DOWNLOAD_INSTRUCTIONS,
        )
        self.folder, self.known_urls = folder, builder.url_infos or {}

    def download(self, urls: Any) -> Any:
        return tf.nest.map_structure(self._file_for, urls)

    def download_and_extract(self, urls: Any) -> Any:
        return self.extract(self.download(urls))

    def download_kaggle_data(self, name: str) -> Any:
        return tfds.core.Path(self.folder)

    def _file_for(self, resource: Any) -> Any:
        url = getattr(resource, "url", resource)
        name = getattr(self.known_urls.get(url), "filename", None) or url.rpartition("/")[2]
        if not (self.folder / name).is_file():
            raise GradbookError(f"data.manual_dir ({self.folder}) lacks {name}. Get it from {url}")
        return tfds.core.Path(self.folder / name)


def _flattened(features: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, feature in sorted(features.items()):
        if isinstance(feature, tfds.features.FeaturesDict):
            yield from _flattened(feature, f"{prefix}{name}/")
        else:
            yield prefix + name, feature


def _kind(feature: Any) -> str | None:
    kinds = {tfds.features.Image: "image", tfds.features.Audio: "audio", tfds.features.ClassLabel: "category"}
    for feature_type, kind in kinds.items():
        if isinstance(feature, feature_type):
            return kind
    if not isinstance(feature, tfds.features.Tensor) or len(feature.shape) > 1 or None in feature.shape:
        return None
    return "number" if feature.tf_dtype != tf.string else None if feature.shape else "text"


def _targets(
    info: Any, features: dict[str, Any], data: DataParams, needs_labels: bool
) -> dict[str, TargetKind]:
    named: Any = data.target if data.target is not None else (info.supervised_keys or (None, "label"))[1]
    targets: dict[str, TargetKind] = {}
    for wanted in tf.nest.flatten(named):
        if not needs_labels and data.target is None and _kind(features.get(wanted)) != "category":
            continue
        name = find_column(wanted, list(features), "data.target")
        kind = _kind(features[name])
        if kind not in ("category", "number") or features[name].shape:
            raise GradbookError(f'"{name}" of tfds:{data.path} is no class or number. Set data.target.')
        targets[name] = "number" if features[name].tf_dtype.is_floating else "class"
    return targets


def _read_split(
    builder: Any, split: str, features: dict[str, Any], inputs: list[str], targets: dict[str, TargetKind]
) -> Examples:
    used = {name: features[name] for name in (*inputs, *targets)}
    compressed = [name for name in inputs if "/" not in name and _stays_compressed(features[name])]
    dataset = builder.as_dataset(split, decoders={name: tfds.decode.SkipDecoding() for name in compressed})
    dataset = dataset.map(lambda example: {name: value for name, value in _leaves(example) if name in used})
    if all(spec.shape.is_fully_defined() for spec in dataset.element_spec.values()):
        batches = list(dataset.batch(4096).as_numpy_iterator())
        values = {name: np.concatenate([batch[name] for batch in batches]) for name in used}
    else:
        rows = list(dataset.as_numpy_iterator())
        values = {name: as_objects([row[name] for row in rows]) for name in used}

    columns: dict[str, Any] = {}
    media, kinds, classes = {}, {}, {}
    for name, feature in used.items():
        kind, names = str(_kind(feature)), [name]
        if kind == "image":
            media[name] = values[name]
        elif kind == "audio":
            media[name] = as_objects([_as_wav(clip, feature.sample_rate) for clip in values[name]])
        elif kind == "text":
            columns[name] = pd.Series([text.decode(errors="replace") for text in values[name]], dtype="str")
        elif kind == "category":
            columns[name] = pd.Categorical.from_codes(values[name].astype(int), range(feature.num_classes))
            columns[name] = pd.Series(columns[name]).map(dict(enumerate(feature.names)))
            classes[name] = tuple(feature.names)
        elif targets.get(name) == "class":
            columns[name] = pd.Series(values[name], dtype="str")
        else:
            numbers = np.stack(list(values[name])).reshape(len(values[name]), -1).astype(np.float64)
            names = [f"{name}_{at + 1}" for at in range(numbers.shape[1])] if feature.shape else names
            columns.update(zip(names, numbers.T, strict=True))
        kinds.update(dict.fromkeys(names if name in inputs else (), kind))
    table = pd.DataFrame(columns, index=range(len(values[inputs[0]])))
    if says_unlabelled(split):  # whatever stands in for its labels
        table = table.assign(**{name: table[name][:0].reindex(table.index) for name in targets})
    places = make_places(f"{builder.name}/{split}", np.arange(1, len(table) + 1), split_named(split))
    return Examples(table, kinds, places, targets, media, classes)


def _leaves(example: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in example.items():
        yield from _leaves(value, f"{prefix}{name}/") if isinstance(value, dict) else [(prefix + name, value)]


def _stays_compressed(feature: Any) -> bool:
    if _kind(feature) != "image":
        return False
    return None in feature.shape or feature.shape[0] * feature.shape[1] > DECODED_PIXELS


def _as_wav(samples: np.ndarray, rate: int | None) -> bytes:
    import soundfile

    file = io.BytesIO()
    samples = samples.astype(np.int16) if samples.dtype.kind == "i" else samples
    soundfile.write(file, samples, rate or 16_000, format="WAV")
    return file.getvalue()
