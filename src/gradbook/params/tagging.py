"""The keys of tagging."""

from gradbook.params.section import Section, key


class TaggingAugment(Section):
    word_dropout: float = key(
        0.0, "α: a word met n times in train is made unknown with probability α/(α+n)", ge=0, rare=True
    )
