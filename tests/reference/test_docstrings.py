import ast
import doctest
import importlib
import inspect
import pkgutil
import sys

import pytest

from gradbook import reference

MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.iter_modules(reference.__path__, prefix="gradbook.reference.")
]
each_module = pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)


@each_module
def test_examples_print_what_they_show(module):
    assert doctest.testmod(module, verbose=False).failed == 0


@each_module
def test_imports_only_numpy_and_the_standard_library(module):
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    outside = {name.split(".")[0] for name in imported if not name.startswith("gradbook.reference")}
    assert outside <= {"numpy", *sys.stdlib_module_names}
