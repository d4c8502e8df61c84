"""The keys of unlabelled."""

from gradbook.params.section import Section


class UnlabelledData(Section):
    pass


class UnlabelledAugment(Section):
    pass


class UnlabelledModel(Section):
    pass


class UnlabelledTrain(Section):
    pass
