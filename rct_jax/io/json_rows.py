"""JSON and JSON Lines. A list of rows is read one row at a time, however it is laid out."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.cells import find_column
from rct_jax.io.nested import chat_of
from rct_jax.io.row import MAX_DOCUMENT_SIZE, MAX_ROW_CHARACTERS, Row, too_deep, too_large
from rct_jax.io.text import Text

_CONTENT = re.compile(r"[^\s\x1a]")
_OPENING = re.compile(
    r'\s*(?:\{\s*(?:"(?:[^"\\\n]|\\.)*"\s*:|\}\s*\n)|\[\s*(?:\{\s*["}]|"[^\n]*?"\s*[,\]]|\]\s*$))'
)
# JSON's \uXXXX spells a character in up to twelve.
_MAX_ROW_SOURCE = 12 * MAX_ROW_CHARACTERS


def looks_like_json(text: Text) -> bool:
    """A line of prose may open as JSON does, but then goes on otherwise."""
    if not _OPENING.match(text.head):
        return False
    line = text.head.lstrip().partition("\n")[0].rstrip()
    try:
        rest = line[json.JSONDecoder().raw_decode(line)[1] :].lstrip()
    except json.JSONDecodeError as error:
        # Broken off by the line's end, or damaged in an object, it is still meant as JSON.
        return error.pos >= len(line) - 8 or "string" in error.msg or line.lstrip("[ ").startswith("{")
    except (ValueError, RecursionError):
        return True
    return rest[:1] in ("", ",", "{", "[", "\x1a")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        for key, value in pairs:
            if value != result[key]:
                raise ValueError(f"the key '{key}' is there twice")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=lambda _: None)


class _Scanner:
    """Takes JSON values from the front of a text, holding little more than one of them."""

    def __init__(self, text: Text) -> None:
        self._name = text.name
        self._pieces = text.pieces()
        self._buffer = ""
        self._at = 0
        self._line = 1

    @property
    def where(self) -> str:
        return f"{self._name}, line {self._line}"

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (match := _CONTENT.search(self._buffer, self._at)):
            self._advance(len(self._buffer))
            if not self._extend(1):
                return ""
        self._advance(match.start())
        return match.group()

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self, limit: int) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                held = len(self._buffer) - self._at
                unfinished = error.pos >= len(self._buffer) - 12 or error.msg.startswith("Unterminated")
                if unfinished and held > limit:
                    raise self._too_large(limit) from None
                if unfinished and self._extend(min(held, limit - held + 1)):
                    continue
                line = self._line + self._buffer[self._at : error.pos].rstrip().count("\n")
                reason = error.msg.removesuffix(" starting at").removesuffix(" at")
                raise UserError(f"{self._name}, line {line} is not valid JSON: {reason}.") from None
            except RecursionError:
                raise too_deep(self.where) from None
            except UserError:
                raise
            except ValueError as error:
                raise UserError(f"{self.where}: {str(error).split(':')[0]}.") from None
            self._advance(end)
            return value

    def _too_large(self, limit: int) -> UserError:
        if limit != MAX_DOCUMENT_SIZE:
            return too_large(self.where)
        return UserError(
            f"{self.where}: one JSON object may hold at most {limit:,} characters. "
            "Save the rows as a list or as JSON Lines."
        )

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _extend(self, wanted: int) -> bool:
        parts = []
        for _, piece in self._pieces:
            parts.append(piece)
            wanted -= len(piece)
            if wanted <= 0:
                break
        if parts:
            self._buffer = "".join([self._buffer[self._at :], *parts])
            self._at = 0
        return bool(parts)


def read_document(text: Text) -> Any:
    """A whole file as one JSON value."""
    return _Scanner(text).value(MAX_DOCUMENT_SIZE)


def read_json(text: Text, names: Sequence[str], *, lines: bool) -> Iterator[Row]:
    """With `lines`, an object is always a row. Otherwise a file's only object may wrap the rows."""
    scanner = _Scanner(text)
    first = not lines
    while scanner.peek():
        where = scanner.where
        if scanner.skip("["):
            yield from _list(scanner, text.name, names)
        else:
            value = scanner.value(MAX_DOCUMENT_SIZE if first else _MAX_ROW_SOURCE)
            wrapped = _unwrap(value, names, text.name) if first and not scanner.peek() else None
            if wrapped is None:
                yield _row(value, where, names)
            for number, inner in enumerate(wrapped or (), 1):
                yield _row(inner, f"{text.name}, row {number}", names)
        scanner.skip(",")
        first = False


def _list(scanner: _Scanner, name: str, names: Sequence[str]) -> Iterator[Row]:
    number = 0
    while not scanner.skip("]"):
        if not scanner.peek():
            raise UserError(f"{name} ends after row {number}, before its list is closed. Is it cut short?")
        number += 1
        yield _row(scanner.value(_MAX_ROW_SOURCE), f"{name}, row {number}", names)
        if not scanner.skip(",") and scanner.peek() not in ("]", ""):
            raise UserError(f"{scanner.where} is not valid JSON: a comma is missing after row {number}.")


def _row(value: Any, where: str, names: Sequence[str]) -> Row:
    if isinstance(value, dict):
        return Row(value, where)
    if isinstance(value, str) and "text" in (names or ["text"]):
        return Row({"text": value}, where)
    raise UserError(f'{where}: a row must be an object, such as {{"{(names or ["text"])[-1]}": ...}}.')


def _unwrap(value: Any, names: Sequence[str], source: str) -> list[Any] | None:
    """The rows inside an object, as web APIs and pandas write them. None if it is itself a row."""
    if not isinstance(value, dict) or not value:
        return None
    values = list(value.values())

    def holds_names(item: Any) -> bool:
        return isinstance(item, dict) and (not names or any(find_column(item, name) for name in names))

    lists = (item for own in values if isinstance(own, list) for item in own)
    if "text" in names and chat_of(value) is not None and not any(map(holds_names, lists)):
        return None
    if names and holds_names(value):
        if all(isinstance(column, dict) for column in values):
            index = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in value.items()} for key in index]
        # A lone row whose own cell is a list, such as a chain, is no table of columns.
        if "text" in names and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*values, strict=True)]
        for key, inner in value.items():
            if isinstance(inner, list) and any(map(holds_names, inner)):
                raise UserError(
                    f"{source} may be one row, or hold its rows in '{key}'. Save the rows as a list."
                )
        return None
    columns = value.get("columns")
    data = value.get("data")
    if isinstance(columns, list) and isinstance(data, list):
        if all(isinstance(cells, list) and len(cells) == len(columns) for cells in data):
            return [dict(zip(map(str, columns), cells, strict=True)) for cells in data]
        return None
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    tables = [table for table in tables if any(map(holds_names, table))] or tables
    if len(tables) == 1:
        return tables[0]
    return values if all(map(holds_names, values)) else None
