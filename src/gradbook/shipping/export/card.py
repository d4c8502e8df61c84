"""MODEL_CARD.md: what an export is, how well it does, and what its caller must do before and after it."""

from collections.abc import Iterator, Mapping
from typing import Any

from gradbook.analysis.findings import show_number
from gradbook.features.schema import Feature
from gradbook.shipping.bundle import Bundle
from gradbook.shipping.export.checking import Check
from gradbook.shipping.export.graph import Graph

_BEFORE = {
    "numbers": "The columns {columns}, in that order and in their own units. NaN is a missing value. "
    "A truth value is 0 or 1, and a date is days since 1970-01-01 in UTC. The graph standardizes them.",
    "categories": "The columns {columns}, in that order. A value's id is its position, from 1, in that "
    "column's list under `codecs.{name}.values`. A missing or unlisted value is 0.",
    "image": "Turned upright by EXIF, with transparency laid on white, in grey or RGB. Where the shape is "
    "fixed, resized to it by bicubic interpolation. Pixels are 0 to 255, and the graph standardizes them.",
    "text": "Ids, cut to the length and padded at the end with 0. The tokenizers library reads "
    "`{name}.tokenizer.json`; add 1 to each id of a pretrained encoder's. Without that file, the words are "
    "listed in `preprocessing.json`.",
    "audio": "One channel at `codecs.{name}.sample_rate`, cut or padded with silence to `seconds`; then "
    "log(1e-6 + energy) in 40 HTK mel bands, from Hann windows of 25 ms every 10 ms.",
}
_ONE_HOT = (
    "Last come {columns}, one-hot: a place for a missing or unlisted value, and then one for each value "
    "under `codecs.categories.values`."
)
_ANY = "As `gradbook.load(...).encode(raw)` gives it."


def model_card(
    graph: Graph, format_name: str, file: str, static: bool, check: Check, facts: Mapping[str, Any]
) -> str:
    return "\n".join(_lines(graph, format_name, file, static, check, facts)) + "\n"


def summary_lines(check: Check, size_mb: float) -> Iterator[str]:
    yield f"Size: {size_mb:.3g} MB."
    yield f"Latency for one example: {check.latency_ms:.2g} ms, and {check.keras_latency_ms:.2g} ms in Keras."
    yield f"Outputs on {check.examples:,} dev examples differ from Keras's by {check.difference:.1e} at most."
    score, original = show_number(check.score), show_number(check.keras_score)
    change = check.score - check.keras_score
    yield f"Their {check.metric} is {score}, and {original} in Keras ({change:+.2g})."


def _lines(
    graph: Graph, format_name: str, file: str, static: bool, check: Check, facts: Mapping[str, Any]
) -> Iterator[str]:
    bundle = graph.bundle
    summary, features = bundle.summary, {each.name: each for each in bundle.task.preprocessing.features}
    yield f"# Model {bundle.version}\n"
    yield f"`{file}` is a network for {summary['task']}, in the {format_name} format."
    yield f"Its {bundle.model.count_params():,} weights learnt from {facts['train_examples']:,} examples."
    yield f"Versions: {', '.join(map(' '.join, summary['versions'].items()))}."
    if pretrained := bundle.params.model.pretrained:
        origin = "an earlier model" if bundle.params.model.pretrained_folder else _code(pretrained)
        yield f"It started from {origin}, whose licence may bind it."
    yield "\n## The check\n"
    yield from (f"- {line}" for line in summary_lines(check, facts["size_mb"]))
    if scores := facts["scores"]:
        yield "\n## Scores of the Keras model\n"
        for split, row in scores.items():
            values = (f"{_code(name)} {show_number(value)}" for name, value in row.items())
            yield f"- {split}: {', '.join(values)}"
    yield "\n## Inputs\n"
    yield "What cannot go into the graph is yours to do first. `preprocessing.json` has its settings.\n"
    for name, spec in graph.signature(static).items():
        yield f"- `{name}`, {spec.dtype.name} of {_shape(spec.shape)}. {_before(features.get(name), bundle)}"
    yield "\n## Outputs\n"
    for name, shape in check.outputs.items():
        yield f"- `{name}`, of {_shape([1 if static else None, *shape])}. {_after(name, bundle)}"
    yield "\n## Limits\n"
    yield "The scores hold for data like dev's. Watch for a change with `gradbook drift`."
    yield from (f"\n- {_code(finding['evidence'])}" for finding in facts["findings"])


def _before(feature: Feature | None, bundle: Bundle) -> str:
    if feature is None or feature.kind not in _BEFORE:
        return _ANY
    columns, inputs = dict.fromkeys(feature.columns), bundle.task.preprocessing.inputs
    one_hot = [name for name in columns if feature.kind == "numbers" and inputs[name] == "category"]
    plain = ", ".join(_code(name) for name in columns if name not in one_hot)
    steps = [_BEFORE[feature.kind].format(name=feature.name, columns=plain)] if plain else []
    return " ".join(steps + [_ONE_HOT.format(columns=", ".join(map(_code, one_hot)))] * bool(one_hot))


def _after(name: str, bundle: Bundle) -> str:
    for target in bundle.task.preprocessing.targets:
        if name == f"{target.name}_value":
            return f"{_code(target.column)}, in its own units."
        if name == f"{target.name}_probabilities":
            rule = "the likeliest class" if target.kind == "class" else "each label from 0.5 up"
            return (
                f"Calibrated, for {_code(target.column)}, in the order of `classes` in `preprocessing.json`. "
                f"The answer is {rule}, unless `decisions` there holds thresholds."
            )
    return (
        f"The network's own output, before the decoding of {bundle.summary['task']}, which uses `decisions`."
    )


def _shape(sizes: Any) -> str:
    return f"({', '.join('any' if size is None else str(size) for size in sizes)})"


def _code(text: str) -> str:
    """The user's words, where no renderer takes them for markup."""
    return f"`{' '.join(text.replace('`', chr(39)).split())}`"
