import keras
import numpy as np
import pytest
from keras import ops

from gradbook.networks.translators import Recurrent, Transformer, Translator, one_step_late

SOURCE = np.array([[5, 6, 7, 2], [8, 2, 0, 0]], "int32")
TARGET = np.array([[3, 4, 5], [6, 7, 8], [4, 4, 2], [8, 2, 0]], "int32")  # two for each source
MAKERS = {
    "transformer": lambda: Transformer.new(9, 8, 12, 2, 2, 0.1, "relu"),
    "attention": lambda: Recurrent.new(9, 8, 6, 2, 0.1, attends=True),
    "encoder_decoder": lambda: Recurrent.new(9, 8, 6, 1, 0.1, attends=False),
}


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    keras.utils.set_random_seed(0)
    return MAKERS[request.param]().model()


def logits(model, source=SOURCE, target=TARGET):
    return ops.convert_to_numpy(model({"source": source.repeat(2, 0), "target": target}))


def test_the_decoder_sees_the_source_and_the_past_but_not_the_future(model):
    changed = TARGET.copy()
    changed[:, 1] = 3
    before, after = logits(model), logits(model, target=changed)
    np.testing.assert_array_equal(after[:, :2], before[:, :2])  # the second token is what step 1 predicts
    assert (np.abs(after - before)[:, 2].max(-1) > 1e-3).all()
    assert (np.abs(logits(model, source=SOURCE[::-1]) - before).max(-1) > 1e-3).all()


def test_more_padding_changes_no_logit(model):
    longer = (np.pad(ids, ((0, 0), (0, 3))) for ids in (SOURCE, TARGET))
    np.testing.assert_allclose(logits(model, *longer)[:, :3], logits(model), atol=1e-5)


def test_cached_steps_that_share_a_source_agree_with_the_whole_pass(model):
    translator, prefix = Translator.of(model), one_step_late(TARGET)
    memory, state = translator.begin(ops.convert_to_tensor(SOURCE))
    state, expected = keras.tree.map_structure(lambda x: ops.repeat(x, 2, 0), state), logits(model)
    for at in range(3):
        state = translator.with_room(state, at + 2)
        found, state, weights = translator.step(prefix[:, at : at + 1], at, state, memory)
        np.testing.assert_allclose(ops.convert_to_numpy(found)[:, 0], expected[:, at], atol=1e-5)
    if weights is not None:
        np.testing.assert_allclose(ops.convert_to_numpy(weights)[1, :, :2].sum(-1), 1, atol=1e-6)
