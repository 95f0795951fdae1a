"""Rows as examples: the text, its id and its knowledge, under the user's column mapping."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from rct_jax.config import DataConfig
from rct_jax.data.mapping import Columns, Mapper
from rct_jax.errors import UserError
from rct_jax.io.cells import as_text, find_column, fold, is_blank, is_missing, kept_whole
from rct_jax.io.header import is_unnamed
from rct_jax.io.memory import is_table
from rct_jax.io.nested import last_message
from rct_jax.io.row import MAX_TEXT_CHARACTERS
from rct_jax.io.tables import Row, Source, having, name_of, read_rows
from rct_jax.schema import Example

INPUT_COLUMNS = ("id", "text", "knowledge")
_COLUMNS = (*INPUT_COLUMNS, "toxic", "toxic_type", "expression", "target")


def read_examples(
    source: Source,
    *,
    columns: Columns | None = None,
    header: Sequence[str] | None = None,
    labels: Mapping[str, Mapping[str, str | None]] | None = None,
    cutoffs: Mapping[str, float] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    partial_labels: bool | Literal["if_yes"] = True,
    remembered: Collection[str] = (),
    remapped: Collection[str] = (),
    first: int = 1,
) -> Iterator[Example]:
    """Stream examples, those with an empty text included, and number them from `first`.

    The other arguments are the `data` settings of their names. A file that lacks the column of a `remembered`
    name is read by that name. Columns of labels are checked where labels are needed, by `check_mapping`.
    """
    mapping = {find_column(_COLUMNS, ours) or ours: theirs for ours, theirs in (columns or {}).items()}
    text = str(mapping.get("text", "text"))
    needed = tuple(dict.fromkeys((text, text.partition(".")[0], "text")))
    rows = read_rows(source, encoding=encoding, header=needed, known=_COLUMNS, given=header, sheet=sheet)
    for ours in INPUT_COLUMNS:
        if ours in mapping and not find_column(remembered, ours):
            rows = having(rows, [str(mapping[ours])], name_of(source), ours)
    if "text" in mapping:
        rows = having(rows, [text, "text"], name_of(source))
    mapper = Mapper(mapping, labels or {}, cutoffs or {}, partial_labels, remapped)
    for number, row in enumerate(rows, first):
        if mapping or labels or cutoffs:
            row = Row(mapper(row.cells), row.where, row.original or row.cells)
        yield to_example(row, number)


def with_columns(record: Mapping[str, Any], example: Example) -> dict[str, Any]:
    """A result with the other columns of its row. One whose name is taken becomes `original_NAME`."""
    result = dict(record)
    own = example.original or example.cells
    for column, value in own.items():
        if fold(column) in ("id", "text") and as_text(value) == record[fold(column)]:
            continue
        name = column
        while name in result or name.partition(".")[0] in record or (name != column and name in own):
            name = f"original_{name}"
        result[name] = kept_whole(value)
    return result


def unmapped_cells(example: Example, data: DataConfig) -> dict[str, Any]:
    """A row to write back: with its unnamed columns, and its own values where the settings replaced them."""
    own = example.original or example.cells
    cells = {column: value for column, value in own.items() if is_unnamed(column)} | dict(example.cells)
    for task in (*data.labels, *data.cutoffs):
        source = data.columns.get(find_column(data.columns, task) or task, task)
        if isinstance(source, str) and fold(source) == fold(task) and (theirs := find_column(own, task)):
            ours, *copies = [column for column in cells if fold(column) == fold(task)]
            for copy in (*copies, *({f"original_{ours}"} - own.keys())):
                cells.pop(copy, None)
            cells[ours] = own[theirs]
    return {column: kept_whole(value) for column, value in cells.items()}


def to_example(row: Row, number: int) -> Example:
    identifier, text, knowledge = (_string(row, column) for column in INPUT_COLUMNS)
    return Example(
        id=str(number) if is_blank(identifier) else identifier,
        text=text,
        knowledge=None if is_missing(knowledge) else knowledge,
        cells=row.cells,
        where=row.where,
        original=row.original,
    )


def _string(row: Row, column: str) -> str:
    value = row.cells.get(column)
    if (message := last_message(value)) is not None:
        value = message
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        raise UserError(f"{row.where}: '{column}' must be a string, not {kind}.")
    return within_limit(as_text(value), f"{row.where}: '{column}'")


def within_limit(text: str, what: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UserError(f"{what} has {len(text):,} characters, and may have at most {MAX_TEXT_CHARACTERS:,}.")
    return text


def given_examples(
    texts: Any, knowledge: str | Iterable[str | None] | None, layout: DataConfig | None = None
) -> list[Example]:
    """From strings, or from rows in memory, which are read under `layout`."""
    if isinstance(texts, Iterator):
        texts = list(texts)
    if is_table(texts) or (
        isinstance(texts, list | tuple) and any(isinstance(row, Mapping) for row in texts)
    ):
        if knowledge is not None:
            raise UserError("Rows have their knowledge in a column 'knowledge', and not beside them.")
        return list(read_examples(texts, **(layout or DataConfig()).layout))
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
        values = [values]
    if not isinstance(values, Iterable) or isinstance(values, bytes | dict) or hasattr(values, "columns"):
        raise UserError(f"{name} must be a string or a list of strings, not {type(values).__name__}.")
    strings = []
    for index, value in enumerate(values):
        missing = (
            value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)
        )
        if not (missing or isinstance(value, str)):
            raise UserError(f"{name}[{index}] must be a string, not {type(value).__name__}.")
        strings.append("" if missing else within_limit(str(value), f"{name}[{index}]"))
    return strings
