import numpy as np
import pytest

from gradbook.analysis.remedies import Remedies
from gradbook.analysis.stability import stability_findings
from gradbook.params import Params
from gradbook.params.loading import with_changes

FALLING = [1.0, 0.4, 0.2, 0.1]


def findings(losses=FALLING, first_layer=None, underfits=False, changes=None):
    healthy = {"width": 64, "dead": 0.05, "saturated": None, "weight_scale": 1.2, "gradient_norm": 0.1}
    layers = [healthy | {"name": f"dense_{depth}"} for depth in range(3)]
    layers[0] |= first_layer or {}
    remedies = Remedies(with_changes(Params(), changes or {}), {"table"}, {"activation", "normalization"})
    return list(stability_findings(np.array(losses), layers, remedies, underfits))


def test_a_healthy_run_is_left_alone_even_if_its_tiny_loss_jitters():
    assert findings([1.0, 0.01, 0.001, 0.02], underfits=True) == []


def test_a_climbing_loss_calls_for_a_lower_rate():
    (finding,) = findings([1.0, 0.5, 2.5, 2.0], underfits=True)
    assert "from 0.5 to 2.5 in epoch 3" in finding.evidence
    assert finding.next == {"train.learning_rate": 0.001}


def test_large_weights_count_only_against_a_high_rate():
    assert findings(first_layer={"weight_scale": 40}) == []
    (finding,) = findings(first_layer={"weight_scale": 40}, changes={"train.learning_rate": 1.0})
    assert finding.next["train.learning_rate"] <= 0.01


@pytest.mark.parametrize(
    ("layer", "activation", "words", "cure"),
    [
        ({"dead": 0.9}, "relu", "90% of the units of dense_0 never fire", "leaky_relu"),
        ({"saturated": 0.8}, "tanh", "80% of the outputs of dense_0 are saturated", "relu"),
        ({"gradient_norm": 1e-8}, "sigmoid", "Gradients vanish", "relu"),
        ({"gradient_norm": 1e5}, "tanh", "Gradients explode", "relu"),
    ],
)
def test_sick_layers_are_named(layer, activation, words, cure):
    (finding,) = findings(first_layer=layer, changes={"model.activation": activation})
    assert words in finding.evidence
    assert finding.next["model.activation"] == cure
