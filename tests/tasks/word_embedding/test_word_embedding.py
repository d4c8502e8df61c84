"""On a made-up language in which `red_cat` stands among the cues of red and those of cat."""

import itertools

import numpy as np
import pytest

import gradbook
from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.word_embedding.pairs import pair_weights, passage_losses
from gradbook.tasks.word_embedding.passages import LENGTH, WordPassages
from gradbook.tasks.word_embedding.space import WordVectors
from gradbook.tasks.word_embedding.task import WordEmbedding

COLOURS, ANIMALS = ["red", "blue", "green", "pink"], ["cat", "dog", "hen", "fox"]


@pytest.fixture(scope="module")
def project(start, tmp_path_factory):
    random, lines = np.random.default_rng(0), []
    for colour, animal in zip(random.choice(COLOURS, 5000), random.choice(ANIMALS, 5000), strict=True):
        lines.append(f"{colour}{random.integers(3)} {colour}_{animal}, {animal.upper()}{random.integers(3)}.")
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text("\n".join(lines))
    return start(path, {"task": "word_embedding", "model.embedding": 16}).run()


def read(path, text, **data):
    (path / "a.txt").write_text(text, encoding="utf-8")
    given = {"source": "files", "path": str(path), "min_word_count": 1} | data
    params = with_changes(Params(), {"task": "word_embedding", "data": given})
    examples = WordEmbedding.read(params)
    return examples, WordPassages.fit(examples, params)


def test_words_in_like_company_become_neighbours_and_analogies_hold(project):
    space = gradbook.load_vectors(project.path / "models")
    for name in COLOURS + ANIMALS:
        assert {word for word, _ in space.neighbours(f"{name}0", 2)} == {f"{name}1", f"{name}2"}
    for (one, other), (a, b) in itertools.product(itertools.pairwise(COLOURS), itertools.pairwise(ANIMALS)):
        assert space.analogy(f"{one}_{a}", f"{other}_{a}", f"{one}_{b}")[0][0] == f"{other}_{b}"


def test_the_loss_lies_near_that_of_counted_pairs_and_below_that_of_frequencies(project):
    found = {}
    for name in ("frequencies", "counts"):
        nats, pairs = (np.load(project.path / f"reports/baselines/{name}/{x}.npy") for x in ("nats", "pairs"))
        found[name] = nats.sum() / pairs.sum()
    loss = project.json("metrics/scores.json")["dev"]["loss"]
    assert found["frequencies"] == pytest.approx(np.log(6) + 5 * np.log(1.2), abs=0.05)  # odds of 1 to 5
    assert loss < min(found["frequencies"] - 0.5, found["counts"] + 0.05)
    assert "Neighbours" in project.page


def test_commands_and_predict_give_the_same_answers(project):
    answers = gradbook.load(project.path / "models").predict(["RED0", "", "red_cat blue_cat red_dog", "yak"])
    assert answers["prediction"].tolist()[1:] == ["", "blue_dog", ""]
    listed = [line.split(",") for line in project.command("neighbours", "RED0").splitlines()[1:]]
    assert [row[1] for row in listed] == answers["neighbours"][0].split()
    assert float(listed[0][2]) == pytest.approx(answers["similarity"][0], abs=1e-4)
    assert project.command("analogy", "red_cat", "blue_cat", "red_dog").split()[1].startswith("blue_dog,")
    with pytest.raises(GradbookError, match=r'no vector for "green_fix"\. Did you mean "green_fox"'):
        project.command("neighbours", "green_fix")


def test_no_answerable_line_is_no_error(project):
    assert gradbook.load(project.path / "models").predict(["yak"])["prediction"].tolist() == [""]


def test_neighbours_and_analogies_are_gensims(project):
    models = pytest.importorskip("gensim.models")
    path = project.path / "models" / "vectors.txt"
    ours, theirs = gradbook.load_vectors(path), models.KeyedVectors.load_word2vec_format(path)
    assert dict(ours.neighbours("red0", 99)) == pytest.approx(
        dict(theirs.most_similar("red0", topn=99)), abs=1e-5
    )
    expected = theirs.most_similar(["cat1", "pink_hen"], ["red0"], topn=99)
    assert dict(ours.analogy("red0", "cat1", "pink_hen", 99)) == pytest.approx(dict(expected), abs=1e-5)


def test_training_again_gives_the_same_bytes_and_every_remedy_is_accepted(project, tmp_path):
    again = project.copy(tmp_path / "again").run("train")
    assert (again.path / "models/vectors.txt").read_bytes() == (
        project.path / "models/vectors.txt"
    ).read_bytes()
    task = gradbook.load(project.path / "models").bundle.task
    remedies = task.diagnostics(project.params).remedies
    for _, changes in (remedies.for_bias(), remedies.for_variance(), remedies.for_high_rate()):
        task.validate(with_changes(project.params, changes))


@pytest.mark.parametrize(
    ("text", "passage", "sentences"),
    [
        ("The cat.\nA हिन्दी cat!", "the cat\na हिन्दी cat", [0, 0, 1, 1, 1]),
        ("The cat\nsat.\n\n-- A cat!", "the cat sat\na cat", [0, 0, 0, 1, 1]),
    ],
)
def test_windows_end_at_lines_or_where_there_are_any_at_paragraphs(tmp_path, text, passage, sentences):
    examples, passages = read(tmp_path, text)
    arrays = passages.encode(examples)
    assert examples.column("text").tolist() == [passage]
    assert [passages.words[at - 1] for at in arrays["words"][0] if at] == passage.split()
    assert arrays["sentences"][0, :5].tolist() == sentences


def test_rare_words_get_no_vector_and_frequent_ones_are_skipped_as_in_word2vec(tmp_path):
    _, passages = read(tmp_path, "a " * 81 + "b " * 16 + "c " * 3 + "d", min_word_count=2)
    assert (passages.words, passages.counts) == (["a", "b", "c"], [81, 16, 3])
    np.testing.assert_allclose(passages.kept_shares(0.04), [0, 2 / 9 + 4 / 81, 0.75, 1], rtol=1e-6)
    assert passages.kept_shares(0).tolist() == [0, 1, 1, 1]
    assert passages.noise_shares[1] / passages.noise_shares[2] == pytest.approx(27 / 8)


def test_a_list_of_single_words_is_refused(tmp_path):
    with pytest.raises(GradbookError, match="No line of the text has two words"):
        read(tmp_path, "one\ntwo\nthree\n")


def test_a_pair_weighs_its_chance_of_lying_in_a_drawn_window():
    random = np.random.default_rng(0)
    kept, sentences = random.random(LENGTH) < 0.7, np.cumsum(random.random(LENGTH) < 0.1)
    expected = np.zeros((LENGTH, LENGTH))
    for sentence, reach in itertools.product(np.unique(sentences), range(1, 5)):
        places = np.flatnonzero(kept & (sentences == sentence))
        for at, place in enumerate(places):
            expected[place, [*places[max(at - reach, 0) : at], *places[at + 1 : at + 1 + reach]]] += 1 / 4
    np.testing.assert_allclose(pair_weights(np, kept[None] * 1.0, sentences[None], 4)[0], expected)


def test_the_training_loss_is_the_scored_one_where_nothing_is_skipped(tmp_path):
    examples, passages = read(tmp_path, " ".join(f"w{at}" for at in range(1000)))
    task, arrays = WordEmbedding(passages), passages.encode(examples)
    learner = task.learner(with_changes(Params(), {"model.embedding": 4}))
    model, random = learner.network(arrays), np.random.default_rng(0)
    vectors, context = random.normal(size=(1001, 4)), random.normal(size=4)
    model.set_weights([vectors, np.tile(context, (1001, 1))])  # so it matters not which noise is drawn
    loss = learner.objective(model, arrays).updates[0].loss(arrays)
    expected = passage_losses(passages, arrays, lambda words, _: (vectors[words] @ context)[..., None])
    assert float(loss.count) == pytest.approx(expected["pairs"].sum(), rel=1e-4)
    assert float(loss.total) == pytest.approx(expected["nats"].sum(), rel=1e-4)


def test_similarities_are_the_same_bytes_alone_and_among_other_questions():
    vectors = np.random.default_rng(0).normal(size=(500, 100))
    space, questions = WordVectors(list(map(str, range(500))), vectors), np.arange(120).reshape(40, 3)
    together = space.nearest(questions, 10)
    for row, question in enumerate(questions):
        np.testing.assert_equal(space.nearest(question[None], 10), [each[row : row + 1] for each in together])


def test_encode_gives_the_ids_of_the_words_vectors(project):
    predictor, word = gradbook.load(project.path / "models"), f"{COLOURS[0]}0"
    ids = predictor.encode([f"Nonsense, {word}", ""])["words"]
    assert (ids > 0).tolist() == [[False, True], [False, False]]
    np.testing.assert_array_equal(
        predictor.model(ids)[0][0, 1], gradbook.load_vectors(project.path / "models")[word]
    )
