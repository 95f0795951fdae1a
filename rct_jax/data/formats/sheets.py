"""Tables for people, as plain text, Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from rct_jax.errors import printable

Cell = str | int | float | None
"""The value in a table's cell. A float is shown in percent."""


class Bold(str):
    """A cell's text that Markdown and LaTeX set in bold."""

    __slots__ = ()


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left: int = 1
    """The number of leading columns that hold words, and are aligned left."""
    note: str = ""
    """A paragraph that LaTeX keeps under the table, wherever the table floats to."""


Block = Sheet | str
"""A table or a paragraph."""

_MARKUP = re.compile(r"[|<\[\\*`&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)")
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
}
_MARKDOWN_WIDTH = 3
"""The least width of a column in Markdown."""


def one_line(cell: Cell) -> str:
    """Return a cell as printable text on one line: a float in percent, and None as an empty string."""
    if isinstance(cell, float):
        return f"{100 * cell:.2f}"
    return "" if cell is None else printable(" ".join(str(cell).split()))


def escaped(cell: Cell) -> str:
    """Return a cell on one line, with Markdown's marks escaped."""
    text = _MARKUP.sub(r"\\\g<0>", one_line(cell))
    return f"**{text}**" if isinstance(cell, Bold) else text


def _lines(
    sheet: Sheet, format_cell: Callable[[Cell], str], min_width: int | None = None
) -> list[tuple[str, ...]]:
    """Return the header and the rows as text, without the columns that have no value.

    `min_width` is the least width to which a column is padded. With None, no column is padded.
    """
    columns = [
        list(map(format_cell, column))
        for column in zip(sheet.header, *sheet.rows, strict=True)
        if any(cell is not None for cell in column[1:])
    ]
    for index, cells in enumerate(columns if min_width is not None else ()):
        width = max(min_width or 0, *map(cell_len, cells))
        gaps = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        columns[index] = [cell + gap if index < sheet.left else gap + cell for cell, gap in gaps]
    return list(zip(*columns, strict=True))


def _plain(block: Block) -> str:
    if isinstance(block, str):
        return one_line(block)
    return "\n".join(
        [one_line(block.title), *("  ".join(line).rstrip() for line in _lines(block, one_line, 0))]
    )


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[Cell]], left: int = 1) -> str:
    """Return a table in Markdown, lined up for a terminal too. The title is not escaped."""
    head, *body = _lines(Sheet(title, header, rows, left), escaped, _MARKDOWN_WIDTH)
    rule = ["-" * (cell_len(cell) - 1) + ("-" if index < left else ":") for index, cell in enumerate(head)]
    return "\n".join([title, "", *(f"| {' | '.join(line)} |" for line in (head, rule, *body))])


def _markdown(block: Block) -> str:
    if isinstance(block, str):
        return _paragraph(block)
    return table(_paragraph(block.title), block.header, block.rows, block.left)


def _paragraph(text: str) -> str:
    """Return the text escaped for Markdown.

    At the start of a line, further marks would make a heading, a quotation or a list.
    """
    return re.sub(r"^(\d*)([#>+=.)-])", r"\1\\\2", escaped(text))


def _tex(cell: Cell) -> str:
    text = "".join(_LATEX.get(letter, letter) for letter in one_line(cell))
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def _latex(block: Block) -> str:
    if isinstance(block, str):
        return _tex(block)
    lines = _lines(block, _tex)
    head, *body = (" & ".join(cells) + r" \\" for cells in lines)
    count = len(lines[0])
    columns = ("l" * block.left + "r" * count)[:count]
    label = "-".join(re.findall(r"[a-z0-9]+", block.title.partition(", in percent")[0].lower()))
    note = [rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_tex(block.note)}}}"] if block.note else []
    return "\n".join(
        [
            r"\begin{table}[ht] % This needs \usepackage{booktabs,graphicx}.",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_tex(block.title)}}}\label{{tab:{label}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% It shrinks only if it must.",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            *note,
            r"\end{table}",
        ]
    )


_STYLES: dict[str, Callable[[Block], str]] = {"text": _plain, "markdown": _markdown, "latex": _latex}


def render(blocks: Sequence[Block], style: str = "text") -> str:
    """Return the blocks as `text`, `markdown` or `latex`. A sheet without rows is left out."""
    return "\n\n".join(_STYLES[style](block) for block in blocks if isinstance(block, str) or block.rows)


def shown(scores: Mapping[str, Any], name: str) -> float | str:
    """Return one of a record's scores as a table's cell: "n/a" if it is missing or undefined."""
    return "n/a" if scores[name] is None or name in scores.get("undefined", ()) else scores[name]
