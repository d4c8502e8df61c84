"""The half of detection that needs no Keras."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gradbook.analysis.average_precision import (
    OVERLAPS,
    SCORE,
    Matches,
    is_sure,
    match_boxes,
    no_detections,
)
from gradbook.data.box_formats import boxes_of
from gradbook.errors import GradbookError
from gradbook.features.boxes import CLASS, BoxPreprocessing, is_object, upright_sizes
from gradbook.params.loading import with_changes
from gradbook.tasks.by_column import listed
from gradbook.tasks.detection import recipe
from gradbook.tasks.keys import PARTS, SPLITTING, dotted, refusal
from gradbook.tasks.network_keys import check_transfer
from gradbook.tasks.task import Decisions, Scorer, Settings, Task

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    from PIL.Image import Image

    from gradbook.data.examples import Examples
    from gradbook.data.prepared import Arrays
    from gradbook.data.splits import Splits
    from gradbook.params import Params
    from gradbook.tasks.diagnosing import Diagnostics
    from gradbook.tasks.learner import Learner
    from gradbook.tasks.watching import Watched

LEAST_SCORE = 0.01  # anything less is no detection, even for mAP
NMS_CHOICES = (0.5, 0.4, 0.6, 0.3, 0.7)  # on a tie, the earlier
USUAL_SCORE = 0.5  # where dev cannot tell
TRUSTED_BOXES = 10  # with this many on dev, a class's own best score counts as much as that of all classes
_OF_PRETRAINED = ("trim", "fine_tune", "fine_tune_rate")
_OF_OWN_BACKBONE = ("channels", "depth")


class Detection(Task):
    """Predictions are `detections`, as `match_boxes` takes them, and each row's `min_scores` and `loss`."""

    preprocessing: BoxPreprocessing
    preprocessing_type = BoxPreprocessing
    keys = (
        SPLITTING
        | PARTS
        | dotted("data", "production encoding label_map image_size image_channels anchors")
        | dotted("split", "production_train")
        | dotted("augment", "flip shift rescale rotation colour")
        | dotted("model", "pretrained freeze_statistics embedding min_score nms_iou")
        | dotted("model", _OF_PRETRAINED + _OF_OWN_BACKBONE)
        | dotted("train", "box_weight empty_weight batch_growth")
    )
    metrics: ClassVar = {"map50": True, "map": True, "loss": False}
    offers = Task.offers | {"draw", "export", "drift", "rescore"}
    logged = ("loss", "map50")
    most_scored = 1000

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        from gradbook.data.box_files import holds_boxes
        from gradbook.data.media_files import list_files, media_kind

        if not path.is_dir():  # so that the error can tell to name the folder instead
            return path.suffix.lower() == ".json" and holds_boxes([path])
        files = list_files(path)
        return "image" in map(media_kind, files) and holds_boxes(files)

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        import pandas as pd

        from gradbook.data.targets import other_spellings

        examples = cls.read(params)
        labels = pd.Series([box.label for boxes in boxes_of(examples) for box in boxes])
        if "data.label_map" in given or not (spellings := other_spellings(labels, None)):
            return examples, params
        params = with_changes(params, {"data.label_map": spellings})
        return cls.read(params), params

    def suggest_pretrained(self, params: Params, train: Examples) -> str | None:
        own = {"pretrained", *_OF_OWN_BACKBONE} & params.model.model_fields_set
        return None if own else recipe.USUAL_PRETRAINED

    def suggest(self, params: Params, train: Examples) -> Settings:
        return recipe.suggest(params, self.preprocessing, len(train))

    def account(self, params: Params) -> Iterator[tuple[str, str]]:
        fitted = self.preprocessing
        yield "boxes", f"{fitted.format}, up to {fitted.most_boxes:,} in an image"
        yield "classes", f"{len(fitted.classes):,}: {listed(fitted.classes)}"
        yield "images", f"resized to {fitted.image.width} wide by {fitted.image.height} high"
        yield "anchors", ", ".join(f"{width:.0f}×{height:.0f}" for width, height in fitted.anchors)

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.boxes import read_boxes
        from gradbook.data.reading import with_groups

        return with_groups(read_boxes(params.data), params.split)

    @classmethod
    def split(cls, examples: Examples, params: Params) -> Splits:
        splits = super().split(examples, params)
        for name in ("train", "dev"):
            if all(box.is_crowd for boxes in boxes_of(splits.parts[name].examples) for box in boxes):
                raise GradbookError(
                    f"No image in {name} ({splits.parts[name].origin}) has a box. Label more images, or "
                    "change the split."
                )
        return splits

    def validate(self, params: Params) -> None:
        super().validate(params)
        model = params.model
        for name in model.changed(*(_OF_OWN_BACKBONE if model.pretrained else _OF_PRETRAINED)):
            raise refusal(f"model.{name}", f"model.pretrained is {model.pretrained or 'null'}")
        check_transfer(params, may_normalize=True)
        if model.channels and len(model.channels) != 5:
            raise GradbookError(
                "params.yaml: model.channels needs five widths, one for each halving of the image, such as "
                "[16, 32, 64, 128, 192]."
            )

    def learner(self, params: Params) -> Learner:
        from gradbook.tasks.detection.learner import DetectionLearner

        return DetectionLearner(self.preprocessing, params)

    def overfit_rows(self, train: Arrays, count: int, params: Params) -> np.ndarray:
        """Fewer than usual, since each image is large and may hold many objects."""
        return np.flatnonzero(is_object(train["boxes"]).any(axis=1))[: count // 4]

    def decide(self, dev: Arrays, outputs: Arrays, params: Params) -> Decisions:
        """The overlap for NMS that gives the best mAP, and then the scores that give the best F1."""
        model, overlaps = params.model, _overlaps(self.metric(params)[0])
        tried = {
            nms_iou: self.matches(dev, self.predictions(outputs, {"nms_iou": nms_iou}), overlaps)
            for nms_iou in (NMS_CHOICES if model.nms_iou is None else [model.nms_iou])
        }
        nms_iou = max(tried, key=lambda choice: np.nan_to_num(tried[choice].mean_precision()))
        least = [model.min_score] * len(self.preprocessing.classes)
        return {"nms_iou": nms_iou, "min_scores": least if model.min_score else _least_scores(tried[nms_iou])}

    def predictions(self, outputs: Arrays, decisions: Decisions | None = None) -> dict[str, Any]:
        from gradbook.nn.boxes import non_max_suppression  # whoever has outputs has imported Keras

        usual = {"nms_iou": NMS_CHOICES[0], "min_scores": [USUAL_SCORE] * len(self.preprocessing.classes)}
        chosen: Decisions = usual | (decisions or {})
        candidates = outputs["candidates"]
        detections = no_detections(len(candidates), self.preprocessing.most_boxes)
        for row, found in zip(detections, candidates, strict=True):
            found = found[(found[:, SCORE] >= LEAST_SCORE) & (found[:, 2:4] > found[:, :2]).all(axis=1)]
            kept = non_max_suppression(
                found[:, :4], found[:, SCORE], found[:, CLASS], chosen["nms_iou"], len(row)
            )
            row[: len(kept)] = found[kept]
        losses = {"loss": outputs["loss"]} if "loss" in outputs else {}
        return {
            "detections": detections,
            "min_scores": np.tile(chosen["min_scores"], (len(detections), 1)),
            **losses,
        }

    def matches(self, arrays: Arrays, predictions: Arrays, overlaps: np.ndarray = OVERLAPS[:1]) -> Matches:
        return match_boxes(
            arrays["boxes"], predictions["detections"], len(self.preprocessing.classes), overlaps
        )

    def scoring_keys(self, params: Params) -> frozenset[str]:
        return dotted("train", "box_weight empty_weight" if self.metric(params)[0] == "loss" else "")

    def scores(self, arrays: Arrays, predictions: Arrays, params: Params) -> dict[str, float]:
        """`precision` and `recall` count all classes together, at the chosen score and an IoU of 0.5."""
        matches = self.matches(arrays, predictions, OVERLAPS)
        scores = {"loss": np.mean(predictions.get("loss", math.nan), dtype=float)}
        if (present := np.flatnonzero(matches.objects.sum(axis=0))).size:
            precisions = matches.curves()[present].mean(axis=-1)  # (classes, overlaps)
            hits, false_alarms = (each.sum() for each in matches.counts(predictions["min_scores"][0]))
            scores |= {
                "map50": precisions[:, 0].mean(),
                "map": precisions.mean(),
                "precision": hits / max(hits + false_alarms, 1),
                "recall": hits / matches.objects.sum(),
            }
            names = [f"{self.preprocessing.classes[label]}/map50" for label in present]
            scores |= dict(zip(names, precisions[:, 0], strict=True))
        return {name: float(value) for name, value in scores.items() if np.isfinite(value)}

    def metric_value(self, arrays: Arrays, predictions: Arrays, params: Params) -> float:
        return self.scorer(arrays, predictions, params)(np.arange(len(arrays["boxes"])))

    def scorer(self, arrays: Arrays, predictions: Arrays, params: Params) -> Scorer:
        if (name := self.metric(params)[0]) != "loss":
            return self.matches(arrays, predictions, _overlaps(name)).mean_precision
        return lambda rows: (
            float(predictions["loss"][rows].mean(dtype=float)) if "loss" in predictions else math.nan
        )

    def diagnostics(self, params: Params) -> Diagnostics:
        from gradbook.tasks.detection.diagnosing import DetectionDiagnostics

        return DetectionDiagnostics(self, params)

    def decode(self, predictions: Arrays) -> pd.DataFrame:
        """For `answer`, which knows the images' sizes."""
        import pandas as pd

        return pd.DataFrame({name: list(predictions[name]) for name in ("detections", "min_scores")})

    def answer(self, examples: Examples, predict: Callable[[Arrays], Arrays]) -> pd.DataFrame:
        """`prediction` lists the detections that reach the chosen score, and `doubtful` the rest."""
        import pandas as pd

        from gradbook.tasks.detection.answers import in_pixels

        rows, classes = [], self.preprocessing.classes
        found = super().answer(examples, predict).itertuples(index=False)
        for (detections, least), size in zip(found, upright_sizes(examples).tolist(), strict=True):
            sure = is_sure(detections, least)
            rows.append([*(in_pixels(detections[which], size, classes) for which in (sure, ~sure)), *size])
        return pd.DataFrame(rows, columns=["prediction", "doubtful", "width", "height"])

    def answer_text(self, examples: Examples, answers: pd.DataFrame) -> str:
        from gradbook.tasks.detection.answers import json_text

        return json_text(examples.origins(), answers)

    def watch(self, arrays: Arrays, predictions: Arrays) -> Watched:
        from gradbook.tasks.detection.watching import watch_boxes

        return watch_boxes(self.preprocessing, arrays, predictions)

    def drawings(self, examples: Examples, answers: pd.DataFrame) -> Iterator[Image]:
        from gradbook.features.image import open_image
        from gradbook.tasks.detection.answers import class_colour, draw_boxes

        colours = {name: class_colour(position) for position, name in enumerate(self.preprocessing.classes)}
        for item, found in zip(examples.items("image"), answers["prediction"], strict=True):
            boxes = [
                (each["box"], f"{each['label']} {each['score']:.2f}", colours[each["label"]])
                for each in found
            ]
            yield draw_boxes(open_image(item), boxes)


def _least_scores(matches: Matches) -> list[float]:
    pooled, least = matches.best_threshold() or USUAL_SCORE, []
    for label, count in enumerate(matches.objects.sum(axis=0).tolist()):
        own = matches.best_threshold(label) or pooled
        least.append(round((count * own + TRUSTED_BOXES * pooled) / (count + TRUSTED_BOXES), 6))
    return least


def _overlaps(metric: str) -> np.ndarray:
    return OVERLAPS if metric == "map" else OVERLAPS[:1]
