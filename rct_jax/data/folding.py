"""Letters in disguise, as the plain letters that a person takes them for."""

import re
import unicodedata
from collections import Counter
from functools import cache

import regex

from rct_jax.data.places import Cleaned
from rct_jax.first_use import FIRST_USE

INVISIBLE = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\u2800]--\s]"
JOINERS = r"[\u200c\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]"
GRAPHEME = regex.compile(r".(?:[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]|\u200d.){0,16}")
"""Near enough. `\\X` takes quadratic time on a row of flags."""
CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
# NFKC would also rewrite what ordinary texts hold, and vocabularies know: ½, ™, an ellipsis, Thai's vowel am.
_ORDINARY = r"\xa1-\xff\p{No}[\p{Extended_Pictographic}--\u24c2][\p{Dt=Compat}--\p{Latin}]"
_CJK_PUNCTUATION = r"[[\ufe10-\ufe6f\uff01-\uff65]--[\p{L}\p{N}]]"
_STYLED = {
    False: regex.compile(rf"(?V1)[^{_ORDINARY}]+"),
    True: regex.compile(rf"(?V1)[^{_ORDINARY}{_CJK_PUNCTUATION}]+"),
}
"""By whether the text is Chinese, Japanese or Korean, whose punctuation is full-width by right."""
_FRAMED = re.compile(
    r"(?:^LATIN .*SMALL CAPITAL|(?:SQUARED|CIRCLED|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])$"
)
DECORATION = regex.compile(r"(?<=[\p{Latin} -~])(?:\p{M}{3,}|[\u0305\u0332-\u0338\u20d0-\u20e2]\p{M}*)")
"""Strokes through letters, and heaps of accents."""
_HEAP = regex.compile(r"(\p{M}{8})\p{M}+")
"""Normalising it would take quadratic time."""
_FLAG_A = 0x1F1E6
_FLAG_LETTER = "[\U0001f1e6-\U0001f1ff]"
FLAG_LETTERS = re.compile(f"{_FLAG_LETTER}+")
_FLAG_ROW = regex.compile(
    rf"(?V1){_FLAG_LETTER}(?:(?:{INVISIBLE}*+ {INVISIBLE}*+{_FLAG_LETTER}(?!{INVISIBLE}*+{_FLAG_LETTER}))++"
    rf"|(?:{INVISIBLE}*+{_FLAG_LETTER})*+)"
)
"""Single letters with a space between them, or else letters with nothing visible between them."""
CASED_WORD = regex.compile(r"[\p{Cased_Letter}\p{Lisu}]+")
_IPA = range(0x250, 0x2B0)
EVERYDAY = {"CYRILLIC": range(0x410, 0x460), "GREEK": range(0x391, 0x3CA)}
"""The alphabets whose own words can be disguised with Latin letters."""


@cache
def script_of(letter: str) -> str:
    """Its name in Unicode, such as CYRILLIC. Phonetic letters are set apart, as they pass for Latin."""
    with FIRST_USE:
        from confusable_homoglyphs.categories import alias

    return "IPA" if ord(letter) in _IPA else alias(letter)


@cache
def _unframed(character: str) -> str:
    """Small capitals and letters on dark tiles, which NFKC leaves alone."""
    named = _FRAMED.search(unicodedata.name(character, ""))
    return named[1].lower() if named else character


@cache
def flags() -> frozenset[str]:
    """Return the pairs of regional indicators that are displayed as a flag."""
    with FIRST_USE:
        from emoji import EMOJI_DATA

    return frozenset(filter(FLAG_LETTERS.fullmatch, EMOJI_DATA))


def are_flags(letters: str) -> bool:
    """Return whether these regional indicators are real flags, pair by pair."""
    return all(letters[start : start + 2] in flags() for start in range(0, len(letters), 2))


def _spelt(row: str) -> str:
    """Return the word that a row of regional indicators spells, or the row itself if it is all flags."""
    groups = FLAG_LETTERS.findall(row)
    if all(map(are_flags, groups)):
        return row
    return "".join(chr(ord(letter) - _FLAG_A + ord("a")) for letter in "".join(groups))


def with_flag_words(given: Cleaned) -> Cleaned:
    """Return the text with the words that regional indicators spell, also across spaces."""
    if not FLAG_LETTERS.search(given.text):
        return given
    return given.edited((row.start(), row.end(), _spelt(row[0])) for row in _FLAG_ROW.finditer(given.text))


def _confusables(letter: str) -> list[str]:
    with FIRST_USE:
        from confusable_homoglyphs.confusables import confusables_data

    return [entry["c"] for entry in confusables_data.get(letter, ()) if len(entry["c"]) == 1]


@cache
def twin(letter: str) -> str | None:
    """Return the ASCII letter that it cannot be told from, if there is one."""
    found = next((own for own in _confusables(letter) if own.isascii() and own.isalpha()), None)
    return "I" if found == "l" and letter.isupper() else found


@cache
def in_script(letter: str, script: str) -> str | None:
    """Return the letter of that script which looks like it, if there is one."""
    if script_of(letter) == script:
        return letter
    if script == "LATIN":  # a small letter is often a small copy of its capital
        copy = "" if letter in "μη" else twin(letter.upper()[0]) or ""
        return twin(letter) or copy.lower() or None
    alike = (own for own in map(chr, EVERYDAY.get(script, ())) if twin(own) == letter)
    return next(alike, None)


class Folding:
    """It folds the words of one text, which tells what script they are meant in."""

    def __init__(self, text: str) -> None:
        self._styled = _STYLED[CJK.search(text) is not None]
        kinds = Counter(map(_kind, CASED_WORD.findall(self.unstyled(text))))
        self._mixed = kinds["mixed"]
        self._latin = kinds["latin"] + kinds["mixed"]
        self._foreign = kinds["foreign"] or (kinds["twins"] > self._latin and not self._mixed)
        self._mostly_foreign = kinds["foreign"] > kinds["latin"]

    def __call__(self, words: str) -> str:
        words = self.unstyled(words)
        return CASED_WORD.sub(self._one_script, words) if self._latin else words

    def unstyled(self, text: str) -> str:
        """Return the text with plain letters in place of full-width, framed and decorated ones."""
        text = FLAG_LETTERS.sub(lambda match: _spelt(match[0]), _HEAP.sub(r"\1", text))
        if not unicodedata.is_normalized("NFKC", text):
            text = self._styled.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        return "".join(map(_unframed, DECORATION.sub("", text)))

    def _one_script(self, match: regex.Match[str]) -> str:
        word = match[0]
        kind = _kind(match[0])
        # A Greek letter may stand alone in an English text, and a Russian word may be all twins.
        if kind == "twins" and not self._foreign and (self._mixed or len(word) > 2):
            return "".join(twin(letter) or letter for letter in word)
        if kind != "mixed":
            return word
        others = [script for script in map(script_of, word) if script != "LATIN"]
        for script in [others[0], "LATIN"] if self._mostly_foreign else ["LATIN", *others[1:2]]:
            letters = [in_script(letter, script) for letter in word]
            if all(letters):
                return "".join(filter(None, letters))
        mostly_latin = len(word) > 2 * len(others)
        return "".join(in_script(own, "LATIN") or own for own in word) if mostly_latin else word


def _kind(word: str) -> str:
    """latin, mixed, foreign, or twins: foreign letters that each look like a Latin one."""
    others = (
        [] if word.isascii() else [letter for letter in word if script_of(letter) not in ("LATIN", "COMMON")]
    )
    if len(others) < len(word):
        return "mixed" if any(in_script(letter, "LATIN") for letter in others) or others[1:] else "latin"
    return "twins" if all(map(twin, others)) else "foreign"
