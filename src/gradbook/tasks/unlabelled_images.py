"""What the tasks that learn from images alone share of reading them."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from gradbook.features.by_column import ByColumn
from gradbook.tasks.task import Settings, Task

if TYPE_CHECKING:
    from gradbook.data.examples import Examples
    from gradbook.params import Params


class FromImagesAlone(Task):
    """Labels are optional, and there is no ladder of errors."""

    preprocessing: ByColumn
    preprocessing_type = ByColumn
    learns_labels = False

    @staticmethod
    @abstractmethod
    def usable(examples: Examples) -> Examples:
        """The images, with any labels that the task has a use for."""

    @classmethod
    def survey(cls, params: Params, given: Settings) -> tuple[Examples, Params]:
        from gradbook.data.reading import survey_examples

        examples, params = survey_examples(params, given, needs_labels=False)
        return cls.usable(examples), params

    @classmethod
    def suggest_split(cls, examples: Examples, params: Params) -> Settings:
        return super().suggest_split(examples, params) | {"split.train_dev": 0.0}

    @classmethod
    def read(cls, params: Params) -> Examples:
        from gradbook.data.reading import read_examples

        return cls.usable(read_examples(params, needs_labels=False))
