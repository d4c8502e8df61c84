"""pix2pix: a U-Net that is held near its target by L1, and made sharp by a patch discriminator.

References: Isola et al., CVPR 2017; for matching the discriminator's maps, Wang et al., CVPR 2018.
"""

import math
from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from gradbook.analysis.resampling import fixed_sample
from gradbook.data.chunks import row_chunks
from gradbook.data.prepared import Arrays, Prepared, count_rows
from gradbook.networks.image_augmentation import image_augmentation
from gradbook.networks.parts import Parts
from gradbook.networks.patch_discriminator import patch_discriminator
from gradbook.networks.pretrained import with_slower_backbones
from gradbook.networks.unet import unet
from gradbook.nn.layers import RandomCrop
from gradbook.params import Params
from gradbook.tasks.generation.drawing import drawn_by
from gradbook.tasks.generation.judge import make_judge
from gradbook.tasks.image_translation.baselines import baseline_images
from gradbook.tasks.image_translation.preprocessing import PairPreprocessing
from gradbook.tasks.learner import Fit, Learner
from gradbook.training.adversarial import Verdict, adversarial
from gradbook.training.embedding import EMBEDDING
from gradbook.training.inference import infer
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.optimization import minimize
from gradbook.training.sampling import Passes, Shuffled

JITTER = 8  # pixels
SHOWN = 8  # dev pairs in the report


class TranslationLearner(Learner):
    def __init__(self, preprocessing: PairPreprocessing, params: Params) -> None:
        self.preprocessing, self.params = preprocessing, params

    def make_companions(self, train: Arrays, fit: Fit) -> Mapping[str, keras.Model]:
        return {"judge": make_judge(self.params.model, train["target"], fit)}

    def network(self, train: Arrays) -> keras.Model:
        parts = Parts(self.params, count_rows(train))
        body = unet(self.preprocessing.features[0], parts, self.preprocessing.target.channels, "logits")
        x = keras.layers.Activation("tanh", dtype="float32")(body.output)
        x = keras.layers.Rescaling(127.5, 127.5, dtype="float32", name="translation")(x)
        return keras.Model(body.input, x, name="network")

    def precompute(self, model: keras.Model, arrays: Arrays, training: bool) -> Arrays:
        return arrays if training else {**arrays, "real_features": self._features(arrays["target"])}

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        settings, examples = with_slower_backbones(model, self.params), count_rows(train)
        changes, channels = image_augmentation(self.params.augment), self.preprocessing.image.channels

        def augmented(batch: Batch) -> tuple[Tensor, Tensor]:
            pair = ops.concatenate([batch["image"], batch["target"]], axis=-1)  # so that both move alike
            for change in changes:
                pair = change(pair, training=True)
            return pair[..., :channels], ops.cast(pair[..., channels:], "float32")

        def pixel_loss(translation: Tensor, target: Tensor) -> Tensor:
            return _distances(translation, target) / 127.5  # as on a scale from -1 to 1

        if settings.pixel_loss_only:

            def loss(batch: Batch) -> Loss:
                image, target = augmented(batch)
                distances = pixel_loss(model(image, training=True), target)
                return Loss(ops.sum(distances), ops.shape(distances)[0])

            sampler = Passes(Shuffled(examples, settings.batch_size), settings.passes)
            return minimize(model, loss, settings, examples, layers=changes, sampler=sampler)

        discriminator = patch_discriminator(
            channels + self.preprocessing.target.channels, Parts(self.params, examples)
        )

        # Off the discriminator's grid of strides, the generator cannot hide a pattern in that grid.
        window = RandomCrop(*(side - min(JITTER, side // 8) for side in train["image"].shape[1:3]))

        def seen(image: Tensor, *targets: Tensor) -> list[list[Tensor]]:
            """For each target beside the input, the discriminator's maps, and last its logits."""
            stack = window(ops.concatenate([ops.cast(image, "float32"), *targets], axis=-1), training=True)
            image, others = stack[..., :channels], ops.split(stack[..., channels:], len(targets), axis=-1)
            return [discriminator(ops.concatenate([image, each], axis=-1), training=True) for each in others]

        def on_real(batch: Batch) -> Verdict:
            return Verdict(seen(*augmented(batch))[0][-1])

        def on_fake(generator: keras.Model, batch: Batch) -> Verdict:
            image, target = augmented(batch)
            translation = generator(image, training=True)
            (*maps, logits), (*real_maps, _) = seen(image, translation, target)
            matching = sum(map(_distances, maps, map(ops.stop_gradient, real_maps))) / len(maps)
            pixels = pixel_loss(translation, target)
            return Verdict(logits, settings.pixel_weight * pixels + settings.matching_weight * matching)

        return adversarial(model, discriminator, on_real, on_fake, settings, examples, [*changes, window])

    def infer(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        """What the scores need where there are targets. Otherwise each `translation`."""
        translations = self._translate(model, arrays["image"])
        return self._judged(translations, arrays) if "target" in arrays else {"translation": translations}

    def observe(self, model: keras.Model, arrays: Arrays) -> dict[str, np.ndarray]:
        translations = self._translate(model, arrays["image"])
        return {"translation": translations, EMBEDDING: self._features(translations)}

    def probed(self, model: keras.Model) -> keras.Model | None:
        return model if self.params.train.pixel_loss_only else None

    def exhibits(self, model: keras.Model, prepared: Prepared, snapshots: Arrays) -> Mapping[str, Arrays]:
        dev = self.precompute(model, prepared.arrays("dev"), training=False)
        rows = fixed_sample(count_rows(dev), SHOWN)
        shown = {"rows": rows, "translation": self._translate(model, dev["image"][rows])}
        baselines = baseline_images(prepared.arrays("train"), dev)
        return {"shown": shown} | {name: self._judged(images, dev) for name, images in baselines.items()}

    def _translate(self, model: keras.Model, images: np.ndarray) -> np.ndarray:
        chunks = row_chunks(len(images), math.prod(images.shape[1:]))
        return np.concatenate([drawn_by(model, {"image": images[rows]}) for rows in chunks])

    def _judged(self, translations: np.ndarray, arrays: Arrays) -> dict[str, np.ndarray]:
        real = arrays["real_features"] if "real_features" in arrays else self._features(arrays["target"])
        pairs = zip(translations, arrays["target"], strict=True)
        errors = [np.abs(made.astype(np.int16) - target).mean() for made, target in pairs]
        return {"features": self._features(translations), "real_features": real, "error": np.array(errors)}

    def _features(self, images: np.ndarray) -> np.ndarray:
        return infer(self.companions["judge"], {"image": images})["features"]


def _distances(first: Tensor, second: Tensor) -> Tensor:
    """The L1 distance of each example, as a mean over its values."""
    return ops.mean(ops.cast(ops.abs(first - second), "float32"), axis=(1, 2, 3))
