"""BERT and its kin, loaded into our own Transformer blocks.

Reference: Devlin et al., NAACL 2019.
"""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import safetensors.numpy

from gradbook.data.pretrained import refusal, weights_folder
from gradbook.data.text_encoders import WEIGHTS_FILE, EncoderConfig, read_config
from gradbook.networks.parts import Tensor
from gradbook.nn.layers import Dropout, LayerNorm
from gradbook.nn.layers.token_embeddings import PositionEmbedding
from gradbook.nn.layers.transformer import TransformerBlock
from gradbook.params.model import ModelParams

State = Mapping[str, np.ndarray]

# Each sublayer of a block, and the saved layers that it is made of.
_BERT = {
    "query_key_value": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "self_output": ("attention.output.dense",),
    "self_norm": ("attention.output.LayerNorm",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
    "feed_forward_norm": ("output.LayerNorm",),
}
_DISTILBERT = {
    "query_key_value": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "self_output": ("attention.out_lin",),
    "self_norm": ("sa_layer_norm",),
    "expand": ("ffn.lin1",),
    "contract": ("ffn.lin2",),
    "feed_forward_norm": ("output_layer_norm",),
}


def bert(tokens: Tensor, keep: Tensor, model: ModelParams) -> Tensor:
    """(batch, length) to (batch, length, width). `tokens` are the tokenizer's ids plus 1, and 0 is padding.

    The last `model.fine_tune` blocks learn, and under `all` the embeddings too. What is frozen drops nothing.
    """
    config = read_config(model)
    everything = model.fine_tune == "all"
    first_tuned = 0 if model.fine_tune == "all" else config.blocks - model.fine_tune

    # In float32, so that only the rows in use are ever cast.
    early: dict[str, Any] = {"dtype": "float32", "trainable": everything}
    words = keras.layers.Embedding(config.vocabulary + 1, config.width, "zeros", **early)
    positions = PositionEmbedding(len(config.positions), **early)
    norm = LayerNorm(epsilon=config.epsilon, **early)
    x = norm(positions(words(tokens)))
    if first_tuned <= 0 and model.dropout:
        x = Dropout(model.dropout)(x)
    blocks = [
        TransformerBlock(
            config.heads,
            config.hidden_units,
            dropout=model.dropout if position >= first_tuned else 0.0,
            activation=config.activation,
            norm_first=False,
            epsilon=config.epsilon,
            kernel_initializer="zeros",
            trainable=position >= first_tuned,
        )
        for position in range(config.blocks)
    ]
    for block in blocks:
        x = block(x, mask=keep)

    try:
        state = _read_state(model, config)
        words.set_weights([np.pad(state["embeddings.word_embeddings.weight"], ((1, 0), (0, 0)))])
        # Every token is of the first type, whose vector can therefore join that of its position.
        token_type = state.get("embeddings.token_type_embeddings.weight", [0])[0]
        positions.set_weights([state["embeddings.position_embeddings.weight"][config.positions] + token_type])
        _load(norm, state, "embeddings", ("LayerNorm",))
        stack, names = ("transformer", _DISTILBERT) if config.family == "distilbert" else ("encoder", _BERT)
        for position, block in enumerate(blocks):
            for sublayer, sources in names.items():
                _load(getattr(block, sublayer), state, f"{stack}.layer.{position}", sources)
    except (KeyError, ValueError, IndexError, safetensors.SafetensorError) as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise refusal(
            model, f"whose weights do not fit its config.json ({cause}). Fetch it again."
        ) from error
    return x


def _read_state(model: ModelParams, config: EncoderConfig) -> State:
    """By the names of a bare encoder. One with a head has a prefix, and an old one has γ and β."""
    saved = safetensors.numpy.load_file(weights_folder(model, (WEIGHTS_FILE,)) / WEIGHTS_FILE)
    prefix = config.family if config.family in ("bert", "distilbert") else "roberta"
    return {
        name.removeprefix(f"{prefix}.").replace(".gamma", ".weight").replace(".beta", ".bias"): np.asarray(
            array, np.float32
        )
        for name, array in saved.items()
    }


def _load(layer: keras.Layer, state: State, prefix: str, sources: tuple[str, ...]) -> None:
    """PyTorch keeps a kernel as (outputs, inputs)."""
    layer.set_weights(
        [
            np.concatenate([state[f"{prefix}.{source}.{part}"] for source in sources]).T
            for part in ("weight", "bias")
        ]
    )
