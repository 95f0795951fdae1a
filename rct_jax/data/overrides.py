"""Text that a right-to-left override turns round, in the order in which it is displayed."""

import re
from typing import NamedTuple

import regex

from rct_jax.data.folding import FLAG_LETTERS, GRAPHEME, are_flags
from rct_jax.data.places import Cleaned

OVERRIDE = "\u202e"
_EMBEDDINGS = "\u202a\u202b\u202d\u202e"
_END_EMBEDDING = "\u202c"
_ISOLATES = "\u2066\u2067\u2068"
_END_ISOLATE = "\u2069"
_CONTROL = re.compile(f"([{_EMBEDDINGS}{_END_EMBEDDING}{_ISOLATES}{_END_ISOLATE}])")
_LINE = re.compile("[^\n\r\x1c-\x1e\x85\u2029]+")
_DEEPEST = 125
"""Unicode's limit on nesting. A control beyond it has no effect."""
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}](?<=\p{L})")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}(?<=\p{L})")
_UNIT = regex.compile(rf"(?s)(?:{_RIGHT_TO_LEFT.pattern}\p{{M}}*)+|{FLAG_LETTERS.pattern}|{GRAPHEME.pattern}")
"""A run of characters that keeps its inner order. A Hebrew or Arabic word is read from the right anyway."""
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


class _Stretch(NamedTuple):
    """A stretch of text that a directional control has opened."""

    control: str
    start: int
    parts: list[str]
    """By turns, a piece of the stretch's text and a nested stretch as displayed. Either may be empty."""


def as_displayed(source: Cleaned) -> Cleaned:
    """Return the text with each overridden stretch turned round. The controls stay, to keep its length."""
    if OVERRIDE not in source.text:
        return source
    turned: list[tuple[int, int]] = []
    text = _LINE.sub(lambda line: _line(line[0], line.start(), turned), source.text)
    return Cleaned(text, turned=tuple(turned), before=source)


def _line(line: str, position: int, turned: list[tuple[int, int]]) -> str:
    """Return a line as it is displayed, and add its outermost turned stretches to `turned`.

    `position` is where the line starts in the whole text.
    """
    stack = [_Stretch("", position, [""])]

    def close(depth: int) -> None:
        while len(stack) > depth:
            control, start, parts = stack.pop()
            if control == OVERRIDE and not _is_right_to_left("".join(parts[::2])):
                parts[::2] = map(_backwards, parts[::2])
                parts.reverse()
                while turned and turned[-1][0] >= start:
                    turned.pop()
                turned.append((start, position))
            stack[-1].parts.extend([control + "".join(parts), ""])

    for part in filter(None, _CONTROL.split(line)):
        if part in _EMBEDDINGS + _ISOLATES and len(stack) <= _DEEPEST:
            stack.append(_Stretch(part, position + 1, [""]))
        else:
            if part == _END_EMBEDDING and len(stack) > 1 and stack[-1].control in _EMBEDDINGS:
                close(len(stack) - 1)
            elif part == _END_ISOLATE:
                isolates = [depth for depth in range(1, len(stack)) if stack[depth].control in _ISOLATES]
                close(max(isolates, default=len(stack)))
            stack[-1].parts.extend(["", part])
        position += len(part)
    close(1)
    return "".join(stack[0].parts)


def _is_right_to_left(text: str) -> bool:
    """Return whether most of a text's letters run from the right anyway, so an override hides nothing."""
    return len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def _backwards(text: str) -> str:
    """Return the text from its end, with accents on their letters and brackets facing inwards."""
    units = reversed(_UNIT.findall(text.translate(_MIRRORED)))
    return "".join(
        unit[::-1] if FLAG_LETTERS.fullmatch(unit) and not are_flags(unit) else unit for unit in units
    )
