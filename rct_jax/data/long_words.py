"""Words of over 100 letters, which WordPiece takes for one unknown token, as words that a model can read."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import regex

from rct_jax.data.places import Cleaned, Edit

LONGEST_WORD = 100
"""The most characters of a word that WordPiece reads."""
LONGEST_UNIT = 50
"""The most letters of a unit that a word repeats."""
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
IN_WORD = rf"[^\s\p{{P}}$+<=>^`|~{_UNSPACED}]"
"""A character of a word.

WordPiece parts words at punctuation. In scripts without spaces, a long row of letters is a sentence.
"""
DIGIT_GROUPS = 5
"""The fewest groups of digits that an over-long hash or key has."""
_LONG_WORD = regex.compile(rf"(?<!{IN_WORD}){IN_WORD}{{{LONGEST_WORD + 1},}}")
_ADDRESS_OR_WORD = regex.compile(rf"(?:https?://|www\.)\S++(*SKIP)(*FAIL)|{_LONG_WORD.pattern}")
_LETTER = regex.compile(r"\p{L}")
_DIGITS = re.compile("[0-9]+")
_HEXADECIMAL = re.compile("(?:0x)?[0-9a-fA-F]+")
_STRETCH = re.compile(r"(\w)\1{2,}")
_REPEATS = re.compile(rf"(.{{2,{LONGEST_UNIT}}}?)\1{{2,}}")
_CHUNK = re.compile(rf"\S{{{LONGEST_WORD}}}(?=\S)")
_MOST_STRETCHES = 16
"""The most stretched letters in a single word. With more, the vocabulary is not asked which is double."""


def may_have_long_word(text: str) -> bool:
    """Return whether the text runs for over `LONGEST_WORD` characters without a space.

    The search leaps from space to space.
    """
    start = 0
    while len(text) - start > LONGEST_WORD:
        start = text.rfind(" ", start, start + LONGEST_WORD + 1) + 1
        if not start:
            return True
    return False


class LongWords:
    """Rewrites over-long words for one vocabulary."""

    def __init__(self, count_tokens: Callable[[str], int], cuts: bool) -> None:
        """Take a function that counts a word's tokens, and whether to cut up a word that stays too long."""
        self._count_tokens = count_tokens
        self._cuts = cuts

    def __call__(self, source: Cleaned) -> Cleaned:
        """Return the text with stretched letters shortened, and with spaces between repeated units."""
        return source.edited(self._edits(source.text))

    def _edits(self, text: str) -> Iterator[Edit]:
        """Yield each over-long word's readable form."""
        for match in _ADDRESS_OR_WORD.finditer(text):
            if _LETTER.search(match[0]) and not _is_code(match[0]):
                words = " ".join(filter(None, self._units(self._unstretched(match[0]))))
                yield match.start(), match.end(), _CHUNK.sub(r"\g<0> ", words) if self._cuts else words

    def _unstretched(self, word: str) -> str:
        """Return the word with each stretched letter once, or one twice if the vocabulary prefers that."""
        parts = _STRETCH.split(word)
        single = "".join(parts)
        if len(single) > LONGEST_WORD or len(parts) // 2 > _MOST_STRETCHES:
            return single
        doubles = ["".join(parts[: index + 1] + parts[index:]) for index in range(1, len(parts), 2)]
        double = min(doubles, key=self._count_tokens, default=single)
        token_count = self._count_tokens(double)
        return double if token_count == 1 or token_count < self._count_tokens(single) else single

    def _units(self, word: str) -> Iterator[str]:
        """Yield the word in parts: each repeat of a unit, and what lies between the rows of repeats."""
        done = searched = 0
        while match := _REPEATS.search(word, max(done, searched)):
            unit = match[1]
            start = match.start()
            searched = match.end()
            if not _LETTER.search(unit):  # as in a row of emoji
                continue
            end = searched
            # In "fatidiotidiotidiot", "tidio" repeats as often as "idiot" does.
            shifts = (shift for shift in range(len(unit)) if word.startswith(unit[:shift], end))
            forms = [unit[shift:] + unit[:shift] for shift in shifts]
            best = min(forms, key=self._count_tokens) if start else unit
            shift = forms.index(best)
            yield word[done : start + shift]
            yield from [best] * ((end - start) // len(unit))
            done = end + shift
        yield word[done:]


def _is_code(word: str) -> bool:
    """Return whether a word is a hash or a key: hexadecimal, or letters and digits in no pattern."""
    groups = len(_DIGITS.findall(word))
    if groups and _HEXADECIMAL.fullmatch(word):
        return True
    opening = word[:LONGEST_WORD]
    return groups >= DIGIT_GROUPS and len(set(pairwise(opening))) > LONGEST_UNIT
