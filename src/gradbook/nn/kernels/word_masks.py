"""Dropout masks cut from random 32-bit words.

Making random bits is most of dropout's cost, and a float32 draw spends 32 of them on each unit.
Here a word decides two or four units. A backend supplies the words, and a way to split them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from gradbook.nn.kernels.portable import Tensor, mask_shape
from gradbook.nn.replicas import draw_rows


def bits_per_unit(rate: float) -> int:
    """8 if they hit the rate exactly; 16 if they hit it and 1 - rate to a part in 1,000; else 32."""
    if (rate * 2**8) % 1 == 0:
        return 8
    return 16 if abs(round(rate * 2**16) / 2**16 - rate) <= min(rate, 1 - rate) / 1000 else 32


def dropout_kernel(
    random_words: Callable[[tuple[Any, Any], Any], Tensor], split: Callable[[Tensor, str], Tensor]
) -> Callable[..., Tensor]:
    """`portable.dropout`, from `random_words(shape, seed)`, which are int32, and `split(words, dtype)`."""

    def dropout(x: Tensor, rate: float, shape: Sequence[Any] | None, seed: Any, rescale: bool) -> Tensor:
        bits = bits_per_unit(rate)
        levels, per_word = 2**bits, 32 // bits
        dropped = min(round(rate * levels), levels - 1)
        rows, *row_shape = mask_shape(x, shape)
        units = math.prod(row_shape)
        words_per_row = (units + per_word - 1) // per_word

        def draw(count: Any) -> Tensor:
            return random_words((count, words_per_row), seed)

        draws = split(draw(1) if rows is None else draw_rows(draw, rows), f"int{bits}")
        rows = 1 if rows is None else rows
        if not isinstance(units, int) or units % per_word:
            draws = ops.reshape(draws, (rows, words_per_row * per_word))[:, :units]
        keep = ops.cast(ops.reshape(draws, (rows, *row_shape)) >= dropped - levels // 2, x.dtype)
        return x * (keep * (levels / (levels - dropped)) if rescale else keep)

    return dropout
