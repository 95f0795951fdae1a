"""Excel workbooks."""

import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import IO, Any, NamedTuple

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.io.cells import as_text, find_column, fold, listing, plain, split_named
from rct_jax.io.header import (
    SEARCHED_ROWS,
    check_rows_above,
    filled,
    find_header,
    is_doubtful,
    missing_column,
    named_rows,
)
from rct_jax.io.row import MAX_DOCUMENT_SIZE, MAX_ROW_CHARACTERS, Row, too_large
from rct_jax.io.streams import open_stream

logger = logging.getLogger(__name__)

_MOST_ROWS = 1_048_576
_MAX_ROW_BYTES = 8 * MAX_ROW_CHARACTERS
_ROW_END = re.compile(rb"</(?:\w+:)?(?:row|si)>|<(?:\w+:)?row ")
# How a workbook spells the characters that XML cannot hold, and an underscore that would look like one.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def count_sheets(path: str) -> int:
    """0 for a file that is no workbook."""
    with open_stream(path) as stream, stream.seekable() as file:
        if not stream.head.startswith(b"PK\x03\x04"):
            return 0
        with closing(_load(file, results=False)) as book:
            return len(book.sheetnames)


def read_workbook(
    file: IO[bytes], name: str, names: Sequence[str], given: Sequence[str] | None, sheet: str | None
) -> Iterator[Row]:
    """Every visible sheet that has the header, or the `sheet` alone. `given` stands in for a missing one."""
    try:
        _check_size(file, name)
        with closing(_load(file, results=False)) as book:
            yield from _rows(file, book, name, names, given, sheet)
    except UserError:
        raise
    # openpyxl passes on whatever its zip and XML parsers raise.
    except Exception as error:
        raise UserError(f"{name} is not a readable xlsx workbook: {error}") from None


def _check_size(file: IO[bytes], name: str) -> None:
    """openpyxl builds a whole row or string before it can be measured."""
    archive = zipfile.ZipFile(file)
    parts = archive.infolist()
    if not any(part.filename.startswith("xl/") and part.filename.endswith(".xml") for part in parts):
        raise UserError(
            f"{name} is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    for part in parts:
        if "worksheets/" not in part.filename and part.file_size > MAX_DOCUMENT_SIZE:
            raise UserError(f"{name} holds over {MAX_DOCUMENT_SIZE:,} bytes of text. Save it as CSV.")
        if part.file_size > _MAX_ROW_BYTES and re.search(r"worksheets/[^/]*$|sharedStrings", part.filename):
            with archive.open(part) as xml:
                unbroken = 0
                while block := xml.read(1 << 20):
                    unbroken = 0 if _ROW_END.search(block) else unbroken + len(block)
                    if unbroken > _MAX_ROW_BYTES:
                        raise too_large(name)


class _Table(NamedTuple):
    sheet: Any
    start: list[list[Any]]
    """Its first rows."""
    header: int | None
    """The header's place among them."""


def _rows(
    file: IO[bytes],
    book: Any,
    name: str,
    names: Sequence[str],
    given: Sequence[str] | None,
    wanted: str | None,
) -> Iterator[Row]:
    named = [sheet for sheet in book.worksheets if wanted is not None and fold(sheet.title) == fold(wanted)]
    sheets = named or [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    starts = ((sheet, list(itertools.islice(_grid(file, sheet), SEARCHED_ROWS))) for sheet in sheets)
    used = [
        _Table(sheet, start, find_header(start, names)) for sheet, start in starts if any(map(filled, start))
    ]
    tables = [
        own for own in used if own.header is not None and not (given and is_doubtful(own.start, own.header))
    ]
    if not tables and given:
        tables = [own._replace(header=None) for own in used]
    elif used and not tables:
        raise missing_column(name, names, used[0].start[find_header(used[0].start, ()) or 0])
    titles = listing(own.sheet.title for own in tables)
    if wanted is not None and not named:
        if not (wanted.isdecimal() and 0 < int(wanted) <= len(tables)):
            raise UserError(f"data.sheet: {name} has no sheet '{wanted}' with rows, only {titles or 'none'}.")
        tables = [tables[int(wanted) - 1]]
    if len(tables) > 1 and (tables[0].header is None or len(set(map(_columns, tables))) > 1):
        raise UserError(f"The sheets of {name} ({titles}) share no header. Choose one with --data.sheet.")
    if wanted is None and (
        others := [own.sheet.title for own in used if all(own.sheet is not one.sheet for one in tables)]
    ):
        logger.info("%s: the sheets %s lack the header, and are not read.", name, listing(others))
    splits = len(tables) > 1 and all(split_named(own.sheet.title) for own in tables)
    for sheet, start, index in tables:
        place = f"{name}, sheet '{sheet.title}'" if len(sheets) > 1 else name
        line = 0 if index is None else index + 1
        below = itertools.islice(enumerate(_grid(file, sheet), 1), line, None)
        body = ((f"{place}, row {number}", cells) for number, cells in below if cells and filled(cells))
        check_rows_above(start, index or 0, f"{place}, row {line}")
        for row in named_rows(given or () if index is None else start[index], f"{place}, row {line}", body):
            if splits and not find_column(row.cells, "split"):
                row.cells["split"] = sheet.title
            yield row


def _columns(table: _Table) -> frozenset[str]:
    return frozenset(fold(as_text(cell)) for cell in table.start[table.header or 0]) - {""}


def _load(file: IO[bytes], *, results: bool) -> Any:
    with FIRST_USE:
        import openpyxl

    with warnings.catch_warnings():
        # They are about styles and extensions, which are not read.
        warnings.simplefilter("ignore")
        return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)


def _cells(sheet: Any) -> Iterator[Sequence[Any]]:
    # Some programs state a sheet's size wrongly, and openpyxl would stop there.
    sheet.reset_dimensions()
    rows = sheet.iter_rows()
    yield from itertools.islice(rows, _MOST_ROWS)
    if next(rows, None) is not None:
        raise ValueError(
            f"the sheet '{sheet.title}' has a row beyond row {_MOST_ROWS:,}, which is the last there is"
        )


def _grid(file: IO[bytes], sheet: Any) -> Iterator[list[Any]]:
    """A formula gives its stored result. Without one it was a text such as `=)`, and gives that."""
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
