"""The keys of verification."""

from typing import Literal

from gradbook.params.section import Section, key


class VerificationAugment(Section):
    distortion: float = key(
        0.0, "stretch, slant and move images by up to this share", ge=0, lt=0.5, rare=True
    )
    turned_identities: bool = key(
        False, "take each identity, turned or mirrored, for a new one; right for characters", rare=True
    )


class VerificationTrain(Section):
    mining: Literal["semi_hard", "hard", "all", "random"] = key(
        "semi_hard", "which triplets of a batch count: semi_hard, hard, all or random", rare=True
    )
    margin: float | None = key(
        None, "of the triplet or contrastive loss; embeddings are at most 2 apart", gt=0, le=2, rare=True
    )
    images_per_identity: int = key(4, "K: a batch holds batch_size / K identities", ge=2, rare=True)
