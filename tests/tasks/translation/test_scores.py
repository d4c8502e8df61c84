import numpy as np
import pandas as pd
import pytest
import sacrebleu

from gradbook.features.bleu_tokenizer import suitable_tokenizer
from gradbook.tasks.translation.alignment import ODD, length_surprise, shifted_stretches
from gradbook.tasks.translation.scores import CorpusScore

REFERENCES = ["The cat sat on the mat.", "A dog runs, and barks loudly!", "我们今天去公园散步。", "Yes."]
TRANSLATIONS = ["The cat sat on a mat.", "A dog runs and barks loudly!", "我们明天去公园散步。", ""]


@pytest.mark.parametrize("tokenizer", ["13a", "zh", "char"])
def test_any_resample_scores_as_sacrebleu_scores_it(tokenizer):
    rows = np.array([0, 0, 1, 2, 3])
    said, wanted = [TRANSLATIONS[row] for row in rows], [[REFERENCES[row] for row in rows]]
    bleu, chrf = (CorpusScore(name, TRANSLATIONS, REFERENCES, tokenizer)(rows) for name in ("bleu", "chrf"))
    assert bleu == pytest.approx(sacrebleu.corpus_bleu(said, wanted, tokenize=tokenizer).score)
    assert chrf == pytest.approx(sacrebleu.corpus_chrf(said, wanted).score)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("Zwei Männer stehen am Herd.", "13a"),
        ("Двое мужчин стоят у плиты.", "13a"),
        ("两个男人站在炉子旁边。", "zh"),
        ("二人の男性がコンロの前に立っている。", "char"),
        ("ผู้ชาย สองคน ยืนอยู่ ที่เตา", "char"),
        ("दो आदमी चूल्हे पर खड़े हैं।", "intl"),
        ("Schmidt", "char"),
    ],
)
def test_the_tokenizer_suits_the_language_so_that_a_perfect_translation_scores_100(text, tokenizer):
    assert suitable_tokenizer([text]) == tokenizer
    assert CorpusScore("bleu", [text], [text], tokenizer)() == pytest.approx(100)


def lengths(count=1000):
    rng = np.random.default_rng(0)
    source = rng.integers(20, 150, count)
    target = 0.4 * (source + np.sqrt(source) * rng.normal(size=count))
    return pd.DataFrame({"file": "a.de", "row": np.arange(count) + 1, "source": source, "target": target})


def test_a_missing_line_is_found_with_its_place_and_direction():
    pairs = lengths()
    assert not list(shifted_stretches(pairs))
    assert not list(shifted_stretches(pairs.assign(source=np.sort(pairs["source"]))[:30]))
    pairs["target"] = np.r_[np.delete(pairs["target"], 610), 30]
    (found,) = shifted_stretches(pairs.sample(frac=0.8, random_state=0))
    assert (found["row"], found["offset"]) == (600, -1)


def test_only_the_pair_of_unlike_lengths_surprises():
    pairs = lengths()
    pairs.loc[7, ["source", "target"]] = 2, 40
    assert np.flatnonzero(length_surprise(pairs["source"], pairs["target"]) > ODD).tolist() == [7]
