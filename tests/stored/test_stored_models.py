"""What a released version stored still opens, and answers as it did."""

import json
import shutil

import pytest

from gradbook.shipping.bundle import FORMAT_VERSION

from .store import CASES, HERE, answers


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(HERE / f"version_{request.param}.tar.xz", folder, filter="data")
    return folder


def leaves(value):
    if isinstance(value, dict):
        return [*value, *leaves(list(value.values()))]
    return [leaf for each in value for leaf in leaves(each)] if isinstance(value, list) else [value]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_stored_model_answers_as_it_did(unpacked, name):
    stored = json.loads((unpacked / name / "answers.json").read_bytes())
    expected = [pytest.approx(x, rel=1e-3, abs=2e-3) if isinstance(x, float) else x for x in leaves(stored)]
    assert leaves(answers(unpacked / name)) == expected
