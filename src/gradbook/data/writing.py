"""Writing a split a chunk at a time, so that memory does not grow with the data."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gradbook.data.examples import Examples
from gradbook.data.prepared import ROWS_FILE, count_rows, take_rows
from gradbook.data.splits import Split

CHUNK_BYTES = 32 * 2**20
CHUNK_ROWS = 100_000


def write_split(folder: Path, split: Split, encode: Callable[[Examples], Mapping[str, np.ndarray]]) -> str:
    """Write an .npy file per array, and the rows to show. Returns a hash of the arrays."""
    folder.mkdir(parents=True)
    total = count_rows(split.arrays)
    row_bytes = sum(array.nbytes for array in encode(split.examples.take(slice(1))).values())
    step = min(CHUNK_ROWS, max(1, CHUNK_BYTES // row_bytes))
    digest = hashlib.sha256()
    # Plain writes: through a memory map, a full disk would kill the process rather than raise.
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        rows_writer = None
        for start in range(0, total, step):
            rows = slice(start, start + step)
            chunk = split.examples.take(rows)
            for name, array in {**encode(chunk), **take_rows(split.arrays, rows)}.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.npy").open("wb"))
                    header = {
                        "descr": array.dtype.str,
                        "fortran_order": False,
                        "shape": (total, *array.shape[1:]),
                    }
                    np.lib.format.write_array_header_1_0(files[name], header)
                    digest.update(repr((name, header)).encode())
                content = np.ascontiguousarray(array).data
                files[name].write(content)
                digest.update(content)
            shown = _rows_to_show(chunk)
            if rows_writer is None:
                file = stack.enter_context((folder / ROWS_FILE).open("wb"))
                rows_writer = stack.enter_context(pq.ParquetWriter(file, shown.schema))
            rows_writer.write_table(shown)
    return digest.hexdigest()


def _rows_to_show(examples: Examples) -> pa.Table:
    columns: dict[str, pd.Series] = {"origin": examples.origins(), "source": examples.place("source")}
    for name in examples.table.columns:
        columns[f"{name} (column)" if name in ("origin", "source") else name] = examples.column(name)
    plain = {
        name: values.astype("str") if values.dtype.kind == "O" else values for name, values in columns.items()
    }
    return pa.table({name: pa.array(values) for name, values in plain.items()})
