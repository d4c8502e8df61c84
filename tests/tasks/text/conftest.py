import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

GOOD, BAD, FILLERS = ["good", "fine"], ["bad", "dull"], ["the", "film", "is", "a", "plot", "and", "very"]
TOKENS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "##s", *GOOD, *BAD, *FILLERS]
WIDTH, HIDDEN, POSITIONS = 8, 12, 26


def write_encoder(folder, family="bert"):
    """Two random blocks, saved as the transformers library saves a `family` model that has a head."""
    rng, state = np.random.default_rng(0), {}

    def layer(name, outputs, inputs=None):
        weight = rng.normal(0, inputs**-0.5, (outputs, inputs)) if inputs else rng.uniform(0.5, 1.5, outputs)
        state.update({f"{name}.weight": weight, f"{name}.bias": rng.normal(0, 0.1, outputs)})

    tables = {"word": len(TOKENS), "position": POSITIONS} | (
        {} if family == "distilbert" else {"token_type": 2}
    )
    for name, rows in tables.items():
        state[f"embeddings.{name}_embeddings.weight"] = rng.normal(size=(rows, WIDTH))
    layer("embeddings.LayerNorm", WIDTH)
    for block in range(2):
        for name, shape in zip(sublayers(family, block), [(WIDTH, WIDTH)] * 4 + SHAPES, strict=True):
            layer(name, *shape)

    folder.mkdir(parents=True, exist_ok=True)
    saved = {f"{family}.{name}": array.astype("float32") for name, array in state.items()}
    if family == "bert":  # as the first BERTs name them
        saved = {
            k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v
            for k, v in saved.items()
        }
    safetensors.numpy.save_file(saved, folder / "model.safetensors")
    keys = "dim n_layers n_heads hidden_dim activation" if family == "distilbert" else KEYS
    config = dict(zip(keys.split(), [WIDTH, 2, 2, HIDDEN, "gelu"], strict=True))
    config |= {"vocab_size": len(TOKENS), "max_position_embeddings": POSITIONS, "pad_token_id": 1}
    (folder / "config.json").write_text(json.dumps(config | {"model_type": family}))
    tokenizer = Tokenizer(models.WordPiece({token: at for at, token in enumerate(TOKENS)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.BertNormalizer(),
        pre_tokenizers.BertPreTokenizer(),
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.add_special_tokens(TOKENS[:4])
    tokenizer.enable_padding(length=20, pad_id=1)  # as MiniLM's is saved
    tokenizer.enable_truncation(5)
    tokenizer.save(str(folder / "tokenizer.json"))
    return state, [sublayers(family, block) for block in range(2)]


KEYS = "hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act"
SHAPES = [(WIDTH,), (HIDDEN, WIDTH), (WIDTH, HIDDEN), (WIDTH,)]


def sublayers(family, block):
    """Query, key, value, their output and norm, and the two dense layers and their norm."""
    if family == "distilbert":
        names = [f"attention.{part}_lin" for part in ("q", "k", "v", "out")]
        names += ["sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"]
        return [f"transformer.layer.{block}.{name}" for name in names]
    names = [f"attention.self.{part}" for part in ("query", "key", "value")]
    names += ["attention.output.dense", "attention.output.LayerNorm"]
    names += ["intermediate.dense", "output.dense", "output.LayerNorm"]
    return [f"encoder.layer.{block}.{name}" for name in names]


@pytest.fixture(scope="session")
def encoder_writer():
    return write_encoder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    write_encoder(folder)
    return folder


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    """In GloVe's format. `superb` and `awful` are in no review, but lie beside words that are."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("vectors") / "glove.txt"
    senses = {**dict.fromkeys(FILLERS[1:], 0), **dict.fromkeys([*GOOD, "superb"], 3)}
    senses |= dict.fromkeys([*BAD, "awful"], -3)
    path.write_text("".join(f"{word} {sense} {rng.normal(0, 0.1):.3f}\n" for word, sense in senses.items()))
    return path


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """One word among the fillers decides the label."""
    rng, rows = np.random.default_rng(0), []
    for row in range(240):
        words = [*rng.choice(FILLERS, rng.integers(3, 12)), rng.choice(GOOD if row % 2 else BAD)]
        rows.append((" ".join(rng.permutation(words)), "yes" if row % 2 else "no"))
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    pd.DataFrame(rows, columns=["review", "label"]).to_csv(path, index=False)
    return path
