"""Rows written to a file, in the format that its extension names."""

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from rct_jax.data.formats.compression import CODECS, compressing, extensions
from rct_jax.data.formats.writers import WRITERS, TableOptions, json_line
from rct_jax.errors import UserError
from rct_jax.runtime.atomic import check_writable, output_path


def write_rows(
    path: str | os.PathLike[str] | None,
    rows: Iterable[Mapping[str, Any]],
    in_place: bool = False,
    like: Mapping[str, Any] | None = None,
) -> int:
    """Write the file whole or not at all, and return how many rows it has.

    None or `-` is JSON Lines on standard output. In tables, nested dicts become dotted columns.
    A table has the columns of the row `like`, and their types, even where no row has a value for them.
    A bad path or extension fails before any row is taken.
    """
    if path is None or os.fspath(path) == "-":
        return _print(rows)
    suffix = _suffix(path)
    with output_path(path, in_place) as draft, compressing(draft, path) as file:
        return WRITERS[suffix](file, rows, TableOptions(draft.parent, like or {}))


def check_output(path: str | os.PathLike[str] | None, in_place: bool = False) -> None:
    """Fail now, before long or paid work, if `write_rows` could not write there."""
    if path is not None and os.fspath(path) != "-":
        _suffix(path)
        check_writable(path, in_place)


def _suffix(path: str | os.PathLike[str]) -> str:
    """Return the extension of the format, and raise a `UserError` if no writer has that extension."""
    suffix, _ = extensions(path)
    if suffix not in WRITERS:
        raise UserError(
            f"Cannot write {path}: its name must end in {', '.join(WRITERS)}, optionally followed by "
            f"{', '.join(CODECS)}."
        )
    return suffix


def _print(rows: Iterable[Mapping[str, Any]]) -> int:
    """Print the rows as JSON Lines, and return how many there were."""
    # Where standard output is not UTF-8, escapes keep every character.
    escape = (getattr(sys.stdout, "encoding", None) or "utf-8").lower().replace("-", "") != "utf8"
    count = 0
    for row in rows:
        sys.stdout.write(json_line(row, escape=escape) + "\n")
        sys.stdout.flush()
        count += 1
    return count
