"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

from rct_jax.errors import UserError
from rct_jax.io.cells import plain
from rct_jax.io.row import Row


def batch_rows(batch: Any) -> list[dict[str, Any]]:
    """An Arrow batch's rows. Python's times stop at microseconds, so nanoseconds are cut off."""
    import pyarrow as pa

    if len(set(batch.schema.names)) < batch.num_columns:
        raise UserError("The table has several columns of one name.")
    columns = [
        column.cast(pa.timestamp("us", column.type.tz), safe=False)
        if pa.types.is_timestamp(column.type)
        else column
        for column in batch.columns
    ]
    return pa.RecordBatch.from_arrays(columns, names=batch.schema.names).to_pylist()


def read_parquet(file: IO[bytes], name: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20).iter_batches(
            batch_size=512, use_threads=False
        )
        rows = (cells for batch in batches for cells in batch_rows(batch))
        for number, cells in enumerate(rows, 1):
            yield Row(plain(cells), f"{name}, row {number}")
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{name} is not a readable Parquet file: {error}") from None
