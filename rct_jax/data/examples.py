"""Rows as examples: the text, its id and its knowledge, under the user's column mapping."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import as_text, find_column, is_blank, is_missing
from rct_jax.io.tables import Row, Source, read_rows
from rct_jax.schema import Example

logger = logging.getLogger(__name__)

INPUT_COLUMNS = ("id", "text", "knowledge")
_COLUMNS = (*INPUT_COLUMNS, "toxic", "toxic_type", "expression", "target")


def read_examples(
    source: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Iterator[Example]:
    """Stream examples, those with an empty text included.

    `columns` maps our names to the file's, such as {"text": "comment"}. A file that lacks a mapped
    column is read by our name, so that one mapping serves all the files of a run.
    """
    mapping = {find_column(_COLUMNS, ours) or ours: theirs for ours, theirs in (columns or {}).items()}
    header = tuple(dict.fromkeys((mapping.get("text", "text"), "text")))
    rows = read_rows(source, encoding=encoding, header=header, known=_COLUMNS)
    unseen, seen = dict(mapping), set[str]()
    for number, row in enumerate(rows, 1):
        if unseen:
            unseen = {ours: theirs for ours, theirs in unseen.items() if not find_column(row.cells, theirs)}
            seen.update(row.cells)
        yield to_example(Row(_mapped(row.cells, mapping), row.where), number)
    for ours, theirs in unseen.items():
        hint = did_you_mean(theirs, seen - {ours})
        if hint or (seen and ours in INPUT_COLUMNS):
            logger.warning("data.columns: there is no column '%s' to read as '%s'.%s", theirs, ours, hint)


def to_example(row: Row, number: int) -> Example:
    identifier, text, knowledge = (_string(row, column) for column in INPUT_COLUMNS)
    return Example(
        id=str(number) if is_blank(identifier) else identifier,
        text=text,
        knowledge=None if is_missing(knowledge) else knowledge,
        cells=row.cells,
        where=row.where,
    )


def _string(row: Row, column: str) -> str:
    value = row.cells.get(column)
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        raise UserError(f"{row.where}: '{column}' must be a string, not {kind}.")
    return as_text(value)


def _mapped(cells: dict[str, Any], mapping: Mapping[str, str]) -> dict[str, Any]:
    """Adds our names. The file's columns stay; one that is in the way becomes `original_NAME`."""
    result = dict(cells)
    for ours, theirs in mapping.items():
        column = find_column(cells, theirs)
        if column is not None and column != ours:
            if ours in cells and cells[ours] != cells[column]:
                result.setdefault(f"original_{ours}", cells[ours])
            result[ours] = cells[column]
    return result


def given_examples(texts: str | Iterable[str], knowledge: str | Iterable[str | None] | None) -> list[Example]:
    given = _strings(texts, "texts")
    analyses = [""] * len(given) if knowledge is None else _strings(knowledge, "knowledge")
    if len(analyses) != len(given):
        raise UserError(f"There are {len(given)} texts, but knowledge for {len(analyses)}.")
    return [
        Example(str(number), text, None if is_blank(analysis) else analysis)
        for number, (text, analysis) in enumerate(zip(given, analyses, strict=True), 1)
    ]


def _strings(values: Any, name: str) -> Sequence[str]:
    """None and a data frame's NaN are empty. Anything else that is no string is a mistake."""
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable) or isinstance(values, bytes | dict) or hasattr(values, "columns"):
        raise UserError(f"{name} must be a string or a list of strings, not {type(values).__name__}.")
    strings = []
    for index, value in enumerate(values):
        missing = (
            value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)
        )
        if not (missing or isinstance(value, str)):
            raise UserError(f"{name}[{index}] must be a string, not {type(value).__name__}.")
        strings.append("" if missing else str(value))
    return strings
