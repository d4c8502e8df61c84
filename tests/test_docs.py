"""The `pycon` blocks of the README and the manual print what they show, and what it names exists."""

import doctest
import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from gradbook.cli.app import build_app
from gradbook.params.loading import dotted_keys
from gradbook.params.root import Params

ROOT = Path(__file__).parent.parent
PYCON_BLOCK = re.compile(r"^( *)```pycon\n(?P<session>.*?)^\1```", re.MULTILINE | re.DOTALL)
EVERY_PAGE = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("pipelines/*/README.md")])
PAGES = [page for page in EVERY_PAGE if "```pycon" in page.read_text(encoding="utf-8")]
COMMANDS = typer.main.get_command(build_app()).commands


def run_page(page: Path) -> doctest.TestResults:
    """Run the blocks in order, as one session, and report failures by their line in the page."""
    text, examples = page.read_text(encoding="utf-8"), []
    for block in PYCON_BLOCK.finditer(text):
        lines_before = text.count("\n", 0, block.start("session"))
        examples += doctest.DocTestParser().get_examples("\n" * lines_before + block["session"], page.name)
    session = doctest.DocTest(examples, {"__name__": "__main__"}, page.name, str(page), 0, text)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.DocTestRunner(verbose=False, optionflags=flags).run(session)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_page(page)
    assert results.attempted > 0
    assert results.failed == 0


def test_a_wrong_example_fails_at_its_line(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("```pycon\n>>> x = 2\n```\n\n- Then:\n  ```pycon\n  >>> x + 2\n  5\n  ```\n")
    assert run_page(page).failed == 1
    assert re.search(r"line 7.*Got:\s+4", capsys.readouterr().out, re.DOTALL)


def course_column(heading: str) -> list[str]:
    """The code spans under one heading of the course's table of topics."""
    text = (ROOT / "docs" / "course.md").read_text(encoding="utf-8")
    table = next(paragraph for paragraph in text.split("\n\n") if paragraph.startswith("| Topic |"))
    header, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    column = header.index(f"`{heading}`")
    spans = [span for row in rows for span in re.findall("`(.+?)`", row[column])]
    assert spans
    return spans


@pytest.mark.parametrize("package", ["gradbook.reference", "gradbook.nn"])
def test_the_course_names_only_parts_that_exist(package):
    for span in course_column(package):
        name, is_call, arguments = span.partition("(")
        part = pkgutil.resolve_name(f"{package}.{name}")
        assert callable(part), span
        if is_call:
            eval(f"part({arguments}", {"part": part})


def check_setting(span):
    key, _, value = span.partition(": ")
    *sections, name = key.split(".")
    section = Params.model_fields[sections[0]].annotation if sections else Params
    assert name in section.model_fields, span
    if value:
        section.model_validate({name: YAML(typ="safe").load(value)})


def test_the_course_names_only_params_that_exist():
    for span in course_column("params.yaml"):
        check_setting(span)


def test_the_rest_of_the_course_names_only_commands_params_and_parts_that_exist():
    text = (ROOT / "docs" / "course.md").read_text(encoding="utf-8")
    spans = re.findall("`(.+?)`", text[text.index("## Running a project") : text.index("## Worked examples")])
    assert len(spans) > 70
    for span in spans:
        if span.startswith("gradbook "):
            assert span.removeprefix("gradbook ") in COMMANDS
        elif re.split("[.:]", span)[0] in Params.model_fields:
            check_setting(span)
        else:
            assert callable(pkgutil.resolve_name(f"gradbook.nn.{span}")), span


def test_every_command_that_is_shown_parses_and_every_key_that_it_sets_is_real():
    shown = [
        shlex.split(line, comments=True)
        for page in EVERY_PAGE
        for block in re.findall(r"```(?:console|sh)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        for line in re.findall(
            r"(?:^|\$ |run |&& )gradbook ([^&|>\n]+)", block.replace("\\\n", ""), re.MULTILINE
        )
    ]
    assert len(shown) > 50
    for name, *arguments in shown:
        options = COMMANDS[name].make_context(name, arguments).params
        assert {each.partition("=")[0] for each in options.get("settings") or ()} <= set(dotted_keys())


def test_every_link_within_the_repository_leads_somewhere():
    for page in EVERY_PAGE:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )
