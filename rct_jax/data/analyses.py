"""Analyses that are kept apart from their texts, and are joined to rows by each text's digest.

The package ships such analyses for ToxiGen, HateXplain and ToxiCN. A large language model wrote them, without
seeing a label. Their files hold digests in place of texts, since we may not pass the corpora on.
"""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rct_jax.config.settings import SHIPPED
from rct_jax.data.examples import to_example
from rct_jax.data.formats.cells import as_text, is_blank
from rct_jax.data.formats.tables import Row, having, read_rows
from rct_jax.errors import UserError
from rct_jax.schema import Example

log = logging.getLogger(__name__)

SHIPPED_FOLDER = Path(__file__).with_name("shipped_knowledge")
_DIGEST_LENGTH = 16
"""The hexadecimal digits of SHA-256 that a digest keeps."""
_DIGEST = re.compile(f"[0-9a-f]{{{_DIGEST_LENGTH}}}")
_JOINED_COLUMNS = ("knowledge", "knowledge_status", "knowledge_source")
"""The columns that a row gains. A file's `verdict` is not among them, so that no model can learn from it."""

Analyses = Mapping[str, Mapping[str, Any]]
"""The cells of each analysis, by the digest of its text."""


def digest_of(text: str) -> str:
    """Return a text's digest, which does not depend on its case or its white space."""
    key = " ".join(text.split()).lower().encode("utf-8", "replace")
    return hashlib.sha256(key).hexdigest()[:_DIGEST_LENGTH]


def read_analyses(source: str) -> Analyses:
    """Return the analyses that a value of `data.knowledge` names. A file is read again only if it changes."""
    if source == SHIPPED:
        return _shipped()
    path = Path(source).expanduser()
    if not path.is_file():
        raise UserError(
            f"data.knowledge: there is no file {source}. Name a file of analyses, {SHIPPED} for those that "
            "come with rct-jax, or null for none."
        )
    status = path.stat()
    return _users_file(path.resolve(), status.st_mtime_ns, status.st_size)


def with_analyses(
    rows: Iterable[Example], source: str | None, *, report_as: str | None = None
) -> Iterator[Example]:
    """Yield the rows, and give each one that has no knowledge the analysis of its text, if there is one.

    Args:
        rows: The rows to join.
        source: The value of `data.knowledge`. With None, the rows stay as they are.
        report_as: What the log calls the rows when it counts those that were not joined. By default
            nothing is logged.
    """
    if source is None:
        yield from rows
        return
    analyses = read_analyses(source)
    counts = Counter[str]()
    first_unmatched = None
    for row in rows:
        if row.knowledge is not None:
            counts["kept"] += 1
        elif analysis := analyses.get(digest_of(row.text)):
            # A status or a source that the row has is that of an earlier request, and must go.
            columns = [column for column in _JOINED_COLUMNS if column in analysis or column in row.cells]
            cells = {**row.cells, **{column: analysis.get(column) for column in columns}}
            row = replace(row, knowledge=analysis["knowledge"], cells=cells)
        elif not is_blank(row.text):
            counts["unmatched"] += 1
            first_unmatched = first_unmatched or row.where
        yield row
    if report_as and counts["kept"]:
        log.info(f"{counts['kept']:,} rows of {report_as} came with knowledge, and keep it.")
    if report_as and counts["unmatched"]:
        log.warning(
            f"Texts of {report_as} that have no analysis in data.knowledge ({source}): "
            f"{counts['unmatched']:,} (first: {first_unmatched})."
        )


@cache
def _shipped() -> Analyses:
    log.info(
        "The shipped knowledge is model-written, by an LLM that may have met these corpora in its training. "
        "ToxiCN's is of use only under that corpus's non-commercial terms."
    )
    return _read(*sorted(SHIPPED_FOLDER.glob("*.jsonl.gz")))


@lru_cache(maxsize=1)
def _users_file(path: Path, modified: int, size: int) -> Analyses:
    """Return a file's analyses. Its time and size are arguments only so that they key the cache."""
    if not (analyses := _read(path)):
        raise UserError(f"data.knowledge: {path} holds no analysis.")
    return analyses


def _read(*paths: Path) -> Analyses:
    """Return the analyses of these tables. Where a text has several, the first whole one counts."""
    analyses: dict[str, Mapping[str, Any]] = {}
    for path in paths:
        rows = read_rows(path, header=("knowledge",), known=("digest", "text", "verdict", *_JOINED_COLUMNS))
        for row in having(rows, ("digest", "text"), str(path)):
            example = to_example(row, 0)
            if example.knowledge is not None and row.cells.get("knowledge_status") != "truncated":
                analyses.setdefault(_digest_in(row, example), {**row.cells, "knowledge": example.knowledge})
    return analyses


def _digest_in(row: Row, example: Example) -> str:
    """Return the digest of an analysis's text if the row has that, and else the digest that it states."""
    if not is_blank(example.text):
        return digest_of(example.text)
    digest = as_text(row.cells.get("digest")).strip().lower()
    if not _DIGEST.fullmatch(digest):
        raise UserError(
            f"{row.where}: an analysis needs its text, or a digest of {_DIGEST_LENGTH} hexadecimal digits. "
            "A spreadsheet may have turned a digest into a number."
        )
    return digest
