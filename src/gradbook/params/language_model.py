"""The keys of language model."""

from gradbook.params.section import Section


class LanguageModelData(Section):
    pass


class LanguageModelAugment(Section):
    pass


class LanguageModelModel(Section):
    pass


class LanguageModelTrain(Section):
    pass
