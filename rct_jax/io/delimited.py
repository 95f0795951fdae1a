"""CSV and TSV, with whichever delimiter the header uses."""

import csv
import io
import itertools
import logging
import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rct_jax.errors import UserError
from rct_jax.io.cells import unguard_formula
from rct_jax.io.header import (
    SEARCHED_ROWS,
    check_rows_above,
    filled,
    find_header,
    missing_column,
    named_rows,
)
from rct_jax.io.row import MAX_ROW_CHARACTERS, Row
from rct_jax.io.text import Text

logger = logging.getLogger(__name__)

DELIMITERS = ",\t;|"
# Decoded text never holds this, so a table of one column keeps its commas and semicolons.
_NO_DELIMITER = "\udc80"
_FENCE = "```"
_PREAMBLE = re.compile(rf"(?:sep=.|{_FENCE}\w*)[\r\n]")
"""Excel's hint of the delimiter, or the fence of a table that was copied from Markdown."""
_SPACED_QUOTE = re.compile(r'[,;|] +"')
_CODE = re.compile(r"(?=\D*\d)[\w./:-]{1,40}")
_THOUSANDS = re.compile(r"\d,\d{3}\b")


class Layout(NamedTuple):
    delimiter: str
    header: list[str]
    header_line: int
    """The header's last line."""
    above: list[list[str]]
    """The rows above the header that are not empty."""
    even: bool
    """Whether there are rows just below the header, and they are as wide as it is."""
    start: tuple[list[list[str]], int] = [], 0
    """The file's first rows, and the header's place among them."""


def find_layout(text: Text, names: Sequence[str], delimiters: str = DELIMITERS) -> Layout | None:
    """The delimiter that gives the highest header, and of those the widest."""
    layouts = []
    for delimiter in delimiters:
        ends, grid = _first_rows(text, delimiter)
        index = find_header(grid, names)
        if index is not None:
            header = grid[index]
            above = [cells for cells in grid[:index] if filled(cells)]
            even = set([len(cells) for cells in grid[index + 1 :] if filled(cells)][:3]) == {len(header)}
            layouts.append(Layout(delimiter, header, ends[index], above, even, (grid, index)))
    wide = [layout for layout in layouts if len(layout.header) > 1]
    highest = min(layouts, key=lambda layout: (layout.header_line, -len(layout.header)), default=None)
    # A title can look like the header of a single column; a wider header just below it wins.
    below = [
        one for one in wide if one.even and filled(one.header) > 1 and (not names or len(one.above) == 1)
    ]
    if highest and len(highest.header) == 1 and below and (not names or _twice(highest, below[0])):
        return below[0]
    return highest


def given_layout(text: Text, names: Sequence[str], header: Sequence[str], is_table: bool) -> Layout | None:
    """For a file without a header. None if it has one after all, or is no table as wide as `header`."""
    own = find_layout(text, names)
    if own is not None and not own.above:
        return None
    lines = [line for line in text.head.splitlines()[:SEARCHED_ROWS] if line.strip()]
    for delimiter in "\t" + DELIMITERS:
        widths = [len(cells) for cells in _first_rows(text, delimiter)[1] if filled(cells)][:3]
        prose = not is_table and delimiter != "\t" and all(f"{delimiter} " in line for line in lines)
        tabbed = delimiter == "\t" and lines and lines[0].count("\t") + 1 == len(header)  # perhaps unquoted
        if tabbed or (set(widths) == {len(header)} and not prose):
            logger.info("%s is read under data.header, so its first line is a row.", text.name)
            return Layout(delimiter, list(header), 0, [], True)
    if is_table and own is None and lines:
        raise UserError(
            f"data.header names {len(header)} columns, but the rows of {text.name} have another number. "
            "Name this file's own, as in --data.header '[text]'."
        )
    return None


def _twice(title: Layout, table: Layout) -> bool:
    return title.header[0] != table.header[0] or title.header_line + 1 < table.header_line


def _first_rows(text: Text, delimiter: str) -> tuple[list[int], list[list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    reader = csv.reader(io.StringIO(text.head, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for cells in itertools.islice(reader, SEARCHED_ROWS)]
    if _PREAMBLE.match(text.head):
        rows[0] = 1, []
    return [end for end, _ in rows], [cells for _, cells in rows]


def read_delimited(text: Text, names: Sequence[str], layout: Layout | None) -> Iterator[Row]:
    if layout is None:
        if not text.head.strip():
            return
        guess = find_layout(text, ())
        raise missing_column(text.name, names or ["text"], guess.header if guess else ())
    where = f"{text.name}, line {layout.header_line}"
    header = text.head.splitlines()[layout.header_line - 1 : layout.header_line]
    check_rows_above(
        *layout.start, where, prose=layout.delimiter != "\t" and f"{layout.delimiter} " in "".join(header)
    )
    yield from named_rows(layout.header, where, _body(text, layout))


def _body(text: Text, layout: Layout) -> Iterator[tuple[str, list[str]]]:
    width = len(layout.header)
    # Cells beyond the last named column are what an unquoted delimiter leaves behind.
    named = max(index for index, column in enumerate(layout.header) if column.strip()) + 1
    warned = False
    before = 0
    for number, cells, raw in _records(text, layout):
        where = f"{text.name}, line {number}"
        if raw.strip() == _FENCE and text.head.startswith(_FENCE):
            continue
        if before + len(cells) - 1 == named > max(before, len(cells)):
            raise UserError(
                f"{where} and the line before it are both short, and make one row together. "
                "Put double quotes around a text that holds a line break, "
                f"or end a short row with its {layout.delimiter!r}."
            )
        before = len(cells) if filled(cells) else before
        if len(cells) < named and filled(cells) and not warned:
            logger.warning(
                "%s has %d of the header's %d cells. Missing cells are read as empty.",
                where,
                len(cells),
                named,
            )
            warned = True
        if filled(cells[named:]):
            raise UserError(
                f"{where} has {len(cells)} cells, but the header names {named}. "
                f"Put double quotes around a text that holds {layout.delimiter!r}, or name every column."
            )
        # In a table of one column, "" is how an empty text is told from an empty line.
        if filled(cells) or (width == 1 and raw.strip()):
            yield where, [unguard_formula(cell) for cell in cells]


def _swallows_rows(lines: list[str], cells: list[str], layout: Layout, tabbed: bool, spaced: bool) -> bool:
    """Whether the lines that double quotes join may each be a row, of a file saved without quoting."""
    width = len(layout.header)
    delimiter = layout.delimiter
    if width == 1:  # CSV is quoted by rule. Elsewhere an empty line or a doubled quote shows a real cell.
        return tabbed and all(map(str.strip, lines)) and '""' not in "".join(lines)
    first, last = ([own.strip() for own in line.split(delimiter)] for line in (lines[0], lines[-1]))
    if (narrow := min(len(first), len(last)) < width) or tabbed:
        return not narrow
    # Commas are common in prose, so what would be an id or a label must also look like its neighbours.
    at, text = next((index, cell.split("\n")) for index, cell in enumerate(cells) if "\n" in cell)
    for column in (*range(at), *range(at + 1 - width, 0)) if at < width else ():
        ours, theirs = (last, first) if column >= 0 else (first, last)
        inside = text[-1] if column >= 0 else text[0]
        known = {row[column] for row in layout.start[0] if len(row) == width} | {theirs[column]}
        alike = (ours[column] in known and ours[column][:1].isalnum()) or all(
            _CODE.fullmatch(own[column]) for own in (first, last)
        )
        prose = not spaced and inside.count(f"{delimiter} ") == inside.count(delimiter)
        if alike and not (prose or _THOUSANDS.search(inside)):
            return True
    return False


def _records(text: Text, layout: Layout) -> Iterator[tuple[int, list[str], str]]:
    """Each record's first line number, cells and first line."""
    width = len(layout.header)
    delimiter = layout.delimiter if width > 1 else _NO_DELIMITER
    lines = itertools.islice(text.lines(), layout.header_line, None)
    header_text = text.head.replace("\r\n", "\n").replace("\r", "\n").split("\n")[layout.header_line - 1]
    spaced = layout.header_line > 0 and header_text.count(f"{delimiter} ") >= max(1, width - 1)
    tabbed = layout.delimiter == "\t" or (width == 1 and text.suffix != ".csv")
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, None):
            size = size + len(line[1]) if taken else len(line[1])
            taken.append(line)
            if size > MAX_ROW_CHARACTERS:
                raise csv.Error(f"a row may hold at most {MAX_ROW_CHARACTERS:,} characters")
            yield line[1]

    warned = False
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced):
                if len(cells) > width and len(taken) == 1 and _SPACED_QUOTE.search(taken[0][1]):
                    cells = next(csv.reader([taken[0][1]], delimiter=delimiter, skipinitialspace=True))
                if len(taken) > 1 and _swallows_rows(
                    [one for _, one in taken], cells, layout, tabbed, spaced
                ):
                    raise UserError(
                        f"{text.name}, line {taken[0][0]}: a double quote joins the lines up to "
                        f"{taken[-1][0]} into one cell, though each looks like a row. If the quote is text, "
                        'write it as "" inside a quoted cell. '
                        "If they are one text, save the file as JSONL or xlsx."
                    )
                yield taken[0][0], cells, taken[0][1]
                taken.clear()
            return
        except csv.Error as error:
            number, line = taken[0]
            cells = line.removesuffix("\n").split(delimiter)
            # Tab-separated files are often written with no quoting, and a text may begin with a quote.
            literal = delimiter == "\t" or (len(taken) == 1 and line.count('"') % 2 == 0)
            if not literal or len(cells) != width:
                reason = error if "at most" in str(error) else "a double quote is stray or never closed"
                raise UserError(
                    f'{text.name}, line {number}: {reason}. Inside a quoted cell, write a quote as "".'
                ) from None
            if not warned:
                logger.info("%s, line %d: its double quotes are read as plain text.", text.name, number)
                warned = True
            yield number, cells, line
            again.extendleft(reversed(taken[1:]))
            taken.clear()
