"""Rows from any file that a user may bring. This is the one place that reads them."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io import memory
from rct_jax.io.cells import find_column, fold
from rct_jax.io.delimited import DELIMITERS, find_layout, given_layout, read_delimited
from rct_jax.io.header import is_unnamed, missing_column
from rct_jax.io.json_rows import looks_like_json, read_json
from rct_jax.io.lines import is_fasttext, read_lines
from rct_jax.io.parquet import read_parquet
from rct_jax.io.row import Row, check_limits
from rct_jax.io.streams import Stream, open_stream, source_name
from rct_jax.io.text import Text
from rct_jax.io.workbook import read_workbook

__all__ = ["Row", "Source", "read_rows"]

logger = logging.getLogger(__name__)

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `-` for standard input, dicts, or a data frame."""

# JSON rows may leave out an empty cell, so a column is missing only if this many rows lack it.
_ROWS_TO_SHOW_A_COLUMN = 1000
# Files that would otherwise be taken for lines of text, or for text in an unknown encoding.
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old Excel file, or has a password. Save it as plain xlsx or as CSV",
    rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed, and not with gzip. Unpack it",
    rb"%PDF-\d|\{\\rtf1": "a PDF or RTF document. Save its texts as CSV or as plain lines",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|\?xml\s)": "HTML or XML. Save it as xlsx or CSV",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}


def read_rows(
    source: Source,
    *,
    encoding: str | None = None,
    header: Sequence[str] = ("text",),
    known: Sequence[str] = (),
    given: Sequence[str] | None = None,
) -> Iterator[Row]:
    """Stream the rows of a table. Cells of CSV and TSV are strings; other formats keep their types.

    The table must have at least one of the columns in `header`, by which its header is found below
    any title. With an empty `header` any table will do. Columns that match a name in `header` or
    `known` but for case, spaces, hyphens and underscores take that name. Plain lines become `text`.
    `given` names the columns of a file that has no header.
    """
    if isinstance(source, str | os.PathLike):
        name, rows = source_name(os.fspath(source)), _read_file(os.fspath(source), encoding, header, given)
    else:
        named = source if isinstance(source, memory.Named) else memory.Named("The data", source)
        name, rows = named.name, memory.read_memory(named)
    spellings = {fold(column): column for column in (*header, *known)}
    rows = (_renamed(row, spellings) for row in rows)
    first: list[Row] = []
    for row in itertools.islice(rows, _ROWS_TO_SHOW_A_COLUMN):
        first.append(row)
        if not header or any(find_column(row.cells, column) for column in header):
            break
    else:
        if first:
            raise missing_column(name, header, dict.fromkeys(key for row in first for key in row.cells))
    yield from first
    yield from rows


def _renamed(row: Row, spellings: dict[str, str]) -> Row:
    check_limits(row)
    cells: dict[str, Any] = {}
    for column, value in row.cells.items():
        name = spellings.get(fold(column), column.strip())
        if name != column and name in row.cells:
            name = column
        elif name in cells:
            raise UserError(f"{row.where}: several columns could be '{name}'. Rename all but one.")
        if not is_unnamed(name):
            cells[name] = value
    return Row(cells, row.where, None if cells.keys() == row.cells.keys() else row.cells)


def _read_file(
    source: str, encoding: str | None, header: Sequence[str], given: Sequence[str] | None
) -> Iterator[Row]:
    with open_stream(source) as stream:
        for signature, what in _UNSUPPORTED.items():
            if re.match(signature, stream.head):
                raise UserError(f"{stream.name} is {what}.")
        if stream.head.startswith(b"PK\x03\x04") or stream.suffix == ".xlsx":
            with stream.seekable() as file:
                yield from read_workbook(file, stream.name, header, given)
        elif stream.head.startswith(b"PAR1\x15") or stream.suffix == ".parquet":
            with stream.seekable() as file:
                yield from read_parquet(file, stream.name)
        else:
            yield from _read_text(stream, Text(stream, encoding), header, given)


def _read_text(
    stream: Stream, text: Text, header: Sequence[str], given: Sequence[str] | None
) -> Iterator[Row]:
    is_table, is_json = stream.suffix in (".csv", ".tsv"), stream.suffix in (".json", ".jsonl", ".ndjson")
    is_json = is_json or (not is_table and looks_like_json(text))
    if not (is_table or is_json) and "text" in header and is_fasttext(text):
        return read_lines(text)
    if given and not is_json and (layout := given_layout(text, header, given, is_table)):
        return read_delimited(text, header, layout)
    if is_table:
        delimiters = DELIMITERS if stream.suffix == ".csv" else "\t" + DELIMITERS.replace("\t", "")
        return read_delimited(text, header, find_layout(text, header, delimiters))
    if is_json:
        return read_json(text, header, lines=stream.suffix in (".jsonl", ".ndjson"))
    # The name does not tell. A line of prose can hold the word "text", so ask for more than that.
    layout = find_layout(text, header) if header else None
    if layout is not None:
        wide = len(layout.header) > 1 and layout.even and all(len(name.split()) < 5 for name in layout.header)
        if wide and layout.above:
            logger.warning("%s is read as a table whose header is line %d.", text.name, layout.header_line)
        if wide or (not layout.above and stream.suffix != ".txt"):
            return read_delimited(text, header, layout)
    if header and "text" not in header:
        return read_delimited(text, header, layout)
    guess = find_layout(text, (), "\t" if stream.suffix == ".txt" else DELIMITERS)
    if guess and len(guess.header) > 1 and guess.even:
        names = ", ".join(["text", *(f"column{place}" for place in range(2, len(guess.header) + 1))])
        logger.warning(
            "%s looks like a table, but has no header with '%s', so each line is one text. "
            "To read its columns, name them in order, as in --data.header '[%s]'.",
            *(text.name, (*header, "text")[0], names),
        )
    return read_lines(text)
