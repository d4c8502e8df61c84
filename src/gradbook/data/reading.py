"""From the `data` section to examples, whatever their source."""

from gradbook.data.examples import Examples
from gradbook.data.sample import read_sample
from gradbook.data.targets import settle_targets
from gradbook.params import Params


def read_examples(params: Params) -> Examples:
    if params.data.source == "sample":
        examples = read_sample()
    else:
        from gradbook.data.tfds import read_tfds

        examples = read_tfds(params.data)
    return settle_targets(examples, params.data)
