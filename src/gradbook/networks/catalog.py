"""Which architecture reads which kind of input. Nothing here imports Keras."""

from collections.abc import Sequence
from dataclasses import dataclass

from gradbook.errors import GradbookError, suggestion
from gradbook.features.pretrained_text import EncoderText, WordText
from gradbook.features.schema import Feature
from gradbook.params.model import ModelParams
from gradbook.params.user_code import UserCode


@dataclass(frozen=True)
class Architecture:
    """`name(x, parts, example)` in `networks/<name>.py`, unless it is one of SEQUENCE_ENCODERS."""

    reads: tuple[str, ...]  # of a mix of inputs, it takes the first of these kinds
    keys: tuple[str, ...]  # those of SHAPING_KEYS that it heeds


_HIDDEN = ("units", "activation", "normalization", "dropout_kind")
_STAGED = ("channels", "depth", "whitening", *_HIDDEN)
PRETRAINED = "pretrained"  # stands in for an image's architecture under `model.pretrained`
PRETRAINED_ENCODER = "pretrained encoder"  # and this for a text's
RECURRENT = ("rnn", "gru", "lstm", "birnn", "bigru", "bilstm")
SEQUENCE_ENCODERS = {  # in networks/encoders.py, with the keys that shape each
    "average": ("embedding",),
    "convolution": ("embedding", "channels"),
    **dict.fromkeys(RECURRENT, ("embedding", "depth", "pooling")),
    "transformer": ("embedding", "depth", "heads"),
}
SEQUENCE_WIDTH = 128
USUAL_ON_VECTORS = "convolution"

ARCHITECTURES = {
    "linear": Architecture(("table", "image", "audio"), ("dropout_kind",)),
    "mlp": Architecture(("table", "image", "audio"), _HIDDEN),
    "convnet": Architecture(("image", "audio"), ("channels", *_HIDDEN)),
    "quicknet": Architecture(("image",), ("channels", *_HIDDEN)),
    "lenet5": Architecture(("image",), ("channels", *_HIDDEN)),
    "alexnet": Architecture(("image",), ("channels", *_HIDDEN)),
    "vgg": Architecture(("image",), _STAGED),
    "inception": Architecture(("image",), _STAGED),
    "resnet": Architecture(("image",), ("skip_connections", "bottleneck", *_STAGED)),
    PRETRAINED: Architecture((), ("trim", "root_features", "fine_tune", "fine_tune_rate", *_HIDDEN)),
    "tabm": Architecture(("table",), ("members", "embedding", *_HIDDEN)),
    "ngrams": Architecture(("text",), ("embedding", *_HIDDEN)),
    "audionet": Architecture(("audio",), ("channels", *_HIDDEN)),
    **{name: Architecture(("text", "audio"), (*keys, *_HIDDEN)) for name, keys in SEQUENCE_ENCODERS.items()},
    PRETRAINED_ENCODER: Architecture((), ("fine_tune", "fine_tune_rate", *_HIDDEN)),
}
SHAPING_KEYS = tuple(dict.fromkeys(key for each in ARCHITECTURES.values() for key in each.keys))
USUAL = {"image": "convnet", "audio": "audionet", "text": "ngrams", "table": "tabm"}
LARGE_TABLE = 50_000  # rows, from which tabm trades members for depth and width


def input_kind(feature: Feature) -> str:
    return "table" if feature.kind in ("numbers", "categories") else feature.kind


def user_architecture(model: ModelParams) -> UserCode | None:
    code = UserCode.of(model.architecture)
    return code if code.module else None


def choose_architectures(model: ModelParams, features: Sequence[Feature]) -> dict[str, str]:
    """The architecture for each kind of input present."""
    chosen = _by_name(model, features)
    if not model.pretrained:
        return chosen
    named = UserCode.of(model.architecture).name
    if any(isinstance(feature, WordText) for feature in features):
        if named == "ngrams":
            raise GradbookError(
                "params.yaml: model.pretrained has word vectors, which ngrams would ignore. Set "
                f"model.architecture to one of {', '.join(SEQUENCE_ENCODERS)}."
            )
        return chosen | {"text": named if named == chosen["text"] else USUAL_ON_VECTORS}
    if any(isinstance(feature, EncoderText) for feature in features):
        refuse_beside_pretrained(model, chosen["text"], "transformer")
        return chosen | {"text": PRETRAINED_ENCODER}
    if "image" not in chosen:
        raise GradbookError(
            "params.yaml: model.pretrained reads images, but the data has none. Set it to null."
        )
    refuse_beside_pretrained(model, chosen["image"], "resnet")
    return chosen | {"image": PRETRAINED}


def heeded_keys(model: ModelParams, features: Sequence[Feature]) -> set[str]:
    """Those of SHAPING_KEYS that shape this network. None shapes the user's own."""
    names = () if user_architecture(model) else choose_architectures(model, features).values()
    return {key for name in names for key in ARCHITECTURES[name].keys}


def refuse_beside_pretrained(model: ModelParams, chosen: str, own: str) -> None:
    if UserCode.of(model.architecture).name == chosen != own:
        raise GradbookError(
            f'params.yaml: model.pretrained has its own network, so model.architecture "{chosen}" '
            "would be ignored. Set that to auto, or model.pretrained to null."
        )


def any_length(model: ModelParams, features: Sequence[Feature]) -> list[Feature]:
    """The inputs whose encoders ignore padding, so that a batch can do without it."""
    names = {} if user_architecture(model) else choose_architectures(model, features)
    return [each for each in features if names.get(each.kind) in (*SEQUENCE_ENCODERS, PRETRAINED_ENCODER)]


def sequence_width(model: ModelParams) -> int:
    return model.embedding or SEQUENCE_WIDTH


def attention_heads(model: ModelParams) -> int:
    """Rotary positions turn features in pairs, so each head needs an even number."""
    width = sequence_width(model)
    heads = model.heads or next((count for count in (4, 2) if width % (2 * count) == 0), 1)
    if width % (2 * heads):
        raise GradbookError(
            f"params.yaml: a transformer of {heads} heads (model.heads) needs a model.embedding that is a "
            f"multiple of {2 * heads}, but it is {width}."
        )
    return heads


def _by_name(model: ModelParams, features: Sequence[Feature]) -> dict[str, str]:
    """`model.architecture` replaces one usual choice."""
    chosen = {input_kind(feature): USUAL[input_kind(feature)] for feature in features}
    code = UserCode.of(model.architecture)
    if code.arguments:
        raise GradbookError(
            "params.yaml: model.architecture takes arguments only with module:name. "
            "Shape ours with model.channels and model.units."
        )
    if code.name == "auto":
        return chosen
    fitting = [name for name, other in ARCHITECTURES.items() if chosen.keys() & other.reads]
    if code.name not in fitting:
        known = code.name in ARCHITECTURES.keys() - {PRETRAINED, PRETRAINED_ENCODER}
        problem = f"reads no {' or '.join(chosen)} input" if known else "is unknown"
        raise GradbookError(
            f'params.yaml: model.architecture "{code.name}" {problem}. '
            f"{suggestion(code.name, [*fitting, 'auto', 'module:name'])}"
        )
    return chosen | {next(kind for kind in ARCHITECTURES[code.name].reads if kind in chosen): code.name}
