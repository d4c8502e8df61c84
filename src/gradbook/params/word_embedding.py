"""The keys of word embedding."""

from gradbook.params.section import Section


class WordEmbeddingData(Section):
    pass


class WordEmbeddingAugment(Section):
    pass


class WordEmbeddingModel(Section):
    pass


class WordEmbeddingTrain(Section):
    pass
