"""The rows that each built-in model is trained on, and those that calibrate it."""

import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

from recipe.corpora import (
    LEFT_OUT,
    LEFT_OUT_FOREIGN,
    WRITTEN,
    Row,
    key,
    left_out,
    place,
    published,
    training_rows,
)
from recipe.misspelling import misspelt
from recipe.padding import Padding
from recipe.probing import all_probes

MODELS = ("english", "multilingual")
PASSES = {
    "civil_comments": (2.2, 0.6),
    "toxic_spans": (1.5, 0.5),
    "dynahate": (3, 1.4),
    "edos": (1.5, 0.8),
    "convabuse": (2, 0.6),
    "goemotions": (1.5, 0.4),
    "toxigen": (2, 0.6),
    "hatexplain": (0.8, 0.25),
    "hatemoji": (1.2, 0.8),
    "paradetox": (0.8, 0.6),
    "zh_cold": (0, 0.7),
    "de_gahd": (0, 1),
    "de_germeval": (0, 1.5),
    "fr_mlma": (0, 0.7),
    "ar_mlma": (0, 1.3),
    "ru_distorted": (0, 2),
    "ko_curse": (0, 1),
    "en_messages": (3.5, 1.5),
    "foreign_messages": (0.4, 2.3),
    "en_groups": (0.9, 0.6),
    "en_everyday": (1.4, 0.6),
    "foreign_grammars": (0.1, 1),
    "en_idioms": (1.5, 0),
}
"""How often each of the MODELS sees a source's row in its one epoch."""
_WHOLE_COMMENT_PASSES = 2.5
"""A grammar's whole comment counts so many times more than one of the many draws from a frame."""
_LATIN = ("en", "es", "fr", "de", "it", "pt", "nl", "pl")
"""The English model sees a little of these, as a few words in one of them can be taken for English."""
_MISSPELT = {"english": 0.2, "multilingual": 0.12}
_PADDED = {"english": 0.22, "multilingual": 0.12}
"""The shares of rows that are misspelt and padded. Both classes are, so that neither change says anything."""
_DEV_SHARE = 0.06
_LONGEST = 500
"""Characters. The label of a longer text may rest on words that lie outside a window."""


def mixture(data: Path, model: str) -> tuple[list[Row], list[Row]]:
    """Return the training rows and the dev rows. A training row has its unchanged text as `original`."""
    column = MODELS.index(model)
    rows = [
        row
        for row in _distinct_rows(data)
        if PASSES[row["source"]][column] and (model == "multilingual" or row["language"] in _LATIN)
    ]
    dev = list(filter(_is_held_out, rows))
    rows = [row for row in rows if not _is_held_out(row)]
    padding = Padding(rows)
    random = Random(0)
    train = []
    for row in rows:
        passes = PASSES[row["source"]][column] * (_WHOLE_COMMENT_PASSES if row["whole"] else 1)
        for _ in range(math.floor(passes + place(row["text"], "passes"))):
            text = misspelt(row["text"], random) if random.random() < _MISSPELT[model] else row["text"]
            if padded := random.random() < _padded_share(model, row):
                text = padding(text, row["language"], random)
            train.append(row | {"text": text, "original": row["text"], "padded": padded})
    return train, dev


def _padded_share(model: str, row: Row) -> float:
    """Return how often a row is padded. An English threat is more often, as it may have no rude word."""
    return _PADDED[model] * (2 if model == "english" and row["threat"] else 1)


def _is_held_out(row: Row) -> bool:
    return row["source"] not in WRITTEN and place(row["text"], "dev") < _DEV_SHARE


def _distinct_rows(data: Path) -> Iterator[Row]:
    """Yield each text once, unless it is in a test split, a left-out corpus or the probes."""
    measured = published(data, "toxigen", "test") + published(data, "hatexplain", "test")
    for half in ("dev", "test"):
        measured += all_probes(half)
        measured += [row for name in LEFT_OUT + LEFT_OUT_FOREIGN for row in left_out(data, name, half)]
    taken = {key(row["text"].replace("<user>", "@user")) for row in measured}
    for name in PASSES:
        for row in training_rows(data, name):
            if key(row["text"]) not in taken and len(row["text"]) <= _LONGEST:
                taken.add(key(row["text"]))
                yield row
