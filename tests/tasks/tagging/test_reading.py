import gzip

import pandas as pd
import pytest

from gradbook.errors import GradbookError
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks import recognized_task
from gradbook.tasks.tagging.raw import read_untagged
from gradbook.tasks.tagging.sentences import from_cell, pieces_of
from gradbook.tasks.tagging.task import Tagging

CONLLU = """\
# text = "Don't" pay 10 000
1\t"\t"\tPUNCT\t``\t_\t4\tpunct\t_\t_
2-3\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
2\tDo\tdo\tAUX\tVB\tMood=Imp\t4\taux\t_\t_
3\tn't\tnot\tPART\tRB\t_\t4\tadvmod\t_\t_
4\tpay\tpay\tVERB\tVB\t_\t0\troot\t_\t_
4.1\tpay\tpay\tVERB\tVB\t_\t_\t_\t4:conj\t_
5\t10 000\t10 000\tNUM\tCD\t_\t4\tobj\t_\tSpaceAfter=No

1\t#\t#\tSYM\tNN\t_\t0\troot\t_\t_
2\t_\t_\t_\tNFP\t_\t1\tpunct\t_\t_
"""
SENTENCES = [(["Ada", "#", "ran", ","], ["B-PER", "O", "O", "O"]), (["Zoë", "Li"], ["B-PER", "I-PER"])]
PAIRS = [list(zip(*sentence, strict=True)) for sentence in SENTENCES]


def columns(pattern, between="\n"):
    return between.join(
        "".join(pattern.format(*pair, at) for at, pair in enumerate(each, 1)) for each in PAIRS
    )


def read(path, **data):
    settings = {"task": "tagging", "data": {"source": "files", "path": str(path), **data}}
    return Tagging.read(with_changes(Params(), settings))


def sentences(examples):
    return [tuple(map(from_cell, row)) for row in examples.table.to_numpy()]


@pytest.mark.parametrize("field", ["upos", "xpos"])
def test_gzipped_conllu_gives_the_words_and_tags_that_the_conllu_library_finds(tmp_path, field):
    conllu = pytest.importorskip("conllu")
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(CONLLU.encode()))
    words = [[token for token in each if isinstance(token["id"], int)] for each in conllu.parse(CONLLU)]
    expected = [([w["form"] for w in each], [w[field].strip("_") for w in each]) for each in words]
    examples = read(tmp_path / "a.conllu.gz", target=field.upper())
    assert sentences(examples) == expected
    assert examples.origin(1) == "a.conllu.gz, row 10"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tabs.tsv", columns("{}\t{}\n").encode()),
        ("windows.TXT", columns("{} {} \r\n", " \r\n\r\n").encode("utf-16")),
        ("conll2003", ("-DOCSTART- -X- O\n\n" + columns("{} NN {}\n")).encode("utf-8-sig")),
        ("numbered.iob2", ("# text = Ada # ran,\n" + columns("{2}\t{0}\t{1}\n", "\n# id = 2\n")).encode()),
        ("quoted.tsv", columns('"{}"\t"{}"\n').encode()),
        ("tags_first.bio", columns("{1}\t{0}\n").encode()),
        ("sheet.csv", ("Word,Tag\n" + columns('"{}",{}\n', ",\n")).encode()),
    ],
)
def test_columns_are_read_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert sentences(read(tmp_path / name)) == SENTENCES


def test_a_folder_keeps_its_splits_and_skips_its_paperwork(tmp_path):
    for name in ("eng.train", "eng.testa", "eng.testb", "README.txt", ".eng.train.swp"):
        (tmp_path / name).write_text(columns("{} {}\n"), encoding="utf-8")
    places = read(tmp_path).places
    assert dict(zip(places["file"], places["split"], strict=True)) == {
        "eng.train": "train",
        "eng.testa": "dev",
        "eng.testb": "test",
    }
    assert not Tagging.recognizes(tmp_path)
    (tmp_path / "en-train.CONLLU.gz").touch()
    assert recognized_task(tmp_path) == "tagging"


def test_a_long_sentence_is_split_evenly_and_loses_no_word(tmp_path):
    (tmp_path / "long.txt").write_text("".join(f"w{at} {'AB'[at % 2]}\n" for at in range(7)))
    examples = read(tmp_path / "long.txt", text_length=3)
    assert examples.table["sentence"].tolist() == ["w0 w1", "w2 w3", "w4 w5 w6"]
    assert [note["kind"] for note in examples.notes] == ["split_sentences"]
    assert pieces_of([], 3) == []


@pytest.mark.parametrize(
    ("name", "content", "data", "message"),
    [
        ("a.txt", "a X\nb Y\nc\nd X\n", {}, "a.txt, line 3 has 1 columns, but most lines have 2"),
        ("a.tsv", "a\tX\n\tY\nb\tX\n", {}, "line 2 has no word"),
        ("a.txt", "a\nb\n", {}, "has one column"),
        ("a.tsv", "a b\tX Y\nc d\tY X\n", {}, "a sentence on each line"),
        ("a.txt", "a X\nb X\n", {}, "1 different tags"),
        ("a.txt", "\n\n", {}, "holds no words"),
        ("a.txt", "a X\nb Y\n", {"target": 1}, "the column of words"),
        ("a.txt", "".join(f"X w{at}\n" for at in range(30)), {}, "more different tags than words"),
        ("a.conllu", CONLLU.replace("\tpay\tpay\tVERB\tVB\t_\t0", " pay"), {}, "a.conllu, line 6"),
        ("a.conllu", CONLLU, {"target": "pos"}, 'Did you mean "xpos"'),
    ],
)
def test_mistakes_are_named(tmp_path, name, content, data, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(GradbookError, match=message):
        read(tmp_path / name, **data)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("lines.txt", "a b .\n\nc d .\n", ["a/T b/T ./T", "", "c/T d/T ./T"]),
        ("words.txt", "a\nb\n\nc\n", ["a T", "b T", "", "c T"]),
        ("tagged.txt", "a\tNN\n.\t.\n\nc\tNN\n", ["a\tNN\tT", ".\t.\tT", "", "c\tNN\tT"]),
        ("sheet.csv", 'word,tag\n",",NN\n', ["word,tag,prediction", '",",NN,T']),
        ("table.csv", 'id,Sentence\n1,"a , b"\n2,\n3,c\n', ["a/T ,/T b/T", "", "c/T"]),
        ("titled.csv", "Report,\n,\nid,sentence\n1,a b\n2,c d\n", ["a/T b/T", "c/T d/T"]),
        ("table.jsonl", '{"id": 1, "sentence": "a b"}\n', ["a/T b/T"]),
        ("word.tsv", "Sentence\tNN\n", ["Sentence\tNN\tT"]),
        ("tree.txt", "# id\n1\ta" + "\t_" * 8, ["# id", "1\ta\t_\t_\tT" + "\t_" * 5]),
    ],
)
def test_answers_are_written_a_line_for_a_line(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    (document,) = read_untagged(tmp_path / name, ["NN", "."], None).settings["documents"]
    assert document.lines([["T"] * len(words) for words in document.sentences], "xpos") == expected


def test_a_tables_cell_is_never_taken_for_a_path(tmp_path):
    (tmp_path / "notes.txt").write_text("private words")
    examples = read_untagged(pd.DataFrame({"text": [str(tmp_path / "notes.txt")]}), [], None)
    assert examples.table["sentence"].tolist() == [str(tmp_path / "notes.txt")]


def test_a_dict_is_a_row_and_a_sentence_among_others_is_no_path(tmp_path):
    (tmp_path / "notes.txt").write_text("private words")
    for raw in ({"id": 1, "sentence": "a b"}, [{"sentence": "a b"}], {"sentence": ["a b"]}):
        assert read_untagged(raw, [], None).table["sentence"].tolist() == ["a b"]
    lines = ["a b", str(tmp_path / "notes.txt")]
    assert read_untagged(lines, [], None).table["sentence"].tolist() == lines


@pytest.mark.parametrize(("shared", "is_leak"), [("Thanks X\n", False), ("a X\nlong Y\ncopy X\n", True)])
def test_shared_sentences_are_a_leak_only_if_they_hold_many_of_the_words(tmp_path, shared, is_leak):
    for split in ("train", "dev"):
        own = "".join(f"{split} X\n{at} Y\n\n" for at in range(50))
        (tmp_path / f"{split}.txt").write_text(own + shared)
    splits = Tagging.split(read(tmp_path), Params())
    assert splits.natural_repeats != is_leak
    assert [note["count"] for note in splits.notes if note["kind"] == "duplicates"] == [1]
