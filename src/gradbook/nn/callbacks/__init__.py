"""Callbacks for `Model.fit` and for gradbook's trainer.

Each keeps its state in plain attributes (numbers, NumPy arrays, lists and dicts), so a checkpoint
can save and restore it.
"""

from gradbook.nn.callbacks.early_stopping import EarlyStopping
from gradbook.nn.callbacks.layer_statistics import LayerStatistics
from gradbook.nn.callbacks.range_test import LearningRateRangeTest
from gradbook.nn.callbacks.weights import WeightAveraging, WeightDecay

__all__ = ["EarlyStopping", "LayerStatistics", "LearningRateRangeTest", "WeightAveraging", "WeightDecay"]
