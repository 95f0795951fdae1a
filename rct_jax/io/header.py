"""From a grid of cells to rows: find the header, and name each cell."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.cells import as_text, fold, is_blank, listing
from rct_jax.io.row import Row

logger = logging.getLogger(__name__)

# How far down the header may be, below titles and notes.
SEARCHED_ROWS = 50
_TITLE_ROWS = 3
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")


def is_unnamed(column: str) -> bool:
    """Whether a column has no name, or the one that pandas makes up for an index."""
    return _UNNAMED.fullmatch(column) is not None


def filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def find_header(grid: Sequence[Sequence[Any]], names: Sequence[str]) -> int | None:
    """The index of the first row that holds one of the names. With no names, of the first full row."""
    if not names:
        wide = [index for index, cells in enumerate(grid) if filled(cells) > 1]
        return next(iter(wide or [index for index, cells in enumerate(grid) if filled(cells)]), None)
    wanted = set(map(fold, names))
    places = [
        {
            at
            for at, cell in enumerate(cells)
            if isinstance(cell, str) and len(cell) < 200 and fold(cell) in wanted
        }
        for cells in grid
    ]
    found = [index for index, columns in enumerate(places) if columns]
    # Below another header, a word that recurs in its column is a value, such as a message's type "text".
    if found and _has_rival(grid, found[0]):
        first = found[0]
        if any(places[index] & places[first] and grid[index] != grid[first] for index in found[1:]):
            return None
    # A title can be that very word, alone in its row above the real header.
    if len(found) > 1 and filled(grid[found[0]]) == 1 and filled(grid[found[1]]) > 1:
        between = grid[found[0] : found[1]]
        if all(filled(cells) <= 1 for cells in between) and len(grid[found[1]]) >= len(grid[found[0]]):
            return found[1]
    return next(iter(found), None)


def _has_rival(grid: Sequence[Sequence[Any]], index: int) -> bool:
    """Whether a row above this one is too full to be a title."""
    return any(filled(cells) >= max(2, filled(grid[index])) for cells in grid[:index])


def report_rows_above(grid: Sequence[Sequence[Any]], index: int, where: str) -> None:
    """No row is left out without a word. The word is a warning where those rows may be data."""
    above = [cells for cells in grid[:index] if filled(cells)]
    if not above:
        return
    names = {fold(as_text(cell)) for cell in grid[index] if not is_blank(cell)}
    doubtful = (
        len(names) == 1
        or len(above) > _TITLE_ROWS
        or _has_rival(grid, index)
        or any(filled(cells) == 1 and fold(as_text(cells[0])) in names for cells in above)
    )
    logger.log(
        logging.WARNING if doubtful else logging.INFO,
        "%s is read as the header. Rows above it that are left out: %d.",
        *(where, len(above)),
    )


def missing_column(source: str, names: Sequence[str], present: Iterable[Any]) -> UserError:
    columns = [as_text(column).strip() for column in present if not is_blank(column)]
    return UserError(
        f"{source} has no column '{names[0]}'. Its columns are: {listing(columns) or 'none'}. "
        f"Name the columns of a file without a header in --data.header, "
        f"or say which column to read with --data.columns '{{{names[-1]}: COLUMN}}'."
    )


def named_rows(
    header: Sequence[Any], header_where: str, body: Iterable[tuple[str, Sequence[Any]]]
) -> Iterator[Row]:
    """Leaves out repeats of the header. An unnamed column is named as pandas names it."""
    columns = [as_text(cell).strip() for cell in header]
    kept = {index: column for index, column in enumerate(columns) if not is_unnamed(column)}
    repeated = [column for column, count in Counter(kept.values()).items() if count > 1]
    if repeated:
        raise UserError(f"{header_where}: several columns are named '{repeated[0]}'. Rename all but one.")
    unnamed = [index for index in range(len(columns)) if index not in kept]
    for where, cells in body:
        if len(kept) > 1 and list(cells) == list(header):
            continue
        named = kept | {at: f"Unnamed: {at}" for at in unnamed if filled(cells[at : at + 1])}
        yield Row({named[at]: cells[at] if at < len(cells) else None for at in sorted(named)}, where)
