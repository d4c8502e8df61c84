import gzip

import pandas as pd
import pytest

from gradbook.data.raw_lines import MAX_LINE_CHARACTERS, plain_settings, read_raw_lines
from gradbook.data.sentence_pairs import read_sentence_pairs
from gradbook.errors import GradbookError
from gradbook.params.data import DataParams

PAIRS = [('"Hallo", sagt er.', '"Hello," he says.'), ("Größer, bitte", "Larger, please"), ("NA ja", "null")]
GERMAN, ENGLISH = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))
TSV = "".join(f"{de}\t{en}\n" for de, en in PAIRS)


def read(folder, files, **keys):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_sentence_pairs(DataParams(source="files", path=str(folder), **keys))


def pairs_of(examples):
    return list(zip(examples.column("sentence"), examples.column("translation"), strict=True))


@pytest.mark.parametrize(
    "names",
    [
        ("train.de", "train.en"),
        ("train.de.gz", "train.en.gz"),
        ("TRAIN.DE", "TRAIN.EN"),
        ("de.train", "en.train"),
        ("src-train.txt", "tgt-train.txt"),
        ("de/news.txt", "en/news.txt"),
        ("corpus.nl-en.nl", "corpus.nl-en.en"),
        ("deutsch.txt", "english.txt"),
    ],
)
def test_aligned_files_are_paired_however_they_are_named(tmp_path, names):
    files = {names[0]: GERMAN, names[1]: ENGLISH, "README.md": "About", "LICENSE.md": "Free"}
    assert pairs_of(read(tmp_path, files)) == PAIRS


def test_splits_are_kept_and_the_user_chooses_among_three_languages(tmp_path):
    texts = {"de": GERMAN, "en": ENGLISH, "fr": "a\nb\nc\n"}
    files = {
        f"{split}.{side}": texts[side] for split in ("val", "train", "test_2016_flickr") for side in texts
    }
    examples = read(tmp_path, files, translate_from="fr", target="de")
    assert examples.place("split").value_counts().to_dict() == {"train": 3, "dev": 3, "test": 3}
    assert pairs_of(examples)[0] == ("a", PAIRS[0][0])
    assert examples.origin(1) == "train.fr, row 2"
    with pytest.raises(GradbookError, match=r'data\.target is "eng"'):
        read(tmp_path, {}, target="eng")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pairs.tsv", TSV),
        ("pairs.tsv", "source\ttarget\n" + TSV),
        ("pairs.tsv", "German\tEnglish\n" + TSV),
        ("PAIRS.TSV", ("\ufeff" + TSV.replace("\n", "\r\n")).encode("utf-16-le")),
        ("deu.txt", TSV.replace("\n", "\tCC-BY 2.0\n")),
        ("pairs.tsv", pd.DataFrame(PAIRS, columns=["de", "en"]).to_csv(sep="\t")),
        (
            "pairs.tsv",
            pd.DataFrame(PAIRS).replace(" ", "\n", regex=True).to_csv(sep="\t", quoting=1, header=False),
        ),
        ("pairs.tsv", TSV.replace("ö", "o\u0308")),
        ("pairs.csv", pd.DataFrame(PAIRS, columns=["de", "en"]).to_csv(index=False)),
        ("pairs.jsonl", pd.DataFrame(PAIRS, columns=["de", "en"]).to_json(orient="records", lines=True)),
    ],
)
def test_tables_give_the_same_pairs(tmp_path, name, content):
    assert pairs_of(read(tmp_path, {name: content})) == PAIRS


def test_the_target_turns_a_table_round(tmp_path):
    assert pairs_of(read(tmp_path, {"pairs.tsv": TSV}, target=1)) == [pair[::-1] for pair in PAIRS]


def test_only_a_line_feed_ends_a_line_and_faulty_pairs_are_left_out_with_a_note(tmp_path):
    files = {"a.de": "eins\tzwei\u2028drei\n\nvier\n" + "x" * 10_001, "a.en": "one\ntwo\nfour\nfive\n\n"}
    examples = read(tmp_path, files)
    assert pairs_of(examples) == [("eins zwei drei", "one"), ("vier", "four")]
    assert [note["text"][-12:] for note in examples.notes] == ["a.de, row 2.", "a.de, row 4."]


def test_a_quote_that_spans_two_sentences_swallows_no_row(tmp_path):
    pairs = [('"Erst so.', '"First so.'), ('Dann so."', 'Then so."')]
    assert pairs_of(read(tmp_path, {"pairs.tsv": "\n".join(map("\t".join, pairs))})) == pairs


def test_a_tab_inside_a_sentence_pairs_nothing_wrongly(tmp_path):
    examples = read(tmp_path, {"pairs.tsv": TSV + "ein\tTab\ta tab\n"})
    assert pairs_of(examples) == PAIRS
    assert "row 4" in examples.notes[0]["text"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.de": GERMAN, "a.en": ENGLISH + "More.\n"}, "a.de has 3 lines, but a.en has 4"),
        ({"a.txt": GERMAN}, "only one column"),
        ({"a.tsv": ""}, "is empty"),
        ({"a.de": "", "a.en": ""}, "no sentence pairs"),
        ({}, "no sentence pairs"),
    ],
)
def test_what_is_not_pairs_is_refused(tmp_path, files, message):
    with pytest.raises(GradbookError, match=message):
        read(tmp_path, files)


PLAIN = plain_settings("text", None)


def test_a_table_to_predict_on_is_read_by_its_column_and_never_by_its_ids(tmp_path):
    (tmp_path / "data").mkdir()
    aligned = read(tmp_path / "data", {"a.de": GERMAN, "a.en": ENGLISH}).settings
    path = tmp_path / "new" / "new.csv"
    path.parent.mkdir()
    for settings, name in ((aligned, "de"), (PLAIN, "Text")):
        path.write_text(f"id,{name}\n1,eins\n2,zwei\n")
        for raw in (path, str(path.parent)):
            assert read_raw_lines(raw, settings).column("sentence").tolist() == ["eins", "zwei"]
        path.write_text("id,review\n1,eins\n2,zwei\n")
        with pytest.raises(GradbookError, match=f'no column "{name.lower()}"'):
            read_raw_lines(path, settings)


def test_raw_inputs_keep_their_lines(tmp_path):
    settings = read(tmp_path, {"pairs.tsv": "en\tde\n" + TSV}, translate_from="de").settings
    (tmp_path / "new.txt").write_bytes("\ufeffeins\r\n\r\ndrei\r\n".encode())
    (tmp_path / "new.tsv").write_text("en\tde\none\teins\n\nthree\tdrei\n")
    frame = pd.DataFrame({"id": [1, 2, 3], "de": ["eins", None, "drei"]})
    for raw in (["eins", "", "drei"], tmp_path / "new.txt", str(tmp_path / "new.tsv"), frame, frame["de"]):
        assert read_raw_lines(raw, settings).column("sentence").tolist() == ["eins", "", "drei"]
    with pytest.raises(GradbookError, match='no column "de"'):
        read_raw_lines(frame.rename(columns={"de": "text"}), settings)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (["a", "b" * (MAX_LINE_CHARACTERS + 1)], "row 2: has 100,001"),
        (["a", 3], "row 2: is int"),
        (["a", "b\ud800"], "row 2: has half of a UTF-16 pair"),
        ([], "no lines"),
    ],
)
def test_bad_raw_inputs_are_refused(raw, message):
    with pytest.raises(GradbookError, match=message):
        read_raw_lines(raw, PLAIN)
