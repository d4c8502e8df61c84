"""The keys of verification."""

from gradbook.params.section import Section


class VerificationData(Section):
    pass


class VerificationAugment(Section):
    pass


class VerificationModel(Section):
    pass


class VerificationTrain(Section):
    pass
