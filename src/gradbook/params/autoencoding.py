"""The keys of autoencoding."""

from gradbook.params.section import Section, key

LARGEST_CODE = 256


class AutoencodingAugment(Section):
    masking: float = key(
        0.0, "for a denoising autoencoder, zero this share of the values", ge=0, lt=1, rare=True
    )


class AutoencodingModel(Section):
    code_size: int = key(32, "numbers that each example is squeezed into", ge=1, le=LARGEST_CODE, rare=True)
