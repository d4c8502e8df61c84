"""The report's pictures that need the network: Grad-CAM on the worst errors, and augmented examples."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.explain import grad_cam
from gradbook.explain.probe import NoMapsError
from gradbook.shipping.bundle import Bundle
from gradbook.tasks.diagnosing import CASES_SHOWN, Case
from gradbook.tasks.supervised.validation import changes_images
from gradbook.workflows.subject import Subject

EXAMPLES, DRAWS = 6, 4


def error_heat(bundle: Bundle, dev: Arrays, errors: Sequence[Case]) -> Arrays:
    """`cases` are positions in `errors`. Each has two `maps` of bytes: for the prediction, and the label."""
    cases, maps = [], []
    shown = errors[:CASES_SHOWN]
    for column in dict.fromkeys(case.target for case in shown):
        subject = Subject(bundle, column)
        if not subject.images or subject.target.kind != "class":
            continue
        own = [at for at, case in enumerate(shown) if case.target == column]
        arrays = take_rows(dev, np.repeat([shown[at].row for at in own], 2))
        classes = [subject.class_id(name) for at in own for name in (shown[at].prediction, shown[at].label)]
        try:
            heat = grad_cam(bundle.model, arrays, classes, pooled=False, **subject.options(subject.images[0]))
        except NoMapsError:
            break
        heat /= heat.max(axis=(1, 2), keepdims=True).clip(1e-30)
        cases += own
        maps.append(np.rint(255 * heat).astype(np.uint8).reshape(len(own), 2, *heat.shape[1:]))
    return {"cases": np.array(cases), "maps": np.concatenate(maps)} if cases else {}


def augmented_examples(bundle: Bundle, train: Arrays) -> Arrays:
    """Some `rows` of train, of different classes, and `images` of each as the training step makes them."""
    subject = Subject(bundle)
    if not subject.images or not changes_images(bundle.params):
        return {}
    truth = np.asarray(train[subject.target.name][:1000])
    firsts = np.sort(np.unique(truth, axis=0, return_index=True)[1])
    rows = np.array(list(dict.fromkeys([*firsts, *range(min(count_rows(train), EXAMPLES))]))[:EXAMPLES])
    used = [each.name for each in subject.features] + [
        each.name for each in bundle.task.preprocessing.targets
    ]
    batch = {name: ops.convert_to_tensor(train[name][np.tile(rows, DRAWS)]) for name in used}
    objective = bundle.task.learner(bundle.params).objective(bundle.model, train)
    variables = [variable for layer in (bundle.model, *objective.layers) for variable in layer.variables]
    generators = [variable for variable in variables if variable.name == "seed_generator_state"]
    # The scope fixes the draws, and keeps the step's batch statistics out of the model.
    with keras.StatelessScope(
        [(each, np.array([key, 0], each.dtype)) for key, each in enumerate(generators)]
    ):
        seen = objective.updates[0].loss(batch).seen
    assert seen is not None
    images = ops.convert_to_numpy(seen[subject.images[0].name])
    return {"rows": rows, "images": images.reshape(DRAWS, len(rows), *images.shape[1:]).swapaxes(0, 1)}
