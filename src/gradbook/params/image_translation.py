"""The keys of image translation."""

from gradbook.params.section import Section


class ImageTranslationData(Section):
    pass


class ImageTranslationAugment(Section):
    pass


class ImageTranslationModel(Section):
    pass


class ImageTranslationTrain(Section):
    pass
