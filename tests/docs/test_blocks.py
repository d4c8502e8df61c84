"""Every code block of the README and the manual runs."""

import doctest
import json
import re
import runpy
from pathlib import Path

import pytest

from gradbook.errors import GradbookError

from .pages import EVERY_PAGE, MANUAL, ROOT, blocks
from .reader import Reader
from .scenes import NOT_RUN, SCENES, Scene

FOLLOWED = [page for page in MANUAL if blocks(page, "console", "python", "yaml")]


def run_session(page: Path) -> doctest.TestResults:
    """Run the `pycon` blocks in order, as one session, and report failures by their line in the page."""
    examples = []
    for block in blocks(page, "pycon"):
        examples += doctest.DocTestParser().get_examples("\n" * block.lines_before + block.text, page.name)
    session = doctest.DocTest(examples, {"__name__": "__main__"}, page.name, str(page), 0, None)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.DocTestRunner(verbose=False, optionflags=flags).run(session)


@pytest.mark.parametrize("page", [page for page in EVERY_PAGE if blocks(page, "pycon")], ids=lambda p: p.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_session(page)
    assert results.attempted > 0
    assert results.failed == 0


def test_a_wrong_example_fails_at_its_line(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("```pycon\n>>> x = 2\n```\n\n- Then:\n  ```pycon\n  >>> x + 2\n  5\n  ```\n")
    assert run_session(page).failed == 1
    assert re.search(r"line 7.*Got:\s+4", capsys.readouterr().out, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", FOLLOWED, ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, tmp_path, tiny_resnet):
    runpy.run_path(str(ROOT / "tests/tasks/text/conftest.py"))["write_encoder"](tmp_path / "bert")
    Reader(SCENES[page.name], tmp_path, TINY_RESNET=tiny_resnet, TINY_BERT=tmp_path / "bert").follow(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "text", "message"),
    [
        ("console", "$ gradbook init shop --data custmers.csv", "custmers.csv"),
        ("console", "$ gradbook drift --jsno rows.csv || true", "No such option"),
        ("console", "$ cd shop && ls\n$ ls", "No such file"),
        ("console", "$ echo 12 rows\n12 columns", "12 rows"),
        ("console", "$ uv sync", "uv sync"),
        ("yaml", "train: {epoch: 3}", 'unknown key "train.epoch"'),
        ("python", "import gradbook\ngradbook.load('shop/models')", "shop/models"),
    ],
)
def test_a_wrong_block_fails(language, text, message, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises((AssertionError, GradbookError), match=message):
        Reader(Scene("echo 'seed: 0' >params.yaml"), tmp_path).follow(page)


def test_no_block_is_of_a_kind_that_nothing_runs():
    for page in EVERY_PAGE:
        found = blocks(page)
        assert 2 * len(found) == page.read_text(encoding="utf-8").count("```"), page
        assert {block.language for block in found} <= {"console", "python", "pycon", "yaml", "json", ""}, page
        assert not any(re.search(r"^(\$ |>>> |gradbook |dvc )", each.text) for each in blocks(page, "")), page
        for block in blocks(page, "json"):
            json.loads(block.text)


def test_no_scene_and_no_excuse_is_stale():
    assert set(SCENES) == {page.name for page in FOLLOWED}
    shown = "".join(block.text for page in MANUAL for block in blocks(page, "console"))
    assert [start for start in NOT_RUN if not re.search(rf"(\$|&&) {start}", shown)] == []
