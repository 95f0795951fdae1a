"""Tables for people, as plain text, Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from rct_jax.report.markdown import Cell, escaped, one_line, table


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    """The leading columns that hold words, and are aligned left."""


Block = Sheet | str
"""A table or a paragraph."""

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
}


def _filled(sheet: Sheet) -> list[list[str]]:
    """Its lines, without the columns that have no value."""
    columns = [
        list(map(one_line, column))
        for column in zip(sheet.header, *sheet.rows, strict=True)
        if any(cell is not None for cell in column[1:])
    ]
    return list(map(list, zip(*columns, strict=True)))


def _plain(block: Block) -> str:
    if isinstance(block, str):
        return one_line(block)
    lines = _filled(block)
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def laid_out(cells: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for width, cell in zip(widths, cells, strict=True))
        pairs = enumerate(zip(cells, gaps, strict=True))
        return "  ".join(
            cell + gap if index < block.left else gap + cell for index, (cell, gap) in pairs
        ).rstrip()

    return "\n".join([one_line(block.title), *map(laid_out, lines)])


def _markdown(block: Block) -> str:
    if isinstance(block, str):
        return _paragraph(block)
    return table(_paragraph(block.title), block.header, block.rows, block.left)


def _paragraph(text: str) -> str:
    """At the start of a line, further marks would make a heading, a quotation or a list."""
    return re.sub(r"^(\d*)([#>+=.)-])", r"\1\\\2", escaped(text))


def _tex(text: str) -> str:
    return "".join(_LATEX.get(letter, letter) for letter in one_line(text))


def _latex(block: Block) -> str:
    if isinstance(block, str):
        return _tex(block)
    head, *body = (" & ".join(map(_tex, cells)) + r" \\" for cells in _filled(block))
    count = len(_filled(block)[0])
    columns = ("l" * block.left + "r" * count)[:count]
    return "\n".join(
        [
            *(r"\begin{table}[ht]", r"\centering\small", rf"\caption{{{_tex(block.title)}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"),
            *(r"\end{tabular}", r"\end{table}"),
        ]
    )


_STYLES: dict[str, Callable[[Block], str]] = {"text": _plain, "markdown": _markdown, "latex": _latex}


def render(blocks: Sequence[Block], style: str = "text") -> str:
    """A sheet without rows is left out."""
    return "\n\n".join(_STYLES[style](block) for block in blocks if isinstance(block, str) or block.rows)
