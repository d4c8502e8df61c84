"""The half of detection that needs Keras."""

import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import ops
from scipy.special import expit, softmax

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.features.boxes import CROWD, BoxPreprocessing
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.parts import Parts
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.networks.yolo import yolo
from gradbook.nn.anchors import AnchorGrid
from gradbook.nn.layers.boxes import RandomBoxWarp
from gradbook.nn.losses.yolo import YoloLoss
from gradbook.params import Params
from gradbook.params.model import AugmentParams
from gradbook.tasks.detection.pictures import shown_rows
from gradbook.tasks.learner import Learner
from gradbook.training.embedding import with_embedding
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize

PROBED_PIXELS = 200_000


class DetectionLearner(Learner):
    def __init__(self, preprocessing: BoxPreprocessing, params: Params) -> None:
        self.preprocessing, self.params = preprocessing, params
        image = preprocessing.image
        self.grid = AnchorGrid((image.height, image.width), preprocessing.anchors, preprocessing.strides)
        self.loss = YoloLoss(self.grid, params.train.box_weight, params.train.empty_weight, dtype="float32")

    def network(self, train: Arrays) -> keras.Model:
        parts = Parts(self.params, count_rows(train))
        return yolo(self.preprocessing.features[0], self.grid, len(self.preprocessing.classes), parts)

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        layers = self._augmentation()
        columns = _columns(train["boxes"])

        def loss(batch: Batch) -> Loss:
            seen = _augmented(batch, layers)
            losses = self.loss.call(
                seen["boxes"][..., :columns], forward(model, seen, training=True)["slots"]
            )
            return Loss(ops.sum(losses), ops.shape(losses)[0], seen=seen)

        settings = with_slower_backbones(model, self.params)
        return minimize(model, loss, settings, count_rows(train), layers=layers)

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """`candidates`, the best boxes before suppression; and each image's `loss`, given its boxes."""
        parts = []
        for rows in row_chunks(count_rows(arrays), self.grid.slots * (5 + len(self.preprocessing.classes))):
            outputs = infer(model, {"image": arrays["image"][rows]})
            slots = outputs.pop("slots")
            outputs["candidates"] = self._candidates(slots)
            if "boxes" in arrays:
                truth = np.array(arrays["boxes"][rows])
                outputs["loss"] = ops.convert_to_numpy(self.loss.call(truth[..., : _columns(truth)], slots))
            parts.append(outputs)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return self.infer(with_embedding(model), arrays)

    def probed_rows(self, train: Arrays) -> Arrays:
        """Few images, if they are large, since every cell of each is a sample."""
        count = max(PROBED_PIXELS // math.prod(self.grid.image_size), 2)
        return take_rows(train, fixed_sample(count_rows(train), count))

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        """`moved`: a few training images with their boxes, as augmentation leaves them."""
        keras.utils.set_random_seed(self.params.seed)
        layers, train = self._augmentation(), prepared.arrays("train")
        seen = _augmented(take_rows(train, shown_rows(train["boxes"])), layers)
        return {"moved": keras.tree.map_structure(ops.convert_to_numpy, seen)} if layers else {}

    def _augmentation(self) -> list[keras.Layer]:
        augment = self.params.augment
        moves = (augment.flip, augment.shift, augment.rescale, augment.rotation / 360)
        grey = float(np.mean(self.preprocessing.features[0].mean))
        warps = [RandomBoxWarp(*moves, fill_value=grey)] if any(moves) else []
        return [*warps, *image_augmentation(AugmentParams(colour=augment.colour))]

    def _candidates(self, slots: np.ndarray) -> np.ndarray:
        """(images, candidates, 6): a box in the image, a class, and objectness times the class's share."""
        scores = expit(slots[..., 4:5]) * softmax(slots[..., 5:], axis=-1)
        scores = scores.reshape(len(slots), np.prod(scores.shape[1:]))
        # A dozen slots may answer for one object.
        count = min(max(20 * self.preprocessing.most_boxes, 1000), scores.shape[1])
        best = np.sort(np.argpartition(-scores, count - 1, axis=1)[:, :count], axis=1)
        places, classes = np.divmod(best, slots.shape[-1] - 5)
        boxes = np.take_along_axis(slots[..., :4], places[..., None], axis=1).clip(0, 1)
        return np.dstack([boxes, classes, np.take_along_axis(scores, best, axis=1)]).astype(np.float32)


def _columns(boxes: np.ndarray) -> int:
    """How many the loss needs, since looking for crowds takes it time."""
    return CROWD + bool(boxes[..., CROWD].any())


def _augmented(batch: Batch, layers: Sequence[keras.Layer]) -> Batch:
    image, boxes = batch["image"], batch["boxes"]
    for layer in layers:
        if isinstance(layer, RandomBoxWarp):
            image, boxes = layer((image, boxes), training=True)
        else:
            image = layer(image, training=True)
    return {"image": image, "boxes": boxes}
