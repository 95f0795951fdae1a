"""Excel workbooks."""

import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import IO, Any

from rct_jax.errors import UserError
from rct_jax.io.cells import plain
from rct_jax.io.header import (
    SEARCHED_ROWS,
    filled,
    find_header,
    missing_column,
    named_rows,
    report_rows_above,
)
from rct_jax.io.row import MAX_DOCUMENT_SIZE, Row
from rct_jax.io.streams import open_stream

logger = logging.getLogger(__name__)

_MOST_ROWS = 1_048_576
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
    file: IO[bytes], name: str, names: Sequence[str], given: Sequence[str] | None
) -> Iterator[Row]:
    """The first visible sheet that has the header. If none has, the first, under the `given` one."""
    try:
        yield from _rows(file, name, names, given)
    except UserError:
        raise
    # openpyxl passes on whatever its zip and XML parsers raise.
    except Exception as error:
        raise UserError(f"{name} is not a readable xlsx workbook: {error}") from None


def _rows(file: IO[bytes], name: str, names: Sequence[str], given: Sequence[str] | None) -> Iterator[Row]:
    parts = zipfile.ZipFile(file).infolist()
    if not any(part.filename.startswith("xl/") and part.filename.endswith(".xml") for part in parts):
        raise UserError(
            f"{name} is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    for part in parts:
        if "worksheets/" not in part.filename and part.file_size > MAX_DOCUMENT_SIZE:
            raise UserError(f"{name} holds over {MAX_DOCUMENT_SIZE:,} bytes of text. Save it as CSV.")
    with closing(_load(file, results=False)) as book:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        starts = [list(itertools.islice(_grid(file, sheet), SEARCHED_ROWS)) for sheet in sheets]
        found = [
            (sheet, start, index)
            for sheet, start in zip(sheets, starts, strict=True)
            if (index := find_header(start, names)) is not None
        ]
        if given and sheets and not found:
            rows = enumerate(_grid(file, sheets[0]), 1)
            yield from named_rows(
                given, name, ((f"{name}, row {at}", cells) for at, cells in rows if filled(cells))
            )
            return
        if not found:
            for start in starts:
                if (index := find_header(start, ())) is not None:
                    raise missing_column(name, names, start[index])
            return
        sheet, start, index = found[0]
        line = index + 1
        if len(found) > 1:
            others = ", ".join(f"'{other.title}'" for other, _, _ in found[1:])
            logger.warning("%s: only the sheet '%s' is read, not %s.", name, sheet.title, others)
        place = f"{name}, sheet '{sheet.title}'" if len(sheets) > 1 else name
        below = itertools.islice(enumerate(_grid(file, sheet), 1), line, None)
        body = ((f"{place}, row {number}", cells) for number, cells in below if cells and filled(cells))
        report_rows_above(start, index, f"{place}, row {line}")
        yield from named_rows(start[index], f"{place}, row {line}", body)


def _load(file: IO[bytes], *, results: bool) -> Any:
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
