"""Parquet files."""

from collections.abc import Iterator
from typing import IO

from rct_jax.data.cells import plain
from rct_jax.data.formats.row import Row
from rct_jax.errors import UserError


def read_parquet(file: IO[bytes], name: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20).iter_batches(
            batch_size=512, use_threads=False
        )
        rows = (cells for batch in batches for cells in batch.to_pylist())
        for number, cells in enumerate(rows, 1):
            yield Row(plain(cells), f"{name}, row {number}")
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{name} is not a readable Parquet file: {error}") from None
