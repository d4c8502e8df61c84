"""The files of a BERT-style encoder, as the transformers library saves them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gradbook.data.pretrained import ENCODER_FILES, refusal, weights_folder
from gradbook.params.model import ModelParams

if TYPE_CHECKING:
    from tokenizers import Tokenizer

*SMALL_FILES, WEIGHTS_FILE = ENCODER_FILES  # `prepare` does without the weights
ROBERTAS = ("roberta", "xlm-roberta", "camembert")
FAMILIES = ("bert", "distilbert", *ROBERTAS)
_DISTILBERT_KEYS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
}


@dataclass(frozen=True)
class EncoderConfig:
    family: str
    width: int
    blocks: int
    heads: int
    hidden_units: int
    activation: str
    epsilon: float
    vocabulary: int
    positions: range  # the rows of its table of positions that a text uses


def read_config(model: ModelParams) -> EncoderConfig:
    path = weights_folder(model, SMALL_FILES) / "config.json"
    try:
        saved = {
            _DISTILBERT_KEYS.get(key, key): value for key, value in json.loads(path.read_bytes()).items()
        }
        plain = saved.get("position_embedding_type", "absolute") == "absolute" and not saved.get("is_decoder")
        if (family := saved["model_type"]) not in FAMILIES or not plain:
            raise refusal(
                model,
                f"a {family} model of a kind that gradbook does not build. It takes encoders of the types "
                f"{', '.join(FAMILIES)}, with absolute positions.",
            )
        if saved["hidden_act"] not in ("gelu", "relu"):
            raise refusal(model, f"whose activation is {saved['hidden_act']}. It must be gelu or relu.")
        first = saved["pad_token_id"] + 1 if family in ROBERTAS else 0
        return EncoderConfig(
            family,
            width=saved["hidden_size"],
            blocks=saved["num_hidden_layers"],
            heads=saved["num_attention_heads"],
            hidden_units=saved["intermediate_size"],
            activation=saved["hidden_act"],
            epsilon=saved.get("layer_norm_eps", 1e-12),
            vocabulary=saved["vocab_size"],
            positions=range(first, saved["max_position_embeddings"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise refusal(model, f"whose config.json is damaged or no encoder's ({error!r}).") from error


def read_tokenizer(model: ModelParams) -> Tokenizer:
    """Without the padding and truncation that it was saved with."""
    from tokenizers import Tokenizer

    path = weights_folder(model, SMALL_FILES) / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise refusal(model, f"whose tokenizer.json is damaged ({error}). Fetch it again.") from error
    if tokenizer.get_vocab_size() > read_config(model).vocabulary:
        raise refusal(model, "whose tokenizer.json has more tokens than its weights. Fetch them again.")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
