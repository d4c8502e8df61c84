"""The examples in the docstrings print what they show."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

from gradbook import nn

NAMES = [
    each.name for each in pkgutil.walk_packages(nn.__path__, "gradbook.nn.") if ".kernels" not in each.name
]
MODULES = [module for module in map(importlib.import_module, NAMES) if ">>>" in inspect.getsource(module)]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
