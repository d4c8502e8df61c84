"""Hyperparameter search, on dev only. `run.search` is the way in."""
