"""Typed settings. Every default lives here, beside the comment that params.yaml shows for it."""

from gradbook.params.loading import load_params, parse_params
from gradbook.params.root import Params

__all__ = ["Params", "load_params", "parse_params"]
