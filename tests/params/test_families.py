from collections import Counter
from typing import get_args

import pytest

from gradbook.params import Params, parse_params
from gradbook.params.loading import dotted_keys, parse_yaml
from gradbook.params.root import TaskName
from gradbook.params.writing import params_text
from gradbook.tasks import task_type
from gradbook.tasks.keys import COMMON, SECTIONS, unheeded


@pytest.mark.parametrize("section", SECTIONS)
def test_no_two_families_declare_one_key(section):
    classes = Params.model_fields[section].annotation.__mro__
    declared = Counter(name for each in classes for name in vars(each).get("__annotations__", ()))
    assert [name for name in classes[0].model_fields if declared[name] != 1] == []


def test_every_key_is_heeded_by_some_task_and_every_heeded_key_exists():
    heeded = COMMON.union(*(task_type(name).keys for name in get_args(TaskName)))
    assert heeded == {
        key for key in dotted_keys() if key.partition(".")[0] in SECTIONS and key.count(".") == 1
    }


@pytest.mark.parametrize("task", get_args(TaskName))
def test_a_new_params_file_shows_only_what_the_task_heeds_and_what_dvc_needs(task):
    keys = task_type(task).keys
    values = parse_yaml(params_text(Params(task=task), unheeded(keys)), "")
    assert {f"{name}.{key}" for name in SECTIONS for key in values[name]} - keys - COMMON <= {
        "model.pretrained"
    }
    assert "pretrained" in values["model"]
    assert parse_params(values).model_dump() == Params(task=task).model_dump()
