"""The parts, commands, params and pages that the manual names exist."""

import pkgutil
import re
import shlex

import pytest
import typer
from ruamel.yaml import YAML

from gradbook.cli.app import build_app
from gradbook.params.loading import dotted_keys
from gradbook.params.root import Params

from .pages import EVERY_PAGE, ROOT, blocks

COMMANDS = typer.main.get_command(build_app()).commands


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


def test_the_tables_of_layers_and_callbacks_name_only_parts_that_exist():
    text = (ROOT / "docs" / "layers.md").read_text(encoding="utf-8")
    for heading, package in (("| Layer |", "layers"), ("| Callback |", "callbacks"), ("| Also |", "losses")):
        table = next(paragraph for paragraph in text.split("\n\n") if paragraph.startswith(heading))
        names = [name for row in table.splitlines() for name in re.findall(r"`(\w+)", row.split("|")[1])]
        assert names
        assert [
            name for name in names if not hasattr(pkgutil.resolve_name(f"gradbook.nn.{package}"), name)
        ] == []


def shown(program):
    """The arguments of each call, also in the recipes and in what no test can run."""
    return [
        shlex.split(arguments, comments=True)
        for page in EVERY_PAGE
        for block in blocks(page, "console")
        for command, _ in block.commands()
        for arguments in re.findall(rf"(?:^| ){program}([^&|>\n]+)", command.replace("\\\n", ""))
    ]


def test_every_command_that_is_shown_parses_and_every_key_that_it_sets_is_real():
    calls = shown("gradbook ")
    assert len(calls) > 50
    for name, *arguments in calls:
        options = COMMANDS[name].make_context(name, arguments).params
        assert {each.partition("=")[0] for each in options.get("settings") or ()} <= set(dotted_keys())


def test_every_benchmark_that_is_shown_exists_and_has_the_options():
    calls = shown("python (?:../../)?benchmarks/")
    assert len(calls) > 5
    for name, *arguments in calls:
        source = (ROOT / "benchmarks" / name).read_text(encoding="utf-8")
        assert [each for each in arguments if each.startswith("--") and f'"{each}"' not in source] == []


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
