"""The JSON files that rct-jax keeps for itself. Each holds the number of its format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.atomic import write_text


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


@contextmanager
def reading(source: Path | Any, newest: int, name: object, advice: str = "") -> Iterator[Any]:
    """Yield a file's values, or those given. Whatever the block finds amiss in them is reported as damage."""
    try:
        values = json.loads(source.read_bytes()) if isinstance(source, Path) else source
        if values["format"] > newest:
            raise UserError(f"{name} has format {values['format']}, from a newer rct-jax. Upgrade it.")
        yield values
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{name} is damaged.{advice}") from None
