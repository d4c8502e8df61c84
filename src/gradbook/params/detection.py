"""The keys of detection."""

from gradbook.params.section import Section


class DetectionData(Section):
    pass


class DetectionAugment(Section):
    pass


class DetectionModel(Section):
    pass


class DetectionTrain(Section):
    pass
