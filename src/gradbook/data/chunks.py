"""Working through rows a part at a time, so that memory does not grow with their number."""

from collections.abc import Iterator

CHUNK_VALUES = 2**23


def row_chunks(rows: int, values_per_row: int) -> Iterator[slice]:
    """One slice even of no rows. Their length is a power of two, so that `infer` pads only the last."""
    size = 1 << (max(CHUNK_VALUES // values_per_row, 4).bit_length() - 1)
    return (slice(start, start + size) for start in range(0, max(rows, 1), size))
