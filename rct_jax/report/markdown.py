"""Tables that line up in a terminal and paste into Markdown."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

from rct_jax.errors import printable

Cell = str | int | float | None

_MARKUP = re.compile(r"[|<\[\\*`&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")


def one_line(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{100 * cell:.2f}"
    return "" if cell is None else printable(" ".join(str(cell).split()))


def escaped(cell: Cell) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(cell))


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[Cell]], left: int = 1) -> str:
    """Floats are shown in percent. A column without any value is left out."""
    columns = [
        [escaped(cell) for cell in column]
        for column in zip(header, *rows, strict=True)
        if any(cell is not None for cell in column[1:])
    ]
    laid_out = []
    for index, cells in enumerate(columns):
        width = max(3, *map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        head, *body = (
            gap + cell if index >= left else cell + gap for gap, cell in zip(gaps, cells, strict=True)
        )
        laid_out.append([head, "-" * (width - 1) + (":" if index >= left else "-"), *body])
    return "\n".join([title, "", *(f"| {' | '.join(line)} |" for line in zip(*laid_out, strict=True))])
