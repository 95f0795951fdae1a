"""From a grid of cells to rows: find the header, and name each cell."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import as_text, fold, is_blank, listing
from rct_jax.io.row import Row

logger = logging.getLogger(__name__)

# How far down the header may be, below titles and notes.
SEARCHED_ROWS = 50
_TITLE_ROWS = 2
_NUMBER = re.compile(r"\s*-?[\d.,]+\s*")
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


def is_doubtful(grid: Sequence[Sequence[Any]], index: int) -> bool:
    """Whether this row may be data that holds a column's name, so that those above it are data too.

    An empty row sets a title apart. Without one, a title is narrower than the header, which holds no values.
    """
    if not (above := [filled(cells) for cells in grid[:index] if filled(cells)]):
        return False
    width = filled(grid[index])
    if not filled(grid[index - 1]):
        return width == 1 and len(above) > _TITLE_ROWS
    if not any(map(filled, grid[index + 1 :])) or above[-2:] == [width] * 2:
        return True
    if max(above) < width:
        return False
    others = {
        as_text(cell)
        for cells in (*grid[:index], *grid[index + 1 :])
        if cells != grid[index]
        for cell in cells
    }
    names = [as_text(cell) for cell in grid[index] if not is_blank(cell)]
    return len(names) == 1 or any(name in others or _NUMBER.fullmatch(name) for name in names)


def check_rows_above(grid: Sequence[Sequence[Any]], index: int, where: str, prose: bool = False) -> None:
    """No row is left out without a word, and none that may be data. `prose` has spaces after its commas."""
    above = sum(filled(cells) > 0 for cells in grid[:index])
    if is_doubtful(grid, index) or (prose and above and filled(grid[index - 1])):
        raise UserError(
            f"{where} may be the header, or a row like the {above} above it. If those are a title, "
            "delete them. If the file has no header, name its columns, as in --data.header '[text]'."
        )
    if above:
        logger.info("%s is read as the header. Rows above it that are left out: %d.", where, above)


def missing_column(source: str, names: Sequence[str], present: Iterable[Any], ours: str = "") -> UserError:
    columns = [as_text(column).strip() for column in present if not is_blank(column)]
    return UserError(
        f"{source} has no column '{names[0]}'. Its columns are: {listing(columns) or 'none'}."
        f"{did_you_mean(names[0], columns)} "
        f"Name the columns of a file without a header in --data.header, "
        f"or say which column to read with --data.columns '{{{ours or names[-1]}: COLUMN}}'."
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
