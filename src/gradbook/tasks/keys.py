"""Refusing the keys that a task would ignore.

A key at its default asks for nothing, so it passes: params.yaml lists the common keys for every project.
"""

import difflib
from collections.abc import Collection, Iterable

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.section import Section


def dotted(section: str, names: str | Iterable[str]) -> frozenset[str]:
    """`dotted("model", "depth heads")` is `{"model.depth", "model.heads"}`."""
    return frozenset(f"{section}.{name}" for name in (names.split() if isinstance(names, str) else names))


def keys_of(section: str, *parts: type[Section]) -> frozenset[str]:
    """Every key that these classes add to a section."""
    return dotted(section, [name for part in parts for name in part.model_fields])


COMMON = (
    dotted("data", "source sample path")
    | dotted("split", "seed dev test train_dev")
    | dotted("train", "epochs batch_size examples optimizer optimizer_options learning_rate momentum")
    | dotted("train", "weight_decay clip_norm schedule schedule_options warmup patience callbacks")
    | dotted("train", "tensorboard continue_from runs precision device backend strategy")
)
SPLITTING = dotted("split", "group stable folds")  # heeded through `split_examples`
PARTS = dotted(
    "model", "activation dropout dropout_kind normalization initializer initializer_scale"
) | dotted("train", "l1 l2 proximal max_norm")  # heeded through `networks.parts.Parts`
SECTIONS = ("data", "split", "augment", "model", "train")


def refusal(key: str, reason: str, instead: Collection[str] = ()) -> GradbookError:
    advice = f"Remove it, or use {' or '.join(instead)}." if instead else "Remove it."
    return GradbookError(f"params.yaml: {key} would be ignored, because {reason}. {advice}")


def unheeded(heeded: Collection[str]) -> set[str]:
    """`model.pretrained` aside, which dvc.yaml names, so that params.yaml must have it."""
    sections = {name: type(Params.model_fields[name].default).model_fields for name in SECTIONS}
    return {key for name in sections for key in dotted(name, sections[name])} - {
        *heeded,
        *COMMON,
        "model.pretrained",
    }


def refuse_unheeded(params: Params, heeded: Collection[str], sections: Iterable[str] = SECTIONS) -> None:
    for name in sections:
        section = getattr(params, name)
        for key in sorted(dotted(name, section.changed(*type(section).model_fields)) - {*heeded, *COMMON}):
            siblings = sorted(other for other in heeded if other.startswith(f"{name}."))
            nearest = difflib.get_close_matches(key, siblings, n=1, cutoff=0)
            raise refusal(key, f"{params.task} has no use for it", nearest)
