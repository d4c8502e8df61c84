"""On words drawn evenly from eight, whose entropy is known: log 8 for each four characters."""

import shutil

import keras
import numpy as np
import pytest
from keras import ops

import gradbook
from gradbook.errors import GradbookError
from gradbook.networks.language import cached_step, empty_cache, language_network
from gradbook.params.loading import with_changes
from gradbook.tasks import load_task
from gradbook.tasks.language_model.sampling import Writer

WORDS = ["ant", "bee", "cow", "dog", "elk", "fox", "gnu", "hen"]
ENTROPY = np.log(8) / 4
SMALL = {"task": "language_model", "model.embedding": 16, "model.depth": 1, "data.text_length": 16}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "animals.txt"
    path.write_text(" ".join(np.random.default_rng(0).choice(WORDS, 4000)))
    return path


@pytest.fixture(scope="module")
def project(start, text):
    settings = {"train.epochs": 4, "model.dropout": 0.0, "model.token_ngrams": 2, "train.learning_rate": 0.02}
    return start(text, SMALL | settings).run()


@pytest.fixture(scope="module")
def predictor(project):
    return gradbook.load(project.path / "models")


def test_the_loss_nears_the_entropy_and_cannot_pass_it(project):
    dev = project.json("metrics/scores.json")["dev"]
    assert ENTROPY - 0.005 < dev["loss"] < ENTROPY + 0.05
    assert dev["perplexity"] == pytest.approx(np.exp(dev["loss"]))
    for shown in ("Kneser-Ney 5-gram", "A sample at temperature 0.5", "animals.txt, row 1"):
        assert shown in project.page


def test_predict_scores_dev_as_evaluate_did(project, predictor):
    answer = predictor.predict("".join(project.prepared.rows("dev")["text"]))
    assert answer["loss"][0] == pytest.approx(project.json("metrics/scores.json")["dev"]["loss"], rel=1e-6)


@pytest.mark.filterwarnings("ignore:You are using a softmax")  # over the first token alone
def test_each_token_is_scored_once_from_the_text_before_it(predictor):
    text, passages = "ant bee cow dog elk fox gnu hen ant fo", predictor.bundle.task.preprocessing
    ids, nats = passages.ids(" " + text), []
    for at in range(1, len(ids)):
        start = max((at - 1) // 8 * 8 - 8, 0)  # windows of 16 move on by 8
        logits = predictor.model(ids[None, start:at])[0, -1]
        nats.append(-float(ops.log_softmax(logits)[ids[at]]))
    answer = predictor.predict([text]).iloc[0]
    assert (answer["prediction"], answer["tokens"]) == ("x", len(text))
    assert answer["loss"] == pytest.approx(np.mean(nats), rel=1e-4)


def test_answers_stay_aligned_whatever_they_are_batched_with(project, predictor, tmp_path):
    lines = ["ant be", "", "cow " * 2000 + "d", "tna ☃ eeb"]
    answers = predictor.predict(lines)
    assert answers["tokens"].tolist() == list(map(len, lines))
    assert answers["loss"][0] == predictor.predict(lines[:1])["loss"][0] < answers["loss"][3]
    assert np.isnan(answers["loss"][1])
    (tmp_path / "new.txt").write_text("\r\n".join(lines), encoding="utf-8-sig", newline="")
    printed = project.command("predict", tmp_path / "new.txt").splitlines()
    assert printed[0] == "input,prediction,tokens,loss,perplexity"
    assert [int(line.split(",")[-3]) for line in printed[1:]] == list(map(len, lines))


def test_encode_gives_what_the_network_takes(predictor):
    tokens = predictor.encode(["ant be", "a"])["tokens"]
    decode = predictor.bundle.task.preprocessing.vocabulary.decode
    assert [decode(row) for row in tokens] == [" ant be", " a"]
    assert decode([np.argmax(predictor.model(tokens)[0, -1])]) == "e"


def test_a_predicted_line_end_takes_no_line_of_its_own(predictor):
    examples = predictor.read(["ant"])
    printed = predictor.bundle.task.answer_text(examples, predictor.answer(examples).assign(prediction="\n"))
    assert printed.splitlines()[1].startswith('"input, row 1",\\n,3,')


def test_samples_continue_the_prompt_and_repeat_with_the_seed(project, predictor):
    first, second = predictor.sample(2, prompt="ant b", length=98, temperature=0.5, seed=1)
    assert (first[:8], len(first)) == ("ant bee ", 103)
    assert len(set(first.split())) > 4
    assert set(first.split()) <= set(WORDS)
    assert first != second
    options = ["--prompt", "ant b", "--length", 98, "--temperature", 0.5]
    assert project.command("sample", *options, "--seed", 1) == first + "\n"
    assert predictor.sample(prompt="ant b", length=98, temperature=0.5, seed=2) != [first]
    with pytest.raises(GradbookError, match="no classes"):
        predictor.sample(class_name="ant")


def test_samples_follow_the_softmax_at_their_temperature(predictor):
    passages = predictor.bundle.task.preprocessing
    drawn = Writer(predictor.model, passages).continuations("an", 1, np.full(4000, 3.0), seed=0)[:, 0]
    expected = ops.softmax(predictor.model(passages.ids(" an")[None])[0, -1, 2:] / 3)
    np.testing.assert_allclose(np.bincount(drawn - 2, minlength=len(expected)) / 4000, expected, atol=0.03)


def random_network(architecture):
    network = language_network(architecture, 23, 8, 2, 2, 12, ngrams=3, dropout=0.1, activation="relu")
    random = np.random.default_rng(0)
    network.set_weights([random.normal(0, 0.5, weight.shape) for weight in network.weights])
    return network


@pytest.mark.parametrize("architecture", ["transformer", "rnn", "gru", "lstm"])
def test_the_cache_agrees_with_the_whole_pass_which_therefore_cannot_see_ahead(architecture):
    network, tokens = random_network(architecture), np.random.default_rng(0).integers(1, 23, (2, 5))
    whole, cache = network(tokens), empty_cache(network, 2, 7)
    for start, stop in ((0, 1), (1, 4), (4, 5)):
        logits, cache = cached_step(network, tokens[:, start:stop], cache, start)
        np.testing.assert_allclose(logits, whole[:, stop - 1], atol=1e-4)


def test_greedy_sampling_past_the_window_equals_uncached_decoding(predictor):
    passages, network = predictor.bundle.task.preprocessing, random_network("transformer")
    ids, start = passages.ids(" ant bee cow").tolist(), 0
    for _ in range(16):
        start = len(ids) - 8 if len(ids) - start > 16 else start
        ids.append(2 + int(ops.argmax(network(np.array([ids[start:]]))[0, -1, 2:])))
    assert Writer(network, passages).continuations("ant bee cow", 16, np.zeros(1), seed=0).tolist() == [
        ids[12:]
    ]


def test_recut_passages_predict_each_token_once_an_epoch(project):
    task = load_task("language_model", project.prepared.summary["preprocessing"])
    passages = task.preprocessing.cut([np.arange(30, 94, dtype="int32")])
    train, seen = task.preprocessing.arrays(passages), []

    class Spy(keras.Model):
        def call(self, tokens):
            seen.append(np.asarray(tokens))
            return ops.zeros((*tokens.shape, 100))

    (update,) = task.learner(project.params).objective(Spy(), train).updates
    for epoch in range(2):
        update.optimizer.iterations.assign(epoch)
        update.loss(train)
    assert seen[0].ravel()[1:].tolist() == list(range(30, 93))
    assert seen[1][1:].ravel().tolist() == list(range(36, 84))  # 9 tokens further back
    assert seen[1][0].tolist() == seen[0][0].tolist()  # nothing lies before the first


def test_every_remedy_is_accepted_and_ignored_keys_are_not(project, predictor):
    task, params = predictor.bundle.task, project.params
    remedies = task.diagnostics(params).remedies
    for _, changes in (remedies.for_bias(), remedies.for_variance(), remedies.for_high_rate()):
        assert changes
        task.validate(with_changes(params, changes))
    for changes, message in [
        ({"model.architecture": "lstm", "model.heads": 2}, "model.heads would be ignored"),
        ({"model.architecture": "transfomer"}, 'Did you mean "transformer"'),
        ({"model.heads": 3}, "multiple of 6"),
        ({"train.window": 2}, "train.window would be ignored"),
    ]:
        with pytest.raises(GradbookError, match=message):
            task.validate(with_changes(params, changes))


@pytest.mark.slow
def test_an_lstm_on_subwords_passes_check_and_a_copied_dev_is_a_leak(start, text, tmp_path):
    shutil.copy(text, tmp_path / "train.txt")
    (tmp_path / "dev.txt").write_text(text.read_text()[:2000])
    settings = {"model.architecture": "lstm", "data.token_kind": "subwords", "model.embedding": 32}
    project = start(tmp_path, SMALL | settings | {"train.epochs": 2}).run()
    assert project.json("reports/findings.json")[0]["kind"] == "leak"
    assert project.command("sample", "--prompt", "猫 ant", "--length", 5).startswith("猫 ant ")
    assert "overfits one batch" in project.command("check")
