"""`gradbook explain`: each method saves pictures, and gives a table of what they show."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradbook.data.examples import Examples
from gradbook.data.prepared import Arrays, Prepared, take_rows
from gradbook.errors import GradbookError, suggestion
from gradbook.report.charts import save_importance
from gradbook.report.pictures import Tile, as_bytes, captions, contact_sheet, overlay
from gradbook.shipping.image_files import replaceable, save_images
from gradbook.shipping.predictor import Predictor
from gradbook.workflows.project import Layout
from gradbook.workflows.subject import Subject, require_trained_on

logger = logging.getLogger(__name__)

METHODS = {  # and the options that each one heeds
    "saliency": ("class",),
    "cam": ("class",),
    "gradcam": ("class", "layer"),
    "occlusion": ("class",),
    "filters": ("layer", "count"),
    "nearest": ("count",),
    "importance": (),
}
IMPORTANCE_ROWS = 2000
SHOWN = 8
KERNELS_ACROSS = 16


@dataclass(frozen=True)
class Request:
    inputs: list[Path]
    method: str | None
    model: Path
    output: Path
    limit: int
    target: str | None = None
    class_name: str | None = None
    layer: str | None = None
    count: int | None = None


def explain_inputs(request: Request) -> pd.DataFrame:
    explainer = _Explainer(request)
    return getattr(explainer, explainer.method, explainer.heat_maps)()


class _Explainer:
    def __init__(self, request: Request) -> None:
        self.request, self.predictor = request, Predictor(request.model)
        self.subject = Subject(self.predictor.bundle, request.target)
        usual = "gradcam" if self.subject.images else "importance"
        self.method = re.sub("[-_]", "", (request.method or usual).lower())
        if self.method not in METHODS:
            raise GradbookError(f'There is no method "{request.method}". {suggestion(self.method, METHODS)}')
        for option, value in (
            ("class", request.class_name),
            ("layer", request.layer),
            ("count", request.count),
        ):
            if value is not None and option not in METHODS[self.method]:
                raise GradbookError(f"--{option} would be ignored by {self.method}. Leave it out.")
        if not request.inputs and self.method != "importance":
            raise GradbookError(f"Name the files for {self.method} to explain.")

    def heat_maps(self) -> pd.DataFrame:
        subject, request, image = self.subject, self.request, self.subject.image(self.method)
        chosen = None if request.class_name is None else subject.class_id(request.class_name)
        arrays, model, options = self._arrays, self.predictor.model, subject.options(image)
        from gradbook import explain

        classes = explain.Probe(model, arrays, **options).classes(chosen)
        if self.method == "gradcam":
            maps = explain.grad_cam(model, arrays, classes, request.layer, pooled=False, **options)
        else:
            maps = getattr(explain, self.method)(model, arrays, classes, **options)
        if blank := int(np.sum(maps.max(axis=(1, 2)) <= 0)):
            logger.warning(f"{blank} of the maps are blank: {self.method} finds nothing for the class there.")
        names = subject.class_names(classes)
        sheets = [
            [[(pixels, "input"), (overlay(pixels, heat), f"{self.method}: {name}")]]
            for pixels, heat, name in zip(arrays[image.name], maps, names, strict=True)
        ]
        return self._table({"class": names, "picture": self._save(sheets, side=224)})

    def filters(self) -> pd.DataFrame:
        image, layer = self.subject.image("filters"), self.request.layer
        arrays, model, options = self._arrays, self.predictor.model, self.subject.options(image)
        from gradbook import explain

        kernels = as_bytes(explain.first_kernels(model))
        channels, maps = explain.strongest_channels(model, arrays, layer, self._count, **options)
        distinct = np.unique(channels).tolist()
        found = explain.preferred_images(model, arrays, distinct, layer, **options)
        preferred = dict(zip(distinct, as_bytes(found / 255), strict=True))
        sheets = [
            [
                [
                    (pixels, "input"),
                    *((overlay(pixels, m), f"channel {c}") for c, m in zip(ids, own, strict=True)),
                ],
                [(np.full_like(pixels, 255), ""), *((preferred[c], f"what excites {c}") for c in ids)],
            ]
            for pixels, ids, own in zip(arrays[image.name], channels, maps, strict=True)
        ]
        pictures = self._save(sheets)
        if kernels.shape[-1] in (1, 3):
            tiles = [(kernel, "") for kernel in kernels]
            rows = [tiles[start : start + KERNELS_ACROSS] for start in range(0, len(tiles), KERNELS_ACROSS)]
            save_images([contact_sheet(rows, side=48)], [path := self._path("kernels.png")])
            logger.info(f"The first layer's kernels are in {path}.")
        return self._table({"channels": [" ".join(map(str, ids)) for ids in channels], "picture": pictures})

    def nearest(self) -> pd.DataFrame:
        subject, arrays, prepared, model = self.subject, self._arrays, self._prepared, self.predictor.model
        from gradbook.explain import nearest_examples
        from gradbook.workflows.fitting import training_arrays

        train, used = prepared.arrays("train"), training_arrays(subject.bundle.params, prepared)
        rows, similarities = nearest_examples(model, arrays, used, self._count, **subject.options())
        labels = np.reshape(captions(subject.target, used[subject.target.name][rows.ravel()]), rows.shape)
        if subject.bundle.params.train.examples:  # from rows of that sample to rows of the split
            order = np.argsort(train["example_hash"], kind="stable")
            rows = order[np.searchsorted(train["example_hash"], used["example_hash"][rows], sorter=order)]
        found = {
            "neighbour": prepared.rows("train")["origin"].to_numpy()[rows],
            "label": labels,
            "similarity": similarities.astype(float).round(4),
        }
        if subject.images:
            name = subject.images[0].name
            sheets = [
                [[(pixels, "input"), *zip(train[name][near], map("label: {}".format, own), strict=True)]]
                for pixels, near, own in zip(arrays[name], rows, labels, strict=True)
            ]
            found["picture"] = np.repeat(self._save(sheets), rows.shape[1])
        return self._table({key: values.ravel() for key, values in found.items()}, repeat=rows.shape[1])

    def importance(self) -> pd.DataFrame:
        """Over dev, against the labels; or for each input row, against the model's own answer."""
        subject, target = self.subject, self.subject.target
        if self.request.inputs:
            arrays, labels, background = self._arrays, None, self._prepared.arrays("train")
        else:
            dev = self._prepared.arrays("dev")
            arrays, background = take_rows(dev, subject.labelled_rows(dev)[:IMPORTANCE_ROWS]), None
            labels = arrays[target.name]
            labels = (labels - target.mean) / target.deviation if target.kind == "number" else labels
        model, columns = self.predictor.model, {each.name: each.columns for each in subject.features}
        from gradbook.explain import column_importance

        repeats = 5 if background is None else 32  # one row's value is not averaged with others'
        effects = column_importance(model, arrays, labels, columns, background, repeats, **subject.options())
        errors = None
        if labels is None:
            effects *= target.deviation
            means = effects.abs().mean().sort_values(ascending=False, kind="stable")
            label = f"mean effect on {'the prediction' if target.kind == 'number' else 'its log-odds'}"
            table = effects[means.index].map("{:.4g}".format).astype(float)
            table.insert(0, "input", self._examples.origins(), allow_duplicates=True)
        else:
            means, errors = effects.mean().sort_values(ascending=False, kind="stable"), 1.96 * effects.sem()
            label = "rise in dev loss when shuffled, with its 95% interval"
            table = pd.DataFrame({"importance": means, "margin": errors[means.index]}).round(5)
            table = table.reset_index(names="column")
        save_importance(path := self._path("importance.png"), means, errors, label)
        logger.info(f"The chart is in {path}.")
        return table

    @cached_property
    def _examples(self) -> Examples:
        examples, limit = self.predictor.read(self.request.inputs), self.request.limit
        if len(examples) > limit:
            logger.warning(
                f"Explaining the first {limit:,} of {len(examples):,} inputs. --limit allows more."
            )
        return examples.take(slice(limit))

    @cached_property
    def _arrays(self) -> Arrays:
        return self.subject.bundle.task.preprocessing.encode(self._examples)

    @cached_property
    def _prepared(self) -> Prepared:
        folder = Layout(self.request.model.absolute().parent).prepared
        if not folder.is_dir():
            raise GradbookError(
                f"{self.method} needs the training data, and there is no data/prepared beside "
                f"{self.request.model}. Run `dvc repro` in the model's project."
            )
        prepared = Prepared(folder)
        require_trained_on(self.subject.bundle, prepared)
        return prepared

    @property
    def _count(self) -> int:
        return self.request.count or SHOWN

    def _table(self, columns: dict[str, Any], repeat: int = 1) -> pd.DataFrame:
        return pd.DataFrame({"input": self._examples.origins().to_numpy().repeat(repeat), **columns})

    def _save(self, sheets: list[list[list[Tile]]], side: int = 112) -> list[str]:
        """Numbered, since two folders may hold the same name."""
        stems = (re.sub(r"\W+", "_", Path(file).stem)[:40] for file in self._examples.place("file"))
        paths = [self._path(f"{number:03}_{stem}_{self.method}.png") for number, stem in enumerate(stems, 1)]
        save_images((contact_sheet(sheet, side) for sheet in sheets), paths)
        return list(map(str, paths))

    def _path(self, name: str) -> Path:
        self.request.output.mkdir(parents=True, exist_ok=True)
        return replaceable([self.request.output / name])[0]
