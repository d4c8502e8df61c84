"""Learning from rows that have no label, as in FixMatch (Sohn et al., 2020).

In each step the network answers for such a row as it is. Where it is sure, that answer is the label that
it must give for the same row under augmentation and dropout.
"""

import logging
import math
from dataclasses import replace

import keras
import numpy as np
from keras import ops

from gradbook.data.prepared import UNLABELLED, Arrays, Prepared, count_rows, take_rows
from gradbook.networks.catalog import any_length
from gradbook.tasks.supervised.heads import Head
from gradbook.tasks.supervised.learner import SupervisedLearner
from gradbook.tasks.supervised.sequences import without_padding
from gradbook.training.inference import forward
from gradbook.training.objective import Batch, Loss, Objective, Tensor
from gradbook.training.topping_up import Stacked, ToppedUp

logger = logging.getLogger(__name__)


class PseudoLabelling(SupervisedLearner):
    def widened(self, train: Arrays, prepared: Prepared) -> Arrays:
        """The labelled rows, then the others: no more than the steps will draw."""
        settings, spare = self.params.train, prepared.arrays(UNLABELLED)
        spare = take_rows(spare, slice(settings.epochs * settings.pseudo_labels * count_rows(train)))
        logger.info("Learning also from %s rows that have no label.", f"{count_rows(spare):,}")
        return {name: Stacked(train[name], array) for name, array in spare.items()}  # type: ignore[misc]

    def objective(self, model: keras.Model, train: Arrays) -> Objective:
        truth = {head.name: np.asarray(train[head.name]) for head in self.heads}
        rows = count_rows(train)
        labelled = int(np.any([h.known(truth[h.name]).reshape(rows, -1).any(1) for h in self.heads], 0).sum())
        if labelled == rows:
            return super().objective(model, train)
        objective = super().objective(model, take_rows(train, slice(labelled)))
        (update,), settings = objective.updates, self.params.train
        judging = self._taking(train, model)
        sequences = [each for each in any_length(self.params.model, self.features) if each.name in train]
        # Running statistics are those of augmented rows, and would misjudge rows that are not.
        by_batch = self.params.model.normalization == "batch"

        def loss(batch: Batch) -> Loss:
            outputs = forward(judging, without_padding(sequences, batch), training=by_batch)
            lacking = ops.logical_not(self._has_label(batch))
            guessed = dict(batch) | {
                head.name: self._guessed(head, batch[head.name], outputs[head.name], lacking)
                for head in self.heads
                if head.target.classes
            }
            used = self._has_label(guessed)
            tallies = {"pseudo_labelled": (_count(used & lacking), _count(lacking))}
            return replace(update.loss(guessed), count=_count(used), tallies=tallies)

        # A few unlabelled rows are seen once an epoch like the rest, and not in every batch.
        share = min(settings.pseudo_labels, (rows - labelled) / labelled)
        extra = math.ceil(share * min(settings.batch_size, labelled))
        return replace(
            objective,
            sampler=ToppedUp(objective.sampler, range(labelled, rows), extra),
            updates=[replace(update, loss=loss, tallies=("pseudo_labelled",))],
        )

    def _guessed(self, head: Head, truth: Tensor, logits: Tensor, lacking: Tensor) -> Tensor:
        """`truth`, with the answers that the network is sure of in the rows that are `lacking` a label."""
        settings, logits = self.params.train, ops.stop_gradient(logits)
        if head.target.kind == "class":
            answers, sureness = ops.argmax(logits, axis=-1), ops.max(ops.softmax(logits), axis=-1)
        else:
            answers, sureness, lacking = logits > 0, ops.sigmoid(ops.abs(logits)), lacking[:, None]
        guess = 1 / head.units if head.target.kind == "class" else 0.5
        certain = 1 - settings.label_smoothing * (1 - guess)  # the most that it is ever taught to say
        enough = guess + settings.pseudo_confidence * (certain - guess)
        return ops.where(lacking & (sureness >= enough), ops.cast(answers, truth.dtype), truth)

    def _has_label(self, batch: Batch) -> Tensor:
        known = []
        for head in self.heads:
            truth = batch[head.name]
            each = truth >= 0 if head.target.classes else ops.logical_not(ops.isnan(truth))
            known.append(ops.any(each, axis=1) if head.target.kind == "labels" else each)
        return ops.any(ops.stack(known), axis=0)


def _count(flags: Tensor) -> Tensor:
    return ops.sum(ops.cast(flags, "float32"))
