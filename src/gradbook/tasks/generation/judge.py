"""The network in whose features images are compared. It depends on the training images alone."""

import math
import warnings

import keras
import numpy as np
from keras import ops
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.vectors import fit_vectorizer
from gradbook.data.prepared import Arrays, count_rows
from gradbook.errors import GradbookError
from gradbook.features.schema import Feature
from gradbook.networks.assembly import assemble
from gradbook.networks.pretrained import backbone
from gradbook.nn.layers import RandomShift, Standardize
from gradbook.params import Params
from gradbook.params.generation import TRAINED_JUDGE
from gradbook.params.loading import with_changes
from gradbook.params.model import ModelParams
from gradbook.tasks.learner import Fit, Learner
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize
from gradbook.training.sampling import Passes, Shuffled

FEATURES = 64
GROUPS = 10  # clusters that stand in for classes, where there are no labels
PIXEL_CLUSTERS = 50
STUDIED_VALUES = 2**26  # of the images that the small network trains on
MEASURED = 2000  # images whose features fix the projection, unless there are many classes
TEXTURE_VARIANCE = 0.125  # of each such feature, which gives them about a tenth of the whole
STEPS, BATCH = 600, 64


def make_judge(
    model: ModelParams, images: np.ndarray, fit: Fit, labels: np.ndarray | None = None, classes: int = 0
) -> keras.Model:
    """From an `image` of bytes to `features`, and to `votes` for each class or, without labels, each group.

    The features are the leading principal components of those of `model.judge`, with a mean variance of 1.
    A label of -1 is missing.
    """
    rows = fixed_sample(len(images), max(STUDIED_VALUES // images[0].size, MEASURED))
    arrays = {"image": np.asarray(images[rows])} | ({} if labels is None else {"label": labels[rows]})
    body = _trained(arrays, classes, fit) if model.judge == TRAINED_JUDGE else _pretrained(model, images)

    rows = fixed_sample(len(rows), max(MEASURED, 20 * classes))
    (raw,) = infer(body, {"image": arrays["image"][rows]}).values()
    projection, shift = _principal_components(raw)
    features = raw @ projection + shift
    kinds = arrays["label"][rows] if labels is not None else _clusters(features, GROUPS)
    one_hot = kinds[kinds >= 0, None] == np.arange(max(classes or kinds.max() + 1, 2))
    reader = Ridge().fit(features[kinds >= 0], one_hot)

    projected = _fixed_dense(body.output, projection, shift, "features")
    votes = _fixed_dense(projected, reader.coef_.T, reader.intercept_, "votes")
    return keras.Model(body.input, {"features": projected, "votes": votes}, name="judge")


def _pretrained(model: ModelParams, images: np.ndarray) -> keras.Model:
    settings = ModelParams(pretrained=model.judge, trim=True)
    try:
        image = keras.Input(images.shape[1:], dtype="uint8", name="image")
        return keras.Model(image, backbone(image, settings))
    except GradbookError as error:
        problem = str(error).replace("model.pretrained=null", f"model.judge={TRAINED_JUDGE}")
        raise GradbookError(problem.replace("model.pretrained", "model.judge")) from error


def _trained(arrays: Arrays, classes: int, fit: Fit) -> keras.Model:
    """Its last hidden layer tells what an image shows, and the means of its first how sharp that is."""
    images = arrays["image"]
    sample = images[fixed_sample(len(images), MEASURED)]
    pixels = sample.reshape(-1, images.shape[-1])
    mean, variance = tuple(pixels.mean(axis=0).tolist()), tuple((pixels.var(axis=0) + 1).tolist())
    feature = Feature("image", "image", images.shape[1:], "uint8", mean=mean, variance=variance)
    # Classes alone would teach it to ignore whatever varies within a class, so it learns clusters too.
    clusters = _clusters(fit_vectorizer([feature], arrays)(arrays).compact, PIXEL_CLUSTERS)
    targets = {"cluster": PIXEL_CLUSTERS} | ({"label": classes} if classes else {})
    network = fit("judge", _SmallJudge(feature, targets), {**arrays, "cluster": clusters}, 1)

    stem = next(layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D))
    texture = keras.layers.GlobalAveragePooling2D()(stem.output)
    (raw,) = infer(keras.Model(network.input, texture), {"image": sample}).values()
    spread = np.full(raw.shape[1], raw.var(axis=0).mean() / TEXTURE_VARIANCE)
    texture = Standardize(mean=raw.mean(axis=0), variance=spread)(texture)
    content = network.get_layer("cluster").input
    return keras.Model(network.input, keras.layers.Concatenate()([content, texture]))


class _SmallJudge(Learner):
    def __init__(self, feature: Feature, targets: dict[str, int]) -> None:
        self.feature, self.targets = feature, targets
        recipe = {
            "model.architecture": "quicknet",
            "model.units": [FEATURES],
            "model.dropout": 0.0,
            "train.epochs": 1,
            "train.learning_rate": 0.01,
            "train.schedule": "linear",
        }
        self.params = with_changes(Params(), recipe)

    def network(self, train: Arrays) -> keras.Model:
        return assemble([self.feature], self.targets, self.params, train)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        shift = RandomShift(min(self.feature.shape[:2]) // 14, "nearest")

        def loss(batch: Batch) -> Loss:
            logits = forward(model, {"image": shift(batch["image"], training=True)}, training=True)
            likelihoods = [
                ops.sum(ops.one_hot(batch[name], width) * ops.log_softmax(logits[name]))
                for name, width in self.targets.items()
            ]
            return Loss(-sum(likelihoods), ops.shape(batch["image"])[0])

        once = Shuffled(count_rows(train), BATCH)
        # Few images are learnt by heart long before STEPS.
        sampler = Passes(once, min(math.ceil(STEPS / once.steps(0)), 20))
        return minimize(model, loss, self.params.train, once.examples, layers=[shift], sampler=sampler)

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return infer(model, arrays)


def _principal_components(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and a shift. Few images span few directions, and the rest of them are chosen freely."""
    mean = raw.mean(axis=0, dtype=np.float64)
    variances, directions = np.linalg.eigh((raw - mean).T @ (raw - mean) / len(raw))
    projection = directions[:, -FEATURES:] / math.sqrt(max(variances[-FEATURES:].mean(), 1e-12))
    return projection, -mean @ projection


def _clusters(vectors: np.ndarray, most: int) -> np.ndarray:
    count = int(np.clip(len(vectors) // 10, 1, most))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of repeated images
        means = KMeans(count, n_init=1, random_state=0).fit(vectors[fixed_sample(len(vectors), 5000)])
    return means.predict(vectors).astype(np.int32)


def _fixed_dense(x: keras.KerasTensor, kernel: np.ndarray, bias: np.ndarray, name: str) -> keras.KerasTensor:
    layer = keras.layers.Dense(len(bias), trainable=False, name=name)
    x = layer(x)
    layer.set_weights([kernel, bias])
    return x
