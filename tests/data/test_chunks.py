import pytest

from gradbook.data.chunks import row_chunks


@pytest.mark.parametrize(
    ("rows", "values", "lengths"), [(0, 10, [0]), (20_000, 784, [8192, 8192, 3616]), (5, 10**9, [4, 1])]
)
def test_every_row_is_in_one_chunk_and_only_the_last_is_short(rows, values, lengths):
    chunks = [range(rows)[chunk] for chunk in row_chunks(rows, values)]
    assert list(map(len, chunks)) == lengths
    assert [row for chunk in chunks for row in chunk] == list(range(rows))
