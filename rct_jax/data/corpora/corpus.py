"""What the package knows of a corpus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rct_jax.errors import UserError
from rct_jax.io.cells import find_column
from rct_jax.io.tables import Row

SplitReader = Callable[[], Iterator[Row]]


@dataclass(frozen=True, slots=True)
class Corpus:
    name: str
    targets: tuple[str, ...]
    """The labels of the target task."""
    groups: tuple[str, ...]
    """The same groups as an LLM prompt names them."""
    files: str
    """The files that its authors publish, for messages."""
    find: Callable[[Path], dict[str, SplitReader]]
    """The splits that a folder holds in the authors' format. Their rows come out in ours."""
    language: Literal["en", "zh"] = "en"
    several_targets: bool = True


def locate(folder: Path, name: str, subfolders: Sequence[str] = ()) -> Path | None:
    """A file in the folder itself, or where a clone of the authors' repository has it."""
    return next((path for sub in ("", *subfolders) if (path := folder / sub / name).is_file()), None)


def additions(row: Row) -> dict[str, Any]:
    """The ids and knowledge that a user has added to the authors' file."""
    return {
        name: row.cells[column] for name in ("id", "knowledge") if (column := find_column(row.cells, name))
    }


def malformed(row: Row, column: str, corpus: str, value: Any) -> UserError:
    return UserError(f"{row.where}: '{column}' is {str(value)[:60]!r}, which {corpus} does not use.")
