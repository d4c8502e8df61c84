"""A trained model and one of its targets, in the terms that `gradbook.explain` asks for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradbook.data.prepared import Arrays, Prepared
from gradbook.errors import GradbookError, suggestion
from gradbook.features.schema import Feature
from gradbook.shipping.bundle import Bundle
from gradbook.tasks.supervised.heads import head_for


class Subject:
    """`target` is a column's name; by default the first."""

    def __init__(self, bundle: Bundle, target: str | None = None, command: str = "explain") -> None:
        bundle.task.require(command)
        self.bundle, self.features = bundle, bundle.task.preprocessing.features
        targets = {each.column: each for each in bundle.task.preprocessing.targets}
        if target is not None and target not in targets:
            raise GradbookError(f'The model does not predict "{target}". {suggestion(target, targets)}')
        self.target = targets[next(iter(targets)) if target is None else target]
        self.images = [feature for feature in self.features if feature.kind == "image"]

    def image(self, needed_by: str) -> Feature:
        if not self.images:
            kinds = " and ".join(dict.fromkeys(feature.kind for feature in self.features))
            raise GradbookError(
                f"{needed_by} needs images, but this model reads {kinds}. "
                "`gradbook explain` has the methods importance and nearest for any input."
            )
        return self.images[0]

    def options(self, image: Feature | None = None) -> dict[str, Any]:
        """For `Probe`. A class is decided as `predict` decides it, with any threshold."""
        options: dict[str, Any] = {"output": self.target.name, "kind": self.target.kind, "traceable": True}
        if self.target.kind == "class":
            head, decision = head_for(self.target), self.bundle.decisions[self.target.name]
            options["decide"] = lambda logits: head.predict(logits, decision)[head.name]
        return options | ({"image": image.name, "value_range": (0, 255)} if image else {})

    def class_id(self, name: str) -> int:
        classes = self.target.classes
        if name not in classes:
            advice = suggestion(name, classes) if classes else "It is a number, so leave --class out."
            raise GradbookError(f'"{self.target.column}" has no class "{name}". {advice}')
        return classes.index(name)

    def class_names(self, ids: Sequence[int] | np.ndarray) -> list[str]:
        """A number has no classes, and goes by its column's name."""
        return [self.target.classes[at] if self.target.classes else self.target.column for at in ids]

    def labelled_rows(self, arrays: Arrays) -> np.ndarray:
        known = head_for(self.target).known(np.asarray(arrays[self.target.name]))
        return np.flatnonzero(known.reshape(len(known), -1).any(axis=1))


def require_trained_on(bundle: Bundle, prepared: Prepared) -> None:
    if bundle.summary["preprocessing"] != prepared.summary["preprocessing"]:
        raise GradbookError("The model was trained on other prepared data. Run `dvc repro`.")
