"""What a cell or a column's name means, however it is spelt."""

import datetime
import decimal
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rct_jax.errors import printable

SURROGATE = re.compile("[\ud800-\udfff]")
# A hyphen before a number, and after no word, is a minus sign.
_SEPARATORS = re.compile(r"[\s_\ufeff\u200b]+|(?<=[^\W_])-|-(?!\d)")
# A spreadsheet would run these as formulas. Apostrophes count too, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"'*-\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
# How R, SQL and spreadsheets write a missing value.
_MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class ClassName(str):
    """A label that its file declares as a class, and may store as a `number`."""

    number: int | None = None


class Nested(dict[str, Any]):
    """An object among a user's cells. A table keeps it as one cell, since any row may bring new keys."""


def kept_whole(value: Any) -> Any:
    return Nested(value) if isinstance(value, dict) else value


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spaces, hyphens and underscores: `Toxic Type` equals `toxic_type`."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold()


def find_column(cells: Iterable[str], name: str) -> str | None:
    """The column of that name, or else one that differs from it only as `fold` allows."""
    if name in cells:
        return name
    return next((column for column in cells if fold(column) == fold(name)), None)


def split_named(name: str) -> str | None:
    """train, dev or test, for any of their usual names."""
    return _SPLITS.get(fold(name))


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip() or not value.replace("\ufeff", "").replace("\u200b", "").strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_missing(value: Any) -> bool:
    """Whether a label or knowledge cell stands for no value. A text or an id never does."""
    return is_blank(value) or (isinstance(value, str) and value.strip().lower() in _MISSING)


def as_text(value: Any) -> str:
    """A single value as a person would type it: 7.0 is `7`, and a missing value is empty."""
    if isinstance(value, str):
        # Half an emoji, as a cut-off post can hold, is not valid text for any tokenizer or file.
        return SURROGATE.sub("\ufffd", value)
    if is_blank(value):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def plain(value: Any) -> Any:
    """A value from NumPy, Arrow, pandas or a workbook, in the types that JSON has."""
    if value is None or type(value) in (str, int, bool, ClassName):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(str(value) if isinstance(value, np.datetime64) else value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return str(value)


def guard_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run on opening a CSV file."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    """The inverse of `guard_formula`."""
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def listing(names: Iterable[str], most: int = 30) -> str:
    """Names for a message, cut short if they are many or long."""
    shown = [name if len(name) <= 40 else f"{name[:37]}..." for name in names]
    return printable(", ".join(shown[:most])).replace("\n", "\\n") + (", ..." if len(shown) > most else "")
