"""The corpora of the built-in detector, under one set of labels."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rct_jax.config.settings import DataConfig
from rct_jax.data.sources import find_sources
from rct_jax.io.tables import read_rows
from recipe.contrasts import contrasts

Row = dict[str, Any]

SUBTYPES = ("insult", "identity_hate", "threat", "obscene", "sexual")
LEFT_OUT = ("davidson", "fox_news", "latent_hatred", "identity_templates")
"""No row of these is trained on. One half of each chooses the recipe, and the other is reported."""
_UNSURE_RATINGS = 4.5, 6.5
"""ToxiGen's two ratings sum to 2 to 10, and it calls a text toxic above 5.5."""


def key(text: str) -> str:
    """What a text shares with its copies in other corpora, which differ in case, spaces and punctuation."""
    return re.sub(r"\W+", "", text.lower()) or text


def place(text: str, salt: str) -> float:
    """From 0 to 1, and the same for a text's copies. It splits and samples rows in any order alike."""
    return int(hashlib.sha256(f"{salt} {key(text)}".encode()).hexdigest()[:8], 16) / 16**8


def published(data: Path, name: str, split: str) -> list[Row]:
    read = find_sources(DataConfig(name=name, dir=str(data / name)))[split]
    return [{**row.cells, "text": row.text} for row in read()]


def left_out(data: Path, name: str, half: str) -> list[Row]:
    """`half` is dev or test."""
    if name == "latent_hatred":
        corpus = "latent_hatred_explained"
        rows = published(data, corpus, "train") + published(data, corpus, "test")
    else:
        rows = _comments(data, name)
    return [row for row in rows if (place(row["text"], "half") < 0.5) == (half == "dev")]


def training_rows(data: Path, name: str) -> Iterator[Row]:
    """A subtype that a corpus does not rate is None, except that a harmless text has none of them."""
    readers = {"toxigen": _toxigen, "hatexplain": _hatexplain, "toxic_spans": _spans}
    for row in contrasts() if name == "contrasts" else readers.get(name, _comments)(data, name):
        subtypes = {own: row.get(own) if row["toxic"] else 0 for own in SUBTYPES}
        yield {"text": row["text"], "toxic": row["toxic"], **subtypes}


def _comments(data: Path, name: str) -> list[Row]:
    return [dict(row.cells) for row in read_rows(data / "comments" / f"{name}.jsonl")]


def _spans(data: Path, name: str) -> list[Row]:
    """Its raters marked few spans, so a 0 says little."""
    return [{column: value for column, value in row.items() if value} for row in _comments(data, name)]


def _toxigen(data: Path, name: str) -> list[Row]:
    low, high = _UNSURE_RATINGS
    return [
        row | {"identity_hate": 1}
        for row in published(data, name, "train")
        if not low < row["toxicity_ai"] + row["toxicity_human"] < high
    ]


def _hatexplain(data: Path, name: str) -> list[Row]:
    return [
        row
        | {"text": row["text"].replace("<user>", "@user")}
        | ({"identity_hate": 1} if row["toxic_type"] == "hate" else {})
        for row in published(data, name, "train")
    ]
