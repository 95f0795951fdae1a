"""Rows that are already in Python: dicts, strings and data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.cells import listing, plain
from rct_jax.io.parquet import batch_rows
from rct_jax.io.row import Row, check_limits


@dataclass(frozen=True, slots=True)
class Named:
    """Rows with a name to call them by in messages."""

    name: str
    rows: Any

    def __iter__(self) -> Iterator[Any]:
        return iter(_items(self.rows))


def read_memory(source: Named) -> Iterator[Row]:
    for number, item in enumerate(source, 1):
        where = f"{source.name}, row {number}"
        if isinstance(item, str):
            item = {"text": item}
        if not isinstance(item, Mapping):
            raise UserError(f"{where} must be a dict of columns, not {type(item).__name__}.")
        check_limits(Row(dict(item), where))
        yield Row(plain(item), where)


def is_table(source: Any) -> bool:
    return isinstance(source, Mapping) or any(
        hasattr(source, n) for n in ("itertuples", "iter_rows", "column_names")
    )


def _columns(source: Mapping[Any, Any]) -> Iterable[Any]:
    """A dict of columns, or else one row."""
    if any(
        isinstance(cells, str | bytes | Mapping) or not isinstance(cells, Sized) for cells in source.values()
    ):
        return [source]
    if len({len(cells) for cells in source.values()}) > 1:
        lengths = listing(f"{name} {len(cells)}" for name, cells in source.items())
        raise UserError(f"The columns differ in length: {lengths}.")
    return (dict(zip(source, cells, strict=True)) for cells in zip(*source.values(), strict=True))


def _items(source: Any) -> Iterable[Any]:
    if isinstance(source, Mapping):
        return _columns(source)
    if hasattr(source, "itertuples"):  # pandas
        if named := [name for name in source.index.names if name is not None and name not in source.columns]:
            source = source.reset_index(level=named)
        columns = list(source.columns)
        if len(set(columns)) < len(columns):
            raise UserError("The data frame has several columns of one name.")
        return (dict(zip(columns, cells, strict=True)) for cells in source.itertuples(index=False, name=None))
    if hasattr(source, "iter_rows"):  # Polars
        return source.iter_rows(named=True)
    if hasattr(source, "to_batches"):  # Arrow
        return (cells for batch in source.to_batches(max_chunksize=512) for cells in batch_rows(batch))
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise UserError(f"Give a path, a list of dicts or a data frame, not {type(source).__name__}.")
    return source
