"""The ways in which people misspell a word, by accident or to get past a filter."""

import re
from random import Random

_WORD = re.compile(r"[A-Za-zÀ-žА-я]{4,}")
_DIGITS = dict(zip("aeiost", "431057", strict=True)) | {"l": "1"}
_SIGNS = {"a": "@", "i": "!", "s": "$"}
_PLAIN = frozenset(
    "that this with they them their there have were from what when will would should could about been "  # noqa: SIM905
    "just than then these those your some very which because into also does being people".split()
)
"""Nobody hides these."""


def misspelt(text: str, random: Random) -> str:
    """With one or two of its words changed."""
    words = [match for match in _WORD.finditer(text) if match[0].lower() not in _PLAIN]
    chosen = random.sample(words, min(len(words), 1 + (len(words) > 6)))
    for match in sorted(chosen, key=lambda own: -own.start()):
        text = text[: match.start()] + _changed(match[0], random) + text[match.end() :]
    return text


def _changed(word: str, random: Random) -> str:
    at = random.randrange(1, len(word) - 1)
    head = word[:at]
    letter = word[at]
    tail = word[at + 1 :]
    return random.choice(
        [
            head + tail,
            head + tail[0] + letter + tail[1:],
            head + letter * random.randint(2, 4) + tail,
            head + "*" + tail,
            _swapped(word, _DIGITS, random),
            _swapped(word, _SIGNS, random),
            random.choice("  .-").join(word),
        ]
    )


def _swapped(word: str, others: dict[str, str], random: Random) -> str:
    return "".join(others.get(letter, letter) if random.random() < 0.5 else letter for letter in word)
