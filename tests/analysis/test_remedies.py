import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gradbook.analysis.remedies import Remedies
from gradbook.params import Params
from gradbook.params.loading import with_changes

quick = settings(derandomize=True, database=None, max_examples=40, deadline=None)
widths = st.none() | st.lists(st.integers(1, 512), min_size=1, max_size=3)
SETTINGS = st.fixed_dictionaries(
    {
        "model.units": widths,
        "model.channels": widths,
        "model.dropout": st.sampled_from([0.0, 0.1, 0.45, 0.9]),
        "train.weight_decay": st.sampled_from([0.0, 0.01, 1.0, 30.0]),
        "train.l2": st.sampled_from([0.0, 1.0, 1000.0]),
        "train.epochs": st.integers(1, 100),
        "train.patience": st.none() | st.integers(0, 9),
        "augment.shift": st.integers(0, 3),
    }
)
INPUTS = st.sampled_from(["image", "audio", "text", "table"])


def before_and_after(changes, kind, remedy):
    before = with_changes(Params(), changes)
    return before, with_changes(before, remedy(Remedies(before, {kind}, {"channels", "units"}))[1])


def regularization(params):
    train, augment = params.train, params.augment.model_dump().values()
    return np.array([params.model.dropout, train.weight_decay, train.l1, train.l2, *augment], float)


def capacity(params):
    return np.array([*(params.model.units or ()), *(params.model.channels or ()), params.train.epochs])


@quick
@given(SETTINGS, INPUTS)
def test_bias_gets_capacity_and_never_regularization(changes, kind):
    before, after = before_and_after(changes, kind, Remedies.for_bias)
    assert (capacity(after) > capacity(before)).all()
    assert (regularization(after) <= regularization(before)).all()


@quick
@given(SETTINGS, INPUTS)
def test_variance_gets_regularization_and_never_capacity(changes, kind):
    before, after = before_and_after(changes, kind, Remedies.for_variance)
    assert (capacity(after) == capacity(before)).all()
    assert (regularization(after) >= regularization(before)).all()
    assert not after.augment.flip  # it would change what a digit means
    if before.model.dropout < 0.4:
        assert (regularization(after) > regularization(before)).any()


def test_a_frozen_backbone_is_thawed_for_bias_and_keeps_its_stored_features_for_variance():
    frozen = with_changes(Params(), {"model.pretrained": "timm/resnet18.a1_in1k"})
    remedies = Remedies(frozen, {"image"}, {"units"})
    assert remedies.for_bias()[1]["model.fine_tune"] == 2
    assert set(remedies.for_variance()[1]) == {"model.dropout", "train.weight_decay"}
