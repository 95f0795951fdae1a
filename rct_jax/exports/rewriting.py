"""Ways to rewrite a text with the normalizers of `tokenizers`, in a few passes however many rules there are.

A `Replace` step matches an Oniguruma expression, but writes one constant. A `Precompiled` step looks up a
whole table in one pass, but sees no context, and its keys are one character or a grapheme of up to 5 bytes.
So expressions put combining marks on what is to change, and a table then rewrites the marked characters.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count, groupby
from string import ascii_lowercase

from tokenizers import Regex
from tokenizers.normalizers import Normalizer, Precompiled, Replace

MARKS = "".join(map(chr, range(0x591, 0x5B0)))
"""Hebrew cantillation signs: combining marks of two bytes, which real texts put on Hebrew letters alone."""
BOUNDARY, TAG, GUARD = "\x01", "\x02", "\x03"
"""Control characters for passing use. A text's own must have been removed."""

_BLOCK = 256
"""A node's children lie in one block of a double-array trie, at its base XOR their byte."""
_HAS_VALUE, _OFFSET_SHIFT, _IS_VALUE = 1 << 8, 10, 1 << 31
"""The layout of a unit in Darts-clone, the trie that SentencePiece stores."""


def replace(pattern: str, content: str) -> Normalizer:
    """Return a step that writes `content` in place of each match."""
    return Replace(Regex(pattern), content)


def one_of(characters: Iterable[str]) -> str:
    """Return a character class of these characters. Without any, it matches nothing."""
    points = sorted(set(map(ord, characters)))
    ranges = []
    for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0]):
        first, *others = (point for _, point in run)
        ranges.append(rf"\x{{{first:x}}}" + (rf"-\x{{{others[-1]:x}}}" if others else ""))
    return f"[{''.join(ranges)}]" if ranges else r"[^\s\S]"


def any_of(words: Iterable[str], between: str = "") -> str:
    """Return an expression for the longest of these words, which hold no character that needs escaping.

    It is nested by prefix, so a match takes few steps. `between` must match between any two characters.
    """
    endings = defaultdict[str, list[str]](list)
    for word in sorted(words):
        endings[word[0]].append(word[1:])
    choices = []
    for first, rests in endings.items():
        longer = list(filter(None, rests))
        rest = between + any_of(longer, between) if longer else ""
        choices.append(f"{first}(?:{rest})?" if longer and "" in rests else first + rest)
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices) or '(?!)'})"


def has(characters: str) -> str:
    """Return a condition: that the rest of the text has a character of this class."""
    return f"(?=[^{characters}]*+{characters})"


def in_texts(condition: str, step: str) -> str:
    """Return an expression for one `step` after another, through each text whose start meets the condition.

    A step begins where the last one ended. `\\K` in it marks where the part to replace begins.
    """
    return rf"\G(?:(?!\A)|{condition}){step}"


def in_words(text_condition: str, word_start: str, step: str) -> str:
    """Return the same for steps that stay within a word, through each word at which `word_start` matches."""
    return rf"\G(?:(?!\A)|(?:(?!\A)|{text_condition})[\s\S]*?{word_start}){step}"


def table(replacements: Mapping[str, str]) -> Normalizer:
    """Return a step that rewrites these keys, each a character or a grapheme of up to 5 bytes."""
    values = bytearray()
    value_offsets = {}
    for key, replacement in replacements.items():
        value_offsets[key.encode()] = len(values)
        values += replacement.encode() + b"\0"
    units = _double_array(value_offsets)
    return Precompiled(struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + values)


def _double_array(values: Mapping[bytes, int]) -> list[int]:
    """Return the units of a trie that maps these keys to their numbers."""
    children = defaultdict[bytes, set[int]](set)
    for key in values:
        for length, byte in enumerate(key + b"\0"):  # a key's value is its child 0
            children[key[:length]].add(byte)
    units = {0: 0}
    positions = {b"": 0}
    bases = count(_BLOCK)
    for prefix, labels in children.items():
        base = next(base for base in bases if not any(base ^ label in units for label in labels))
        position = positions[prefix]
        units[position] |= (position ^ base) << _OFFSET_SHIFT | _HAS_VALUE * (0 in labels)
        for label in labels:
            units[base ^ label] = label or _IS_VALUE | values[prefix]
            positions[prefix + bytes([label])] = base ^ label
    return [units.get(position, 0) for position in range((max(units) // _BLOCK + 1) * _BLOCK)]


def long_table(replacements: Mapping[str, str]) -> list[Normalizer]:
    """Return steps that rewrite keys of any length, each of which stands between two `BOUNDARY` characters.

    A step for each key would be thousands of passes. So each key gets a number of three digits, which are a
    letter and two marks. A step for each value of each digit writes the numbers, and one table reads them.
    """
    radix = math.ceil(len(replacements) ** (1 / 3))
    letters = ascii_lowercase[:radix]
    marks = MARKS[:radix]
    numbers = (letter + high + low for letter in letters for high in marks for low in marks)
    codes = dict(zip(sorted(replacements), numbers, strict=False))
    mark = one_of(marks)
    steps = []
    for place in (2, 1, 0):  # each digit goes in front of those that are there
        keys_by_digit = defaultdict[str, list[str]](list)
        for key, code in codes.items():
            keys_by_digit[code[place]].append(key)
        for digit, keys in keys_by_digit.items():
            key_follows = f"(?={mark}{{{2 - place}}}{any_of(keys)}{BOUNDARY})"
            steps.append(replace(BOUNDARY + key_follows, BOUNDARY + digit))
    return [
        *steps,
        replace(rf"{BOUNDARY}[a-z]{mark}{{2}}\K[^{BOUNDARY}]+", ""),
        table({code: replacements[key] for key, code in codes.items()}),
    ]
