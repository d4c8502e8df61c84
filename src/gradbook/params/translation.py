"""The keys of translation."""

from typing import Literal

from gradbook.params.section import Section, key


class TranslationData(Section):
    translate_from: str | int | None = key(
        None, "the language or column to translate from, where there are more than two", rare=True
    )
    bleu_tokenizer: Literal["13a", "intl", "zh", "char", "none"] | None = key(
        None, "how BLEU finds words: 13a, intl, zh, char or none; null suits the language", rare=True
    )


class TranslationModel(Section):
    beams: int = key(4, "translations kept at each step of the search; 1 is greedy", ge=1, le=64, rare=True)
    length_penalty: float = key(
        1.0, "beams are ranked by log-probability / length to this power", ge=0, le=4, rare=True
    )
