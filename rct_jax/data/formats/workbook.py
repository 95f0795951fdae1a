"""Excel workbooks."""

import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import IO, Any, NamedTuple

from rct_jax.data.formats.cells import as_text, find_column, fold, listing, plain, split_named
from rct_jax.data.formats.header import (
    SEARCHED_ROWS,
    check_rows_above,
    filled,
    find_header,
    is_doubtful,
    missing_column,
    named_rows,
)
from rct_jax.data.formats.row import MAX_DOCUMENT_SIZE, MAX_ROW_CHARACTERS, Row, too_large
from rct_jax.data.formats.streams import open_stream
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE

logger = logging.getLogger(__name__)

_MOST_ROWS = 1_048_576
"""The most rows that a sheet can have."""
_MAX_ROW_BYTES = 8 * MAX_ROW_CHARACTERS
"""The most bytes of XML that one row or one shared string may take."""
_BLOCK_BYTES = 1 << 20
"""The number of bytes of XML that are searched at once for the end of a row."""
_ROW_END = re.compile(rb"</(?:\w+:)?(?:row|si)>|<(?:\w+:)?row ")
# How a workbook spells the characters that XML cannot hold, and an underscore that would look like one.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def count_sheets(path: str) -> int:
    """Return the number of sheets, or 0 for a file that is not a workbook."""
    with open_stream(path) as stream, stream.seekable() as file:
        if not stream.head.startswith(b"PK\x03\x04"):
            return 0
        with closing(_load(file, results=False)) as book:
            return len(book.sheetnames)


def read_workbook(
    file: IO[bytes], name: str, names: Sequence[str], given_header: Sequence[str] | None, sheet: str | None
) -> Iterator[Row]:
    """Yield the rows of every visible sheet whose header has one of `names`, or those of `sheet` alone.

    `given_header` stands in for a missing header.
    """
    try:
        _check_size(file, name)
        with closing(_load(file, results=False)) as book:
            yield from _rows(file, book, name, names, given_header, sheet)
    except UserError:
        raise
    # openpyxl passes on whatever its zip and XML parsers raise.
    except Exception as error:
        raise UserError(f"{name} is not a readable xlsx workbook: {error}") from None


def _check_size(file: IO[bytes], name: str) -> None:
    """Raise a `UserError` if the archive is not a workbook, or holds too large a row or too much text.

    This reads the XML itself, since openpyxl builds a whole row or string before it can be measured.
    """
    archive = zipfile.ZipFile(file)
    parts = archive.infolist()
    if not any(part.filename.startswith("xl/") and part.filename.endswith(".xml") for part in parts):
        raise UserError(
            f"{name} is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    for part in parts:
        if "worksheets/" not in part.filename and part.file_size > MAX_DOCUMENT_SIZE:
            raise UserError(f"{name} holds over {MAX_DOCUMENT_SIZE:,} bytes of text. Save it as CSV.")
        if part.file_size > _MAX_ROW_BYTES and re.search(r"worksheets/[^/]*$|sharedStrings", part.filename):
            with archive.open(part) as xml:
                row_bytes = 0
                while block := xml.read(_BLOCK_BYTES):
                    row_bytes = 0 if _ROW_END.search(block) else row_bytes + len(block)
                    if row_bytes > _MAX_ROW_BYTES:
                        raise too_large(name)


class _Table(NamedTuple):
    """A sheet that is not empty, and where its header lies."""

    sheet: Any
    start: list[list[Any]]
    """The sheet's first rows."""
    header: int | None
    """The header's index in `start`, or None if the sheet has no header."""


def _rows(
    file: IO[bytes],
    book: Any,
    name: str,
    names: Sequence[str],
    given_header: Sequence[str] | None,
    wanted_sheet: str | None,
) -> Iterator[Row]:
    """Choose the sheets to read, and yield their rows. Sheets named after splits add the column `split`."""
    named_sheets = [
        sheet
        for sheet in book.worksheets
        if wanted_sheet is not None and fold(sheet.title) == fold(wanted_sheet)
    ]
    sheets = named_sheets or [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    starts = ((sheet, list(itertools.islice(_grid(file, sheet), SEARCHED_ROWS))) for sheet in sheets)
    nonempty = [
        _Table(sheet, start, find_header(start, names)) for sheet, start in starts if any(map(filled, start))
    ]
    tables = [
        table
        for table in nonempty
        if table.header is not None and not (given_header and is_doubtful(table.start, table.header))
    ]
    if not tables and given_header:
        tables = [table._replace(header=None) for table in nonempty]
    elif nonempty and not tables:
        raise missing_column(name, names, nonempty[0].start[find_header(nonempty[0].start, ()) or 0])
    titles = listing(table.sheet.title for table in tables)
    if wanted_sheet is not None and not named_sheets:
        if not (wanted_sheet.isdecimal() and 0 < int(wanted_sheet) <= len(tables)):
            raise UserError(
                f"data.sheet: {name} has no sheet '{wanted_sheet}' with rows, only {titles or 'none'}."
            )
        tables = [tables[int(wanted_sheet) - 1]]
    if len(tables) > 1 and (tables[0].header is None or len(set(map(_columns, tables))) > 1):
        raise UserError(f"The sheets of {name} ({titles}) share no header. Choose one with --data.sheet.")
    if wanted_sheet is None and (
        skipped_titles := [
            table.sheet.title
            for table in nonempty
            if all(table.sheet is not chosen.sheet for chosen in tables)
        ]
    ):
        logger.info("%s: the sheets %s lack the header, and are not read.", name, listing(skipped_titles))
    sheets_are_splits = len(tables) > 1 and all(split_named(table.sheet.title) for table in tables)
    for sheet, start, header_index in tables:
        sheet_where = f"{name}, sheet '{sheet.title}'" if len(sheets) > 1 else name
        header_row = 0 if header_index is None else header_index + 1
        below = itertools.islice(enumerate(_grid(file, sheet), 1), header_row, None)
        body = ((f"{sheet_where}, row {number}", cells) for number, cells in below if cells and filled(cells))
        check_rows_above(start, header_index or 0, f"{sheet_where}, row {header_row}")
        for row in named_rows(
            given_header or () if header_index is None else start[header_index],
            f"{sheet_where}, row {header_row}",
            body,
        ):
            if sheets_are_splits and not find_column(row.cells, "split"):
                row.cells["split"] = sheet.title
            yield row


def _columns(table: _Table) -> frozenset[str]:
    """Return the folded names in a table's header."""
    return frozenset(fold(as_text(cell)) for cell in table.start[table.header or 0]) - {""}


def _load(file: IO[bytes], *, results: bool) -> Any:
    """Return the workbook, read-only. With `results`, a formula's cell holds its stored result."""
    with FIRST_USE:
        import openpyxl

    with warnings.catch_warnings():
        # They are about styles and extensions, which are not read.
        warnings.simplefilter("ignore")
        return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)


def _cells(sheet: Any) -> Iterator[Sequence[Any]]:
    """Yield each row of a sheet as openpyxl's cells."""
    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    rows = sheet.iter_rows()
    yield from itertools.islice(rows, _MOST_ROWS)
    if next(rows, None) is not None:
        raise ValueError(
            f"the sheet '{sheet.title}' has a row beyond row {_MOST_ROWS:,}, which is the last there is"
        )


def _grid(file: IO[bytes], sheet: Any) -> Iterator[list[Any]]:
    """Yield each row of a sheet as plain values.

    A formula gives its stored result. Without a result it was a text such as `=)`, and gives that text.
    """
    results: Iterator[tuple[int, Sequence[Any]]] | None = None
    for number, cells in enumerate(_cells(sheet)):
        if cells and any(cell.data_type == "f" for cell in cells):
            results = results or enumerate(_cells(_load(file, results=True)[sheet.title]))
            stored = next(row for index, row in results if index == number)
            cells = [
                result
                if result.data_type != "e" and (result.value, result.data_type) != (None, "n")
                else cell
                for cell, result in zip(cells, stored, strict=True)
            ]
        yield list(map(_value, cells))


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value).replace("\r\n", "\n")
    # The number 7 under the format 000 is what the user sees as 007.
    if type(value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))
    return plain(value)
