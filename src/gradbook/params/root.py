"""The whole of params.yaml."""

from typing import Literal

from gradbook.params.data import DataParams, SplitParams
from gradbook.params.evaluate import EvaluateParams
from gradbook.params.model import AugmentParams, ModelParams
from gradbook.params.search import SearchParams
from gradbook.params.section import Section, key
from gradbook.params.study import StudyParams
from gradbook.params.train import TrainParams

TaskName = Literal[
    "classification",
    "regression",
    "detection",
    "segmentation",
    "verification",
    "tagging",
    "translation",
    "language_model",
    "word_embedding",
    "generation",
    "image_translation",
    "autoencoding",
    "pretraining",
]


class Params(Section):
    task: TaskName = key("classification", "what is learnt; `gradbook init --help` lists the tasks")
    seed: int = key(0, "initialization, order, dropout, augmentation; never the split", ge=0, lt=2**31)
    data: DataParams = key(DataParams(), "Where the examples are, and what they mean")
    split: SplitParams = key(SplitParams(), "How examples are set aside from training")
    augment: AugmentParams = key(AugmentParams(), "Random changes to training examples")
    model: ModelParams = key(ModelParams(), "The network")
    train: TrainParams = key(TrainParams(), "How it learns")
    evaluate: EvaluateParams = key(EvaluateParams(), "How it is judged")
    search: SearchParams = key(SearchParams(), "What `gradbook search` tries", rare=True)
    study: StudyParams | None = key(None, "Arms to train and compare", rare=True)
