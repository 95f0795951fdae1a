"""The rows that the built-in detector is trained on, and those that calibrate it."""

import math
from pathlib import Path
from random import Random

from recipe.corpora import LEFT_OUT, Row, key, left_out, place, published, training_rows
from recipe.misspelling import misspelt
from recipe.probes import probes

PASSES = {
    "civil_comments": 1.6,
    "toxic_spans": 1.2,
    "dynahate": 3,
    "edos": 1.5,
    "convabuse": 2,
    "goemotions": 1.5,
    "toxigen": 1.6,
    "hatexplain": 0.6,
    "contrasts": 1.2,
}
"""How often a row of each corpus is seen in the one epoch."""
MISSPELT = 0.25
"""The share of rows that are misspelt, in both classes alike, so that a misspelling alone says nothing."""
_DEV_SHARE = 0.06
_LONGEST = 500
"""Characters. The label of a longer text may rest on words that training would cut off."""


def mixture(data: Path) -> tuple[list[Row], list[Row]]:
    """The training rows and the dev rows. No text is in two of them, a test split or a left-out corpus."""
    tests = [published(data, *own) for own in (("toxigen", "test"), ("hatexplain", "test"))]
    tests += [left_out(data, name, half) for name in LEFT_OUT for half in ("dev", "test")]
    tests += [probes(half) for half in ("dev", "test")]
    taken = {key(row["text"].replace("<user>", "@user")) for rows in tests for row in rows}
    train, dev, random = [], [], Random(0)
    for name, count in PASSES.items():
        for row in training_rows(data, name):
            text = row["text"]
            if key(text) in taken or len(text) > _LONGEST:
                continue
            taken.add(key(text))
            if place(text, "dev") < _DEV_SHARE and name != "contrasts":
                dev.append(row)
                continue
            for _ in range(math.floor(count + place(text, "passes"))):
                seen = misspelt(text, random) if random.random() < MISSPELT else text
                train.append(row | {"text": seen, "original": text})
    return train, dev
