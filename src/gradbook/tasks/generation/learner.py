"""The half of generation that needs Keras."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import keras
import numpy as np
from keras import ops

from gradbook.analysis.resampling import fixed_sample
from gradbook.analysis.samples import thumbnails
from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, Prepared, count_rows, take_rows
from gradbook.errors import GradbookError, suggestion
from gradbook.networks import dcgan
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.parts import Parts
from gradbook.nn.layers.noise import LatentNoise
from gradbook.params import Params
from gradbook.tasks.generation.baselines import BASELINES, draw_baseline
from gradbook.tasks.generation.copying import nearest_training_images
from gradbook.tasks.generation.drawing import drawn_by
from gradbook.tasks.generation.judge import make_judge
from gradbook.tasks.learner import Fit, Learner, Order
from gradbook.training.adversarial import Verdict, adversarial
from gradbook.training.inference import forward, infer
from gradbook.training.objective import Batch, Objective, Tensor

if TYPE_CHECKING:
    from gradbook.tasks.generation.task import Generation

FEWEST_SAMPLES = 500  # a small split gets several samples for each of its images
MONITORED = 2000  # dev images that each epoch is judged against
CLASS_LOSS = 0.3  # more makes samples obey their label sooner, and keeps them further from other classes
FOLLOWED = 10  # noise vectors that are drawn after every epoch
SHOWN = 200  # samples that are compared with the training images
USUAL_COUNT = 16
MOST_VALUES = 2**30  # in one order of samples


class GenerationLearner(Learner):
    def __init__(self, task: Generation, params: Params) -> None:
        self.task, self.params = task, params
        self.classes = len(task.classes) if task.is_conditional(params) else 0  # that it can be asked for

    def make_companions(self, train: Arrays, fit: Fit) -> Mapping[str, keras.Model]:
        labels, classes = train.get("target"), len(self.task.classes)
        return {"judge": make_judge(self.params.model, train["image"], fit, labels, classes)}

    def network(self, train: Arrays) -> keras.Model:
        return dcgan.generator(self.task.shape, self.classes, Parts(self.params, count_rows(train)))

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        if not training:
            return self._real(take_rows(arrays, fixed_sample(count_rows(arrays), MONITORED)))
        return {"image": arrays["image"]} | ({"target": self._labels(arrays)} if self.classes else {})

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        discriminator = dcgan.discriminator(
            self.task.shape, self.classes, Parts(self.params, count_rows(train))
        )
        noise = LatentNoise(self.params.model.noise_size)
        augmentations = image_augmentation(self.params.augment)

        def verdict(images: Tensor, batch: Batch) -> Verdict:
            # Real and generated images are augmented alike, so the generator does not learn to copy that.
            for layer in augmentations:
                images = layer(images, training=True)
            outputs = discriminator(images, training=True)
            if not self.classes:
                return Verdict(outputs["real"])
            label = ops.one_hot(batch["target"], self.classes)  # (batch, classes)
            logits = outputs["real"][:, 0] + ops.sum(label * outputs["projection"], axis=1)
            return Verdict(logits, -CLASS_LOSS * ops.sum(label * ops.log_softmax(outputs["classes"]), axis=1))

        def on_real(batch: Batch) -> Verdict:
            return verdict(ops.cast(batch["image"], "float32"), batch)

        def on_fake(generator: keras.Model, batch: Batch) -> Verdict:
            inputs = {"noise": noise(batch["image"]), "label": batch.get("target")}
            return verdict(forward(generator, inputs, training=True)["image"], batch)

        layers = [noise, *augmentations]
        return adversarial(
            model, discriminator, on_real, on_fake, self.params.train, count_rows(train), layers
        )

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        return self._paired(self._real(arrays), lambda labels, random: self._draw(model, labels, random))

    def snapshot(self, model: keras.Model) -> Arrays:
        return {"images": self._draw(model, self._in_turn(FOLLOWED), np.random.default_rng(0))}

    def probed(self, model: keras.Model) -> None:
        return None

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        train, dev = prepared.arrays("train"), prepared.arrays("dev")
        asked = self._in_turn(SHOWN)
        images = self._draw(model, asked, np.random.default_rng(1))
        copying = nearest_training_images(images, train["image"], dev["image"])
        shown = {"progress": snapshots, "samples": {"images": images, "asked": asked, **copying}}
        real, labels = self._real(dev), self._labels(train)
        for name in BASELINES:
            shown[name] = self._paired(real, functools.partial(draw_baseline, name, train["image"], labels))
        return shown

    def sample(self, model: keras.Model, order: Order) -> np.ndarray:
        for option in ("prompt", "temperature", "length"):
            if getattr(order, option) is not None:
                raise GradbookError(f"This model draws images, so it takes no {option}. Leave that out.")
        count, most = order.count or USUAL_COUNT, MOST_VALUES // math.prod(self.task.shape)
        if count > most:
            raise GradbookError(f"The count is {count:,}. Ask for at most {most:,} for each seed.")
        if order.class_name is None:
            labels = self._in_turn(count)
        elif not self.classes:
            raise GradbookError(
                "This GAN is unconditional, so it cannot be asked for a class. Leave that out."
            )
        elif order.class_name not in self.task.classes:
            advice = suggestion(order.class_name, self.task.classes)
            raise GradbookError(f'This GAN knows no class "{order.class_name}". {advice}')
        else:
            labels = np.full(count, self.task.classes.index(order.class_name), np.int32)
        return self._draw(model, labels, np.random.default_rng(order.seed))

    def _in_turn(self, count: int) -> np.ndarray:
        return np.arange(count, dtype=np.int32) % max(self.classes, 1)

    def _draw(self, model: keras.Model, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Bytes of (labels, height, width, channels)."""
        images = []
        for part in self._chunks(labels):
            noise = random.standard_normal((len(part), self.params.model.noise_size), np.float32)
            images.append(drawn_by(model, {"noise": noise, "label": part}))
        return np.concatenate(images)

    def _chunks(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[part] for part in row_chunks(len(rows), math.prod(self.task.shape))]

    def _judged(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their features, and the classes that the judge takes them for."""
        outputs = infer(self.companions["judge"], {"image": images})
        return outputs["features"], outputs["votes"].argmax(axis=1).astype(np.int32)

    def _labels(self, arrays: Arrays) -> np.ndarray:
        """What the generator is given: all 0 if unconditional. The judge fills in any that are missing."""
        if not self.classes:
            return np.zeros(count_rows(arrays), np.int32)
        labels = np.array(arrays["target"])
        if len(missing := np.flatnonzero(labels < 0)):
            labels[missing] = self._judged(arrays["image"][missing])[1]
        return labels

    def _real(self, arrays: Arrays) -> dict[str, np.ndarray]:
        if "real_features" in arrays:
            return dict(arrays)
        features, classes = self._judged(arrays["image"])
        asked = {"asked": self._labels(arrays)} if self.classes else {}
        small = np.concatenate([thumbnails(part) for part in self._chunks(arrays["image"])])
        return {"real_features": features, "real_class": classes, "real_thumbnail": small, **asked}

    def _paired(
        self, real: Arrays, draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    ) -> dict[str, np.ndarray]:
        """`real` with judged samples. The noise is always the same, so that two models differ by no luck."""
        rows, random = count_rows(real), np.random.default_rng(0)
        each = math.ceil(FEWEST_SAMPLES / rows)
        labels = np.repeat(real.get("asked", np.zeros(rows, np.int32)), each)
        drawn = (draw(part, random) for part in self._chunks(labels))
        judged = [(*self._judged(images), thumbnails(images)) for images in drawn]
        features, classes, small = map(np.concatenate, zip(*judged, strict=True))
        return {
            **real,
            "features": features.reshape(rows, each, -1),
            "sample_class": classes.reshape(rows, each),
            "thumbnail": small[::each],
        }
