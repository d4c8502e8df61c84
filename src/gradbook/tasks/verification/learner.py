"""The half of verification that needs Keras."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import Arrays, count_rows, take_rows
from gradbook.errors import GradbookError
from gradbook.features.identities import IDENTITY
from gradbook.features.schema import Feature
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.networks.siamese import siamese
from gradbook.nn import kernels
from gradbook.nn.layers.distortion import RandomDistortion, RandomTurns
from gradbook.nn.layers.siamese import PairClassifier
from gradbook.nn.losses.metric_learning import ContrastiveLoss, Terms, TripletLoss, balanced_terms, pair_masks
from gradbook.nn.replicas import current_share
from gradbook.params import Params
from gradbook.params.user_code import UserCode, call_with_options
from gradbook.tasks.learner import Learner
from gradbook.tasks.stored_features import StoredFeatures
from gradbook.tasks.verification.defaults import changes_pixels
from gradbook.tasks.verification.task import ACTIVE, EMBEDDING
from gradbook.tasks.verification.validation import loss_code
from gradbook.training.identity_batches import IdentityBatches
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize

CENTRING_IMAGES = 64

BatchLoss = Callable[[Tensor, Tensor], Terms]
"""Of identities and their embeddings."""


class VerificationLearner(Learner):
    def __init__(self, image: Feature, params: Params) -> None:
        self.image, self.params = image, params
        self._stored = StoredFeatures()
        self._features: np.ndarray | None = None

    def network(self, train: Arrays) -> keras.Model:
        def sample(part: keras.Model) -> np.ndarray:
            if self._features is None:  # kept, since the network is built for each precision and seed
                images = take_rows(train, slice(CENTRING_IMAGES))  # the rows are in no order
                (self._features,) = infer(part, images).values()
            return self._features

        return siamese(self.image, self.params, train, sample)

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        if self.params.model.fine_tune or (training and changes_pixels(self.params)):
            return arrays
        return self._stored.replace_inputs(model, arrays)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        augment = self.params.augment
        learning = self._stored.view(model, train)
        turns = [RandomTurns()] if augment.turned_identities else []
        changes = [RandomDistortion(augment.distortion, "nearest")] if augment.distortion else []
        changes += image_augmentation(augment)
        batch_loss, classifier = self._batch_loss(model.outputs[0].shape[-1])
        tallies = () if loss_code(self.params).module else (ACTIVE,)

        def loss(batch: Batch) -> Loss:
            batch, name = dict(batch), self.image.name
            for layer in turns:
                batch[name] = layer([batch[name], batch[IDENTITY]], training=True)
            for layer in changes:
                batch[name] = layer(batch[name], training=True)
            embeddings = forward(learning, batch, training=True)[EMBEDDING]
            terms = batch_loss(*_from_all_replicas(batch[IDENTITY], embeddings))
            # A batch with no active triplet counts too, so that the logged mean can reach 0.
            mean = terms.total / ops.maximum(terms.count, 1.0)
            return Loss(mean, 1.0, tallies={ACTIVE: (terms.active, terms.formed)}, seen=batch)

        settings = with_slower_backbones(model, self.params)
        if factors := settings.optimizer_options.get("rate_factors"):
            factors += [1.0 for layer in classifier for _ in layer.trainable_weights]
        return minimize(
            model,
            loss,
            settings,
            count_rows(train),
            tallies,
            layers=[*turns, *changes, *classifier],
            sampler=IdentityBatches(
                np.asarray(train[IDENTITY]), settings.batch_size, settings.images_per_identity
            ),
        )

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return infer(self._stored.view(model, arrays), arrays)

    def probed(self, model: keras.Model) -> keras.Model | None:
        """A frozen backbone is slow to measure, and training cannot have harmed it."""
        return None if self.params.model.pretrained and not self.params.model.fine_tune else model

    def _batch_loss(self, width: int) -> tuple[BatchLoss, list[keras.Layer]]:
        """With the pair classifier, if there is one. It only teaches: pairs are judged by their distance."""
        code, train = loss_code(self.params), self.params.train
        options: dict[str, Any] = {"dtype": "float32", **({"margin": train.margin} if train.margin else {})}
        if code.name == "triplet":
            return TripletLoss(mining=train.mining, **options).terms, []
        if code.name == "contrastive":
            return ContrastiveLoss(**options).terms, []
        if code.module:
            return _users_loss(code), []
        classifier = PairClassifier(**options)
        classifier.build([(None, width)] * 2)

        def classify(identities: Tensor, embeddings: Tensor) -> Terms:
            same, different = pair_masks(identities)
            wrongness = (different - same) * classifier([embeddings[:, None], embeddings[None, :]])
            return balanced_terms(ops.softplus(wrongness), wrongness > 0, same, different)

        return classify, [classifier]


def _users_loss(code: UserCode) -> BatchLoss:
    """A function of (identities, embeddings), or a class of Keras loss that takes them."""
    function, options = code.load("train.loss"), code.arguments
    if not callable(function):
        raise GradbookError(f"params.yaml: train.loss: {code.name} is neither a function nor a Keras loss.")
    if inspect.isclass(function):
        function, options = code.call("train.loss").call, {}

    def loss(identities: Tensor, embeddings: Tensor) -> Terms:
        values = call_with_options(function, "train.loss", identities, embeddings, **options)
        return Terms(ops.mean(values), 1.0, 0.0, 0.0)

    return loss


def _from_all_replicas(identities: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """The whole batch, so that the number of replicas does not change which triplets are mined."""
    if (share := current_share()) is None:
        return identities, embeddings
    first, size = share
    places = ops.one_hot(first + ops.arange(ops.shape(identities)[0], dtype="int32"), size, dtype="float32")
    own = ops.concatenate([ops.cast(identities[:, None], "float32"), embeddings], axis=1)
    (whole,) = kernels.sum_across_replicas([ops.matmul(ops.transpose(places), own)])
    return ops.cast(whole[:, 0], "int32"), whole[:, 1:]
