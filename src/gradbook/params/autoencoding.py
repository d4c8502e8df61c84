"""The keys of autoencoding."""

from gradbook.params.section import Section


class AutoencodingData(Section):
    pass


class AutoencodingAugment(Section):
    pass


class AutoencodingModel(Section):
    pass


class AutoencodingTrain(Section):
    pass
