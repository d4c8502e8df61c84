"""Any Keras classifier, seen as a function from float pixels to logits."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import keras
import numpy as np
from keras import ops
from scipy import special

from gradbook.analysis.probing import expansion
from gradbook.errors import GradbookError, suggestion
from gradbook.explain.inputs import Batch, arranged, position_of
from gradbook.explain.taps import (
    Site,
    Tensor,
    Visit,
    as_array,
    declared_inputs,
    flattened,
    running_layers,
    taking_floats,
    tapped,
)
from gradbook.nn import kernels

BATCH_VALUES = 2**18  # input values per batch


class NoMapsError(GradbookError):
    """The network has no layer whose output can be laid over the image."""


class Probe:
    """A model and some inputs. One trial run finds its logits and the order of its layers.

    `inputs` is an array, or a list or dict of them. Of several inputs `image` names the one to
    explain, by key or position, and of several outputs `output` does. `kind` is what the output
    means: one `class` of several, independent `labels`, or a `number`. Left out, it is `labels` for
    several sigmoids and otherwise `class`. `decide` turns logits into classes, in place of argmax.
    `traceable` says that the model can be compiled, which methods that run it many times then do.

    A lone logit z becomes the two classes (-z/2, z/2), whose softmax is its sigmoid.
    """

    def __init__(
        self,
        model: keras.Model,
        inputs: Any,
        *,
        image: str | int | None = None,
        output: str | int | None = None,
        kind: Literal["class", "labels", "number"] | None = None,
        decide: Callable[[np.ndarray], np.ndarray] | None = None,
        value_range: tuple[float, float] | None = None,
        traceable: bool = False,
    ) -> None:
        self.model, self._output, self._decide, self._value_range = model, output, decide, value_range
        self.repeated = kernels.compiled if traceable else lambda function: function
        self.names, self.arrays, self._pack = arranged(model, inputs)
        ranks = [array.ndim for array in self.arrays]
        self.position = ranks.index(max(ranks)) if image is None else position_of(image, self.names, "image")
        self.images = self.arrays[self.position]
        self._floats = taking_floats(model)

        trial = self._trial_batch()
        if not model.built:
            self._call(trial)
        with tapped(running_layers(model)) as visits:
            outputs = as_array(self._call(trial))
        self.visits = {site: visit for site, visit in visits.items() if ops.is_tensor(visit.output)}
        outputs = outputs.reshape(2, -1)
        self.logit_site, squash = _source(self.visits, outputs)
        self._takes_log = self.logit_site is None and _is_distribution(outputs)
        self.kind = kind or ("labels" if squash == "sigmoid" and outputs.shape[1] > 1 else "class")
        self.is_binary = self.kind == "class" and outputs.shape[1] == 1
        self.class_count = 2 if self.is_binary else outputs.shape[1]

    def __len__(self) -> int:
        return len(self.images)

    @property
    def value_range(self) -> tuple[float, float]:
        """Black and white. Bytes run to 255 and fractions to 1; anything else must be declared."""
        low, high = self.images.min(), self.images.max()
        if self._value_range is not None:
            if not self._value_range[0] <= low <= high <= self._value_range[1]:
                raise GradbookError(f"The pixels run from {low:g} to {high:g}, beyond value_range.")
            return self._value_range
        if self.images.dtype.kind == "f" and 0 <= low <= high <= 1:
            takes_bytes = any(tensor.dtype == "uint8" for tensor in declared_inputs(self.model))
            return (0.0, 255.0) if takes_bytes else (0.0, 1.0)
        if 0 <= low <= high <= 255 and (self.images.dtype.kind in "ui" or not np.any(self.images % 1)):
            return 0.0, 255.0
        raise GradbookError(
            f"The pixels run from {low:g} to {high:g}. Say what black and white are with value_range."
        )

    def run(self, batch: Batch, *sites: Site, nudge: dict[Site, Tensor] | None = None) -> tuple[Any, ...]:
        """The logits, as (batch, classes), and then the visit to each of `sites`."""
        watched = [site.layer for site in (*sites, *(nudge or ()), self.logit_site) if site]
        with tapped(watched, nudge) as visits:
            outputs = self._call(batch)
        logits = ops.cast(visits[self.logit_site].unsquashed if self.logit_site else outputs, "float32")
        logits = flattened(logits)
        if self._takes_log:  # probabilities that no single softmax made, such as an ensemble's mean
            logits = ops.log(ops.maximum(logits, 1e-30))
        if self.is_binary:
            logits = ops.concatenate([-logits, logits], axis=1) / 2
        return logits, *(visits[site] for site in sites)

    def log_odds(self, logits: Tensor, classes: Tensor) -> Tensor:
        """log(p / (1 - p)) of each row's class. Unlike p, it does not flatten out as the model gets sure."""
        own = ops.one_hot(classes, self.class_count, dtype="float32")
        chosen = ops.sum(logits * own, axis=1)
        return chosen - ops.logsumexp(logits - 1e30 * own, axis=1) if self.kind == "class" else chosen

    def with_images(self, batch: Batch, images: Tensor) -> Batch:
        return [*batch[: self.position], images, *batch[self.position + 1 :]]

    def map(
        self,
        function: Callable[..., Tensor],
        *extras: np.ndarray,
        rows: np.ndarray | None = None,
        images: np.ndarray | None = None,
        arrays: Sequence[np.ndarray] | None = None,
    ) -> np.ndarray:
        """Join `function(batch, *extras)` over batches of `rows`. `images` and `extras` have one each."""
        arrays = self.arrays if arrays is None else arrays
        rows = np.arange(len(arrays[0])) if rows is None else rows
        values = sum(math.prod(array.shape[1:]) for array in arrays) * expansion(self.model)
        size = int(np.clip(2 ** int(math.log2(max(BATCH_VALUES // values, 1))), 4, 1024))
        parts = []
        for start in range(0, len(rows), size):
            count = min(size, len(rows) - start)
            # Backends compile once per shape, so a short batch is repeated up to a power of two.
            at = np.resize(np.arange(start, start + count), 1 << (count - 1).bit_length())
            batch = [array[rows[at]] for array in arrays]
            batch = batch if images is None else self.with_images(batch, images[at])
            parts.append(as_array(function(self._tensors(batch), *(extra[at] for extra in extras)))[:count])
        return np.concatenate(parts)

    def logits(self, **where: Any) -> np.ndarray:
        return self.map(lambda batch: self.run(batch)[0], **where)

    def predict(self, **where: Any) -> np.ndarray:
        logits = self.logits(**where)
        return self._decide(logits) if self._decide else logits.argmax(axis=1)

    def classes(self, given: Any = None) -> np.ndarray:
        """One id per example: from one id, one each, one-hot rows, or else the model's own answers."""
        if given is None:
            return self.predict().astype("int32")
        ids = np.asarray(given)
        if ids.ndim == 2 and ids.shape[1] in (1, self.class_count):
            ids = ids[:, 0] if ids.shape[1] == 1 else ids.argmax(axis=1)
        if ids.shape not in ((), (len(self),)) or not np.isin(ids, range(self.class_count)).all():
            raise GradbookError(
                f"Give one class from 0 to {self.class_count - 1} for all {len(self)} examples, or one each."
            )
        return np.broadcast_to(ids, len(self)).astype("int32")

    def maps_site(self, layer: str | keras.Layer | None = None) -> Site:
        """Where `layer` last puts out maps of the image; by default, the last layer that does."""
        sites = self._map_sites()
        if not sites:
            raise NoMapsError(
                "No layer of this network keeps the image's layout, as a convolution does. "
                "Use saliency or occlusion."
            )
        if layer is None:
            return sites[-1]
        named = [
            each for each in (*self.model.layers, *running_layers(self.model)) if layer in (each, each.name)
        ]
        inside = running_layers(named[0]) if named else []  # a backbone stands for its last maps
        if chosen := [site for site in sites if site.layer in inside]:
            return chosen[-1]
        name = layer if isinstance(layer, str) else layer.name
        choices = dict.fromkeys(site.layer.name for site in reversed(sites))
        raise GradbookError(f'"{name}" is no layer with maps of the image. {suggestion(name, choices)}')

    def head_site(self) -> Site:
        """The last layer with a kernel on the way to the logits."""
        sites = list(self.visits)
        sites = sites[: sites.index(self.logit_site) + 1] if self.logit_site else sites
        for site in reversed(sites):
            if hasattr(site.layer, "kernel"):
                return site
        raise GradbookError("This network has no dense or convolutional layer to take features from.")

    def _map_sites(self) -> list[Site]:
        sites = [
            site
            for site, visit in self.visits.items()
            if len(shape := visit.output.shape) == 4
            and shape[1] * shape[2] > 1
            # The trial's two rows differ only in the image, so equal maps belong to another input.
            and not (len(self.arrays) > 1 and np.ptp(as_array(visit.output), axis=0).max() < 1e-6)
        ]
        # Until a kernel has mixed the pixels, the maps are only the image again.
        return list(itertools.dropwhile(lambda site: all(w.ndim < 2 for w in site.layer.weights), sites))

    def _trial_batch(self) -> Batch:
        """The first example, and the same with noise for its image."""
        batch = [array[[0, 0]] for array in self.arrays]
        if self.images.ndim > 2:
            pair = batch[self.position].astype("float32")
            pair[1] = np.random.default_rng(0).uniform(pair.min(), pair.max() + 1, pair.shape[1:])
            batch = self.with_images(batch, pair)
        return self._tensors(batch)

    def _tensors(self, batch: Sequence[np.ndarray]) -> Batch:
        return [
            ops.convert_to_tensor(
                array.astype("float32") if array.dtype.kind == "f" or array.ndim > 2 else array
            )
            for array in batch
        ]

    def _call(self, batch: Batch) -> Tensor:
        with self._floats():
            outputs = self.model(self._pack(batch), training=False)
        flat = list(outputs.values()) if isinstance(outputs, Mapping) else keras.tree.flatten(outputs)
        names = list(outputs if isinstance(outputs, Mapping) else getattr(self.model, "output_names", ()))
        if self._output is None and len(flat) > 1:
            raise GradbookError(f"The model has {len(flat)} outputs. Choose one with `output`.")
        return flat[
            0 if self._output is None else position_of(self._output, names or [""] * len(flat), "output")
        ]


def _source(visits: dict[Site, Visit], outputs: np.ndarray) -> tuple[Site | None, str]:
    """The last site whose values become `outputs`, and by what. Values tell, however the model is written."""
    candidates = [
        (site, as_array(visit.unsquashed).reshape(outputs.shape))
        for site, visit in reversed(visits.items())
        if math.prod(visit.unsquashed.shape) == outputs.size
    ]
    squashes: dict[str, Callable[[np.ndarray], np.ndarray]] = {"sigmoid": special.expit}
    if outputs.shape[1] > 1:
        squashes["softmax"] = lambda logits: special.softmax(logits, axis=1)
        squashes["log_softmax"] = lambda logits: special.log_softmax(logits, axis=1)
    for site, values in candidates:
        for name, squash in squashes.items():
            tolerance = 1e-5 if site.layer.compute_dtype == "float32" else 1e-2
            if not np.array_equal(values, outputs) and np.allclose(squash(values), outputs, 0, tolerance):
                return site, name
    if _is_distribution(outputs):
        return None, ""
    return next((site for site, values in candidates if np.array_equal(values, outputs)), None), ""


def _is_distribution(outputs: np.ndarray) -> bool:
    return outputs.shape[1] > 1 and bool((outputs >= 0).all()) and np.allclose(outputs.sum(1), 1, atol=1e-3)
