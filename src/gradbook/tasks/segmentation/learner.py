"""The U-Net, trained on random tiles with cross-entropy plus Dice."""

import dataclasses
import math
from collections.abc import Iterator, Mapping

import keras
import numpy as np
from keras import ops
from PIL import Image
from scipy.special import softmax

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.examples import as_objects
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.parts import Parts
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.networks.unet import unet
from gradbook.nn.layers import RandomCrop
from gradbook.nn.losses.dice import dice_loss
from gradbook.params import Params
from gradbook.tasks.learner import Learner
from gradbook.tasks.segmentation.preprocessing import MaskPreprocessing, middles, unpadded
from gradbook.tasks.segmentation.recipe import tiles_per_image
from gradbook.tasks.segmentation.scores import add_pixels, empty_sums, wrong_shares
from gradbook.tasks.segmentation.tiles import Area, tiled
from gradbook.training.embedding import EMBEDDING, with_embedding
from gradbook.training.inference import infer
from gradbook.training.objective import Batch, Loss, Objective
from gradbook.training.optimization import minimize
from gradbook.training.sampling import EpochPlan, Shuffled

SHOWN = (1.0, 0.9, 0.75, 0.5, 0.25, 0.0)  # quantiles of dev, by the share of wrong pixels
RANKED_IMAGES = 200
PROBED_PIXELS = 100_000


@dataclasses.dataclass(frozen=True)
class Revisiting(Shuffled):
    """`examples` tiles an epoch, as many from each of the images."""

    images: int = 1

    def plan(self, seed: int, epoch: int) -> EpochPlan:
        plan = super().plan(seed, epoch)
        return dataclasses.replace(plan, rows=plan.rows % self.images)


class SegmentationLearner(Learner):
    def __init__(self, preprocessing: MaskPreprocessing, params: Params) -> None:
        self.preprocessing, self.params = preprocessing, params
        self.classes = len(preprocessing.coding.names)

    def network(self, train: Arrays) -> keras.Model:
        parts = Parts(self.params, count_rows(train))
        return unet(self.preprocessing.features[0], parts, self.classes, "logits")

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        tile, settings = self.params.model.tile, with_slower_backbones(model, self.params)
        height, width = (min(tile, side) for side in train["image"].shape[1:3])
        changes = [RandomCrop(height, width), *image_augmentation(self.params.augment)]

        def loss(batch: Batch) -> Loss:
            # One is added, so that the ignored 255 wraps round to 0, which is also what a shift brings in.
            pair = {"images": batch["image"], "segmentation_masks": batch["mask"][..., None] + 1}
            for change in changes:
                pair = change(pair, training=True)
            logits = ops.reshape(model(pair["images"], training=True), (-1, self.classes))
            labels = ops.reshape(ops.cast(pair["segmentation_masks"], "int32"), (-1,)) - 1
            truth = ops.one_hot(labels, self.classes, dtype="float32")  # (pixels, classes); zeros if ignored
            log_p, pixels = ops.log_softmax(logits), ops.sum(truth)
            total = -ops.sum(truth * log_p)
            if weight := settings.dice_weight:
                total += pixels * weight * dice_loss(truth, ops.exp(log_p))
            return Loss(total, pixels, seen={"image": pair["images"]})

        images = count_rows(train)
        tiles = images * tiles_per_image(train["size"], tile)
        objective = minimize(model, loss, settings, tiles, layers=changes)
        return dataclasses.replace(
            objective, sampler=Revisiting(tiles, settings.batch_size, settings.epochs, images=images)
        )

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Sums for the scores where there are masks. Otherwise `classes`, at the size of `original`."""
        if "mask" not in arrays:
            return {"classes": as_objects(list(self._classes(model, arrays)))}
        sums = empty_sums(count_rows(arrays), self.classes)
        for row, area, outputs in self._tiled(model, arrays):
            add_pixels(sums, row, outputs["logits"], arrays["mask"][row][area])
        return sums

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """Means over each image's pixels: the classes' `shares`, the `doubt` and the `embedding`."""
        means: dict[str, np.ndarray] = {}
        for row, _, outputs in self._tiled(with_embedding(model), arrays):
            logits = np.ascontiguousarray(outputs["logits"].reshape(-1, self.classes).T)
            sums = {
                "shares": np.bincount(logits.argmax(axis=0), minlength=self.classes),
                "doubt": np.sum(1 - softmax(logits, axis=0).max(axis=0)),
                EMBEDDING: outputs[EMBEDDING] * logits.shape[1],
            }
            means = means or {name: np.zeros((count_rows(arrays), *x.shape)) for name, x in sums.items()}
            for name, total in sums.items():
                means[name][row] += total / arrays["size"][row].prod()
        return means

    def probed_rows(self, train: Arrays) -> Arrays:
        """A tile each of a few images, since every pixel is a sample."""
        tile = self.params.model.tile
        rows = fixed_sample(count_rows(train), max(PROBED_PIXELS // tile**2, 2))
        return middles(take_rows(train, rows), tile)

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        dev = prepared.arrays("dev")
        among = fixed_sample(count_rows(dev), RANKED_IMAGES)
        ranked = among[np.argsort(wrong_shares(self.infer(model, take_rows(dev, among))), kind="stable")]
        rows = ranked[list(dict.fromkeys(math.ceil(share * (len(ranked) - 1)) for share in SHOWN))]
        classes = self._classes(model, take_rows(dev, rows))
        return {
            "shown": {"rows": rows}
            | {f"classes_{row}": each for row, each in zip(rows, classes, strict=True)}
        }

    def _tiled(self, model: keras.Model, arrays: Arrays) -> Iterator[tuple[int, Area, Arrays]]:
        height, width = (min(2 * self.params.model.tile, side) for side in self.preprocessing.canvas)
        return tiled(lambda x: infer(model, {"image": x}), unpadded(arrays, "image"), (height, width))

    def _classes(self, model: keras.Model, arrays: Arrays) -> Iterator[np.ndarray]:
        sizes = arrays["size"].tolist()
        originals = arrays["original"].tolist() if "original" in arrays else sizes
        for row, area, outputs in self._tiled(model, arrays):
            logits, size, is_resized = outputs["logits"], sizes[row], sizes[row] != originals[row]
            if area[0].start == area[1].start == 0:
                whole = (
                    np.empty((*size, self.classes), np.float32) if is_resized else np.empty(size, np.uint8)
                )
            whole[area] = logits if is_resized else logits.argmax(axis=-1)
            if [area[0].stop, area[1].stop] == size:
                yield _resized_classes(whole, originals[row]) if is_resized else whole


def _resized_classes(logits: np.ndarray, size: list[int]) -> np.ndarray:
    """The logits are interpolated, which gives smooth edges; one class at a time, which saves memory."""
    classes, best = np.zeros(size, np.uint8), np.full(size, -np.inf, np.float32)
    for number, plane in enumerate(np.moveaxis(logits, -1, 0)):
        resized = np.asarray(Image.fromarray(plane).resize((size[1], size[0]), Image.Resampling.BILINEAR))
        classes[resized > best] = number
        np.maximum(best, resized, out=best)
    return classes
