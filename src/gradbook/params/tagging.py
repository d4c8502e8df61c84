"""The keys of tagging."""

from gradbook.params.section import Section


class TaggingData(Section):
    pass


class TaggingAugment(Section):
    pass


class TaggingModel(Section):
    pass


class TaggingTrain(Section):
    pass
