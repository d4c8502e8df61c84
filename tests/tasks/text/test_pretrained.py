"""Pretrained encoders and word vectors, in classifiers and in taggers."""

import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import gradbook
from gradbook.data.examples import Examples, make_places
from gradbook.errors import GradbookError
from gradbook.features.lexicon import Lexicon
from gradbook.features.pretrained_text import EncoderCodec
from gradbook.networks.bert import bert
from gradbook.nn.layers.padding import RealSteps
from gradbook.nn.layers.transformer import TransformerBlock
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.params.model import ModelParams
from gradbook.tasks.tagging.task import Tagging

QUICK = {"data.target": "label", "train.epochs": 12, "train.learning_rate": 0.03, "model.dropout": 0.0}


def by_the_paper(state, blocks, ids, first_position):
    """BERT's forward pass for one text, in NumPy."""

    def dense(x, name):
        return x @ state[f"{name}.weight"].T + state[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return standard * state[f"{name}.weight"] + state[f"{name}.bias"]

    x = state["embeddings.word_embeddings.weight"][ids]
    x = x + state["embeddings.position_embeddings.weight"][first_position:][: len(ids)]
    x = norm(x + state.get("embeddings.token_type_embeddings.weight", [0])[0], "embeddings.LayerNorm")
    for *projections, output, first_norm, expand, contract, second_norm in blocks:
        heads = zip(*(np.hsplit(dense(x, name), 2) for name in projections), strict=True)
        mixed = np.hstack([special.softmax(q @ k.T / 2, axis=1) @ v for q, k, v in heads])
        x = norm(x + dense(mixed, output), first_norm)
        x = norm(x + dense(dense(x, expand) * special.ndtr(dense(x, expand)), contract), second_norm)
    return x


def encoder(folder, **settings):
    tokens = keras.Input((None,), dtype="int32")
    return keras.Model(
        tokens, bert(tokens, RealSteps()(tokens), ModelParams(pretrained=str(folder), **settings))
    )


def blocks_of(model):
    return [layer for layer in model.layers if isinstance(layer, TransformerBlock)]


@pytest.mark.parametrize(("family", "first_position"), [("bert", 0), ("distilbert", 0), ("roberta", 2)])
def test_each_family_computes_the_papers_forward_pass(encoder_writer, tmp_path, family, first_position):
    state, blocks = encoder_writer(tmp_path, family)
    outputs = encoder(tmp_path)(np.array([[1, 8, 6, 3, 0, 0]]))
    assert_allclose(outputs[0, :4], by_the_paper(state, blocks, [0, 7, 5, 2], first_position), atol=2e-5)


@pytest.mark.parametrize(("fine_tune", "weights"), [(0, 0), (1, 12), (5, 24), ("all", 28)])
def test_only_the_last_blocks_learn_and_drop_units(tiny_bert, fine_tune, weights):
    model = encoder(tiny_bert, fine_tune=fine_tune)
    assert len(model.trainable_weights) == weights
    assert [bool(block.dropout) for block in blocks_of(model)] == [weights >= 24, weights >= 12]


def test_a_cut_text_keeps_its_closing_token_and_none_can_spell_it(tiny_bert):
    texts = pd.DataFrame({"text": ["Good films", None, "bad " * 9, "[SEP]"]})
    examples = Examples(texts, {"text": "text"}, make_places("texts", np.arange(4)))
    params = with_changes(Params(), {"model.pretrained": str(tiny_bert), "data.text_length": 6})
    codec = EncoderCodec.fit(examples, "text", params)
    expected = [[0, 5, 10, 4, 2, -1], [0, 2, -1, -1, -1, -1], [0, 7, 7, 7, 7, 2], [0, 3, 3, 3, 2, -1]]
    assert_array_equal(codec.encode(examples) - 1, expected)
    assert [note["count"] for note in codec.losses(examples)] == [1]


def test_a_fine_tuned_encoder_learns_and_predicts_without_its_folder(start, reviews, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    project = start(reviews, QUICK | {"model.pretrained": str(folder), "model.fine_tune_rate": 0.5})
    assert project.params.model.fine_tune == 2
    project.run("prepare train evaluate")
    assert project.json("metrics/scores.json")["dev"]["accuracy"] > 0.9
    shutil.rmtree(folder)
    predictor = gradbook.load(project.path / "models")
    answers = predictor.predict(["the plot is good", "a very dull film", "", "and " * 500])
    assert answers["prediction"].tolist()[:2] == ["yes", "no"]
    assert answers[1:2].to_numpy().tolist() == predictor.predict("a very dull film").to_numpy().tolist()


@pytest.mark.slow
def test_a_frozen_encoder_runs_once_per_text_and_stays_as_it_was(start, reviews, tiny_bert):
    project = start(
        reviews, {"data.target": "label", "model.pretrained": str(tiny_bert), "model.fine_tune": 0}
    )
    project.set({"train.epochs": 2}).run("prepare train")
    bundle = gradbook.load(project.path / "models").bundle
    for block, original in zip(blocks_of(bundle.model), blocks_of(encoder(tiny_bert)), strict=True):
        for trained, given in zip(block.get_weights(), original.get_weights(), strict=True):
            assert_array_equal(trained, given)
    fed = bundle.task.learner(bundle.params).precompute(bundle.model, project.prepared.arrays("dev"), True)
    assert "text" not in fed
    assert fed["text_features"].shape[1:] == (8,)


def test_word_vectors_carry_meaning_to_words_that_train_lacks(start, reviews, vectors):
    project = start(reviews, QUICK | {"model.pretrained": str(vectors), "model.embedding": 8})
    assert project.params.model.architecture == "convolution"
    predictor = gradbook.load(project.run("prepare train").path / "models")
    answers = predictor.predict(["The film is SUPERB", "the film is awful"])
    assert answers["prediction"].tolist() == ["yes", "no"]


def test_a_lexicon_of_vectors_has_the_files_first_words_and_those_of_train(vectors):
    lexicon = Lexicon.of_vectors(vectors, ["Dull", "the", "the", "once"], size=2)
    assert lexicon.words == ["film", "is", "dull", "the"]
    assert lexicon.ids(["Film", "once", "the"]) == [2, 1, 5]
    with pytest.raises(GradbookError, match="none of the training data's words"):
        Lexicon.of_vectors(vectors, ["Haus"], size=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.pretrained": "bert-base-cased"}, "such as google-bert/bert-base-cased.*@COMMIT"),
        ({"model.pretrained": "timm/resnet18.a1_in1k"}, "reads images"),
        ({"model.architecture": "lstm"}, "has its own network"),
        ({"model.embedding": 8}, "model.embedding would be ignored"),
        ({"data.vocabulary": 500}, "has its own"),
        ({"data.text_length": 27}, "from 3 to 26"),
        ({"model.freeze_statistics": True}, "no batch norm"),
    ],
)
def test_mistakes_are_named(start, reviews, tiny_bert, changes, message):
    with pytest.raises(GradbookError, match=message):
        start(reviews, {"data.target": "label", "model.pretrained": str(tiny_bert)} | changes)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"model_type": "gpt2"}, "a gpt2 model"),
        ("config.json", {"num_hidden_layers": 3}, "weights do not fit"),
        ("config.json", {"vocab_size": 5}, "more tokens than its weights"),
        ("config.json", None, "config.json is damaged"),
        ("tokenizer.json", None, "tokenizer.json is damaged"),
        ("model.safetensors", None, "weights do not fit"),
    ],
)
def test_other_networks_and_damaged_files_are_refused(
    start, reviews, tiny_bert, tmp_path, file, change, message
):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    (folder / file).write_text(
        json.dumps(json.loads((folder / file).read_text()) | change) if change else "{"
    )
    with pytest.raises(GradbookError, match=message):
        start(reviews, {"data.target": "label", "model.pretrained": str(folder)}).run("prepare train")


@pytest.fixture(scope="module")
def tagged(reviews):
    """Each word's tag says whether it praises."""
    sentences = pd.read_csv(reviews)["review"].str.split()
    lines = (
        "".join(f"{w} {'PRAISE' if w in ('good', 'fine') else 'X'}\n" for w in words) for words in sentences
    )
    path = reviews.with_name("reviews.conll")
    path.write_text("\n".join(lines))
    return path


def test_each_word_starts_at_its_first_subword_even_where_room_runs_out(tagged, tiny_bert):
    settings = {"task": "tagging", "data.source": "files", "data.path": str(tagged)}
    params = with_changes(Params(), settings | {"model.pretrained": str(tiny_bert)})
    words = Tagging.fit(Tagging.read(params), params).preprocessing
    arrays = words.encode_words([["films", "good"], ["film" + "s" * 20, "bad"]], 2)
    assert arrays["starts"].tolist() == [[1, 3], [1, 8]]
    assert (arrays["subwords"] - 1).tolist() == [[0, 10, 4, 5, 2, *[-1] * 5], [0, 10, *[4] * 6, 7, 2]]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["tiny_bert", "vectors"])
def test_a_tagger_starts_from_either(start, tagged, source, request):
    settings = {"model.pretrained": str(request.getfixturevalue(source)), "train.epochs": 12}
    settings |= {"model.fine_tune": "all"} if source == "tiny_bert" else {"model.embedding": 16}
    project = start(tagged, settings | {"train.learning_rate": 0.03, "model.dropout": 0.0})
    answers = gradbook.load(project.run("prepare train").path / "models").predict(["a good film " * 10])
    assert answers["prediction"][0] == ["X", "PRAISE", "X"] * 10
