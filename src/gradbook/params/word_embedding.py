"""The keys of word vectors."""

from gradbook.params.section import Section, key


class WordEmbeddingData(Section):
    min_word_count: int = key(5, "rarer words get no vector", ge=1, rare=True)


class WordEmbeddingTrain(Section):
    window: int = key(5, "a word predicts up to this many words on each side", ge=1, le=24, rare=True)
    negative_samples: int = key(5, "noise words for each real pair", ge=1, le=100, rare=True)
    subsampling: float = key(
        0.001,
        "words above about this share of the text are often skipped; 0 keeps all",
        ge=0,
        le=1,
        rare=True,
    )
