"""Rows that are already in Python: dicts, strings and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rct_jax.data.cells import plain
from rct_jax.data.formats.row import Row, check_limits
from rct_jax.errors import UserError

NAME = "The data"


def read_memory(source: Any) -> Iterator[Row]:
    for number, item in enumerate(_items(source), 1):
        where = f"Row {number}"
        if isinstance(item, str):
            item = {"text": item}
        if not isinstance(item, Mapping):
            raise UserError(f"{where} must be a dict of columns, not {type(item).__name__}.")
        check_limits(Row(dict(item), where))
        yield Row(plain(item), where)


def _items(source: Any) -> Iterable[Any]:
    if hasattr(source, "itertuples"):  # pandas
        columns = list(source.columns)
        if len(set(columns)) < len(columns):
            raise UserError("The data frame has several columns of one name.")
        return (dict(zip(columns, cells, strict=True)) for cells in source.itertuples(index=False, name=None))
    if hasattr(source, "iter_rows"):  # Polars
        return source.iter_rows(named=True)
    if hasattr(source, "to_batches"):  # Arrow
        return (cells for batch in source.to_batches(max_chunksize=512) for cells in batch.to_pylist())
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise UserError(f"Give a path, a list of dicts or a data frame, not {type(source).__name__}.")
    return source
