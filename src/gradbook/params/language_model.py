"""The keys of language models."""

from typing import Literal

from gradbook.params.section import Section, key


class LanguageModelData(Section):
    token_kind: Literal["characters", "subwords"] = key(
        "characters", "what a language model predicts: characters or subwords", rare=True
    )


class LanguageModelAugment(Section):
    recut: bool = key(False, "cut the text into passages at other places in each epoch", rare=True)


class LanguageModelModel(Section):
    token_ngrams: int = key(
        1, "runs of up to this many tokens get a vector of their own", ge=1, le=8, rare=True
    )
