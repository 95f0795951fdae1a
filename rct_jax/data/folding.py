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
"""An approximation of one grapheme. The exact `\\X` takes quadratic time on a row of flags."""
CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
# NFKC would also rewrite what ordinary texts hold, and vocabularies know: ½, ™, an ellipsis, Thai's vowel am.
_ORDINARY = r"\xa1-\xff\p{No}[\p{Extended_Pictographic}--\u24c2][\p{Dt=Compat}--\p{Latin}]"
_CJK_PUNCTUATION = r"[[\ufe10-\ufe6f\uff01-\uff65]--[\p{L}\p{N}]]"
_STYLED = {
    False: regex.compile(rf"(?V1)[^{_ORDINARY}]+"),
    True: regex.compile(rf"(?V1)[^{_ORDINARY}{_CJK_PUNCTUATION}]+"),
}
"""The characters to normalise, by whether the text is Chinese, Japanese or Korean.

The punctuation of those languages is full-width by right.
"""
_FRAMED = re.compile(
    r"(?:^LATIN .*SMALL CAPITAL|(?:SQUARED|CIRCLED|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])$"
)
DECORATION = regex.compile(r"(?<=[\p{Latin} -~])(?:\p{M}{3,}|[\u0305\u0332-\u0338\u20d0-\u20e2]\p{M}*)")
"""Strokes through letters, and heaps of accents."""
_HEAP = regex.compile(r"(\p{M}{8})\p{M}+")
"""More than eight marks in a row. Normalising such a heap would take quadratic time."""
_FLAG_A = 0x1F1E6
"""The code point of the regional indicator A."""
_FLAG_LETTER = "[\U0001f1e6-\U0001f1ff]"
FLAG_LETTERS = re.compile(f"{_FLAG_LETTER}+")
_FLAG_ROW = regex.compile(
    rf"(?V1){_FLAG_LETTER}(?:(?:{INVISIBLE}*+ {INVISIBLE}*+{_FLAG_LETTER}(?!{INVISIBLE}*+{_FLAG_LETTER}))++"
    rf"|(?:{INVISIBLE}*+{_FLAG_LETTER})*+)"
)
"""Regional indicators in a row: single ones with spaces between, or else with nothing visible between."""
CASED_WORD = regex.compile(r"[\p{Cased_Letter}\p{Lisu}]+")
_IPA = range(0x250, 0x2B0)
EVERYDAY = {"CYRILLIC": range(0x410, 0x460), "GREEK": range(0x391, 0x3CA)}
"""The alphabets whose own words can be disguised with Latin letters."""
_LONGEST_LONE_TWINS = 2
"""A word of twins that has at most this many letters is folded only in a text that also has mixed words."""


@cache
def script_of(letter: str) -> str:
    """Return a letter's script as Unicode names it, such as CYRILLIC.

    Phonetic letters are set apart as IPA, since they pass for Latin.
    """
    with FIRST_USE:
        from confusable_homoglyphs.categories import alias

    return "IPA" if ord(letter) in _IPA else alias(letter)


@cache
def _unframed(character: str) -> str:
    """Return the plain letter for a small capital or a letter on a dark tile, which NFKC leaves alone."""
    match = _FRAMED.search(unicodedata.name(character, ""))
    return match[1].lower() if match else character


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


def with_flag_words(source: Cleaned) -> Cleaned:
    """Return the text with the words that regional indicators spell, also across spaces."""
    if not FLAG_LETTERS.search(source.text):
        return source
    return source.edited((row.start(), row.end(), _spelt(row[0])) for row in _FLAG_ROW.finditer(source.text))


def _confusables(letter: str) -> list[str]:
    with FIRST_USE:
        from confusable_homoglyphs.confusables import confusables_data

    return [entry["c"] for entry in confusables_data.get(letter, ()) if len(entry["c"]) == 1]


@cache
def twin(letter: str) -> str | None:
    """Return the ASCII letter that this letter cannot be told from, or None."""
    ascii_letter = next(
        (confusable for confusable in _confusables(letter) if confusable.isascii() and confusable.isalpha()),
        None,
    )
    return "I" if ascii_letter == "l" and letter.isupper() else ascii_letter


@cache
def in_script(letter: str, script: str) -> str | None:
    """Return the letter of `script` that looks like this letter, or None."""
    if script_of(letter) == script:
        return letter
    if script == "LATIN":  # a small letter is often a small copy of its capital
        capital_twin = "" if letter in "μη" else twin(letter.upper()[0]) or ""
        return twin(letter) or capital_twin.lower() or None
    lookalikes = (candidate for candidate in map(chr, EVERYDAY.get(script, ())) if twin(candidate) == letter)
    return next(lookalikes, None)


class Folding:
    """Folds the words of one text to plain letters. The whole text tells what script they are meant in."""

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
        """Return the matched word in a single script, where its letters have lookalikes in that script."""
        word = match[0]
        kind = _kind(match[0])
        # A Greek letter may stand alone in an English text, and a Russian word may be all twins.
        if kind == "twins" and not self._foreign and (self._mixed or len(word) > _LONGEST_LONE_TWINS):
            return "".join(twin(letter) or letter for letter in word)
        if kind != "mixed":
            return word
        other_scripts = [script for script in map(script_of, word) if script != "LATIN"]
        for script in [other_scripts[0], "LATIN"] if self._mostly_foreign else ["LATIN", *other_scripts[1:2]]:
            letters = [in_script(letter, script) for letter in word]
            if all(letters):
                return "".join(filter(None, letters))
        mostly_latin = len(word) > 2 * len(other_scripts)
        return "".join(in_script(letter, "LATIN") or letter for letter in word) if mostly_latin else word


def _kind(word: str) -> str:
    """Return a word's kind: latin, mixed, foreign, or twins (foreign letters that each look like Latin)."""
    foreign_letters = (
        [] if word.isascii() else [letter for letter in word if script_of(letter) not in ("LATIN", "COMMON")]
    )
    if len(foreign_letters) < len(word):
        return (
            "mixed"
            if any(in_script(letter, "LATIN") for letter in foreign_letters) or foreign_letters[1:]
            else "latin"
        )
    return "twins" if all(map(twin, foreign_letters)) else "foreign"
