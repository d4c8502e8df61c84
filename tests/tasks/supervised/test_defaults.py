import itertools

import pytest

from gradbook.features.schema import Feature, Target
from gradbook.params import Params
from gradbook.params.loading import with_changes
from gradbook.tasks.supervised.defaults import suggest
from gradbook.tasks.supervised.heads import head_for
from gradbook.tasks.supervised.validation import refuse_ignored_keys

FEATURES = [
    Feature("numbers", "numbers", (5,), "float32"),
    Feature("image", "image", (28, 28, 1), "uint8"),
    Feature("text", "text", (40,), "int32", vocabulary=(300,)),
    Feature("audio", "audio", (100, 40, 1), "float16"),
]
CLASS = Target("target", "class", "kind", ("a", "b", "c"))
LABELS = Target("target", "labels", "tags", ("a", "b"))
NUMBER = Target("target_2", "number", "size")
SIZES = (1, 100, 3000, 60_000, 5_000_000)


@pytest.mark.parametrize("targets", [[CLASS], [LABELS], [NUMBER], [CLASS, NUMBER]])
def test_every_suggestion_is_a_setting_that_the_task_uses(targets):
    mixes = [mix for count in (1, 2, 4) for mix in itertools.combinations(FEATURES, count)]
    for features, examples in itertools.product(mixes, SIZES):
        params = with_changes(Params(), suggest(features, targets, examples))
        refuse_ignored_keys(params, features, [head_for(target) for target in targets])
        assert not any([params.augment.flip, params.augment.rotation, params.augment.volume])


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.kind)
def test_more_data_gets_larger_batches_and_fewer_epochs(feature):
    settings = [suggest([feature], [CLASS], examples) for examples in SIZES]
    batches, epochs = ([each[key] for each in settings] for key in ("train.batch_size", "train.epochs"))
    assert batches == sorted(batches) != batches[::-1]
    assert epochs[::-1] == sorted(epochs) != epochs


@pytest.mark.parametrize("feature", FEATURES[1::2], ids=lambda feature: feature.kind)
def test_inputs_are_augmented_for_classes_but_not_for_numbers(feature):
    def augments(target):
        return with_changes(Params(), suggest([feature], [target], 3000)).augment != Params().augment

    assert augments(CLASS)
    assert not augments(NUMBER)
