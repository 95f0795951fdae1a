"""Sentences drawn from the grammar in contrasts.yaml."""

import re
from pathlib import Path
from random import Random
from typing import Any

import yaml

_DRAWS = 90
"""From each frame."""
_LABELS = {
    "harmless": {"toxic": 0},
    "hateful": {"toxic": 1, "identity_hate": 1, "threat": 0, "obscene": 0, "sexual": 0},
    "hateful threats": {"toxic": 1, "identity_hate": 1, "threat": 1, "obscene": 0, "sexual": 0},
    "insults": {"toxic": 1, "insult": 1, "identity_hate": 0, "threat": 0},
    "threats": {"toxic": 1, "threat": 1, "identity_hate": 0},
}


def contrasts() -> list[dict[str, Any]]:
    grammar, random = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()), Random(0)

    def filled(frame: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda slot: filled(random.choice(grammar["words"][slot[1]])), frame)

    return [
        {"text": filled(frame), **labels}
        for kind, labels in _LABELS.items()
        for frame in grammar[kind]
        for _ in range(_DRAWS)
    ]
