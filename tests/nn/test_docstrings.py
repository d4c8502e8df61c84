"""The examples in the docstrings print what they show."""

import doctest

import pytest

from gradbook.nn import losses, regularizers
from gradbook.nn.layers import batch_norm, dropout, standardize


@pytest.mark.parametrize("module", [batch_norm, dropout, standardize, losses, regularizers])
def test_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
