"""Which texts a vocabulary can read: it must have words in their script, and not only its letters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache, cached_property

from tokenizers import Tokenizer

from rct_jax.data.folding import script_of
from rct_jax.first_use import FIRST_USE

_SYLLABIC = ("HAN", "HANGUL")
"""One of their characters says about as much as three letters, and counts as a word."""
_LETTERS = 3
_WORDS, _CHARACTERS, _SHARE = 120, 1000, 0.05
"""A vocabulary reads a script of which it has so many words or characters, or this share of its entries.

English ones have up to 117 Cyrillic words and 494 Han characters. Multilingual BERT has 125 Thai words.
"""
_TRAINED_SHARE = 0.1
_PHRASE = 3
"""Letters. So many can be an insult. Fewer are a symbol or a face, unless they are a third of the text."""
_ADDRESS = re.compile(r"(?:@|\bu/|https?:|www\.)[!-~]+")


@cache
def _script(character: str) -> str | None:
    """None for all but letters and their vowel signs. Japanese is mostly read by its Han characters."""
    script = script_of(character)
    if script in ("COMMON", "INHERITED", "Unknown"):
        return None
    return {"HIRAGANA": "HAN", "KATAKANA": "HAN", "IPA": "LATIN"}.get(script, script)


def _letters(text: str) -> Counter[str]:
    counts = Counter(filter(None, map(_script, text)))
    return Counter(
        {script: count * (_LETTERS if script in _SYLLABIC else 1) for script, count in counts.items()}
    )


def main_scripts(texts: Sequence[str]) -> tuple[str, ...]:
    """Those in which a good share of these texts is written."""
    mains = Counter(own for text in texts if not text.isascii() for own, _ in _letters(text).most_common(1))
    return tuple(sorted(own for own, count in mains.items() if count >= _TRAINED_SHARE * len(texts)))


class Scripts:
    def __init__(self, tokenizer: Tokenizer, learned: Collection[str] = (), closed: bool = False) -> None:
        """A model reads the scripts that it has `learned`, and its vocabulary's unless it is `closed`."""
        self._tokenizer = tokenizer
        self._known = {"LATIN", *learned}
        self._closed = closed

    def unread(self, text: str) -> tuple[str | None, bool]:
        """A script that it cannot read, if the text has a word in one, and whether that is most of it."""
        if text.isascii() or self._known.issuperset(filter(None, map(_script, set(text)))):
            return None, False
        letters = _letters(_ADDRESS.sub("", text))
        lacking = [
            own for own, _ in letters.most_common() if own not in self._known and own not in self._read
        ]
        unread = sum(letters[own] for own in lacking)
        if (
            unread < letters.total() and sum(_script(own) in lacking for own in text) < 2
        ):  # as in a shrug's face
            return None, False
        phrase = unread >= _PHRASE or 3 * unread >= letters.total() > 0
        return lacking[0].title() if phrase else None, 2 * unread > letters.total()

    def patterns(self) -> dict[str, str]:
        """Return what `unread` counts and what it passes over, as regular expressions for other programs."""
        with FIRST_USE:
            from confusable_homoglyphs.categories import categories_data

        ranges = defaultdict[str | None, list[list[int]]](list)
        for first, last, *_ in categories_data["code_points_ranges"]:
            found = ranges[_script(chr(first))]
            if found and found[-1][1] + 1 == first:
                found[-1][1] = last
            else:
                found.append([first, last])

        def letters_of(scripts: Collection[str]) -> str:
            spans = sorted(span for script in scripts for span in ranges[script])
            return "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in spans) + "]"

        scripts = set(filter(None, ranges))
        return {
            "letter": letters_of(scripts),
            "syllable": letters_of(_SYLLABIC),
            "unread": letters_of(scripts - self._known - self._read),
            "address": _ADDRESS.pattern,
        }

    @cached_property
    def _read(self) -> set[str]:
        if self._closed:
            return set()
        size = self._tokenizer.get_vocab_size()
        entries = (
            own for own in self._tokenizer.decode_batch([[at] for at in range(size)]) if not own.isascii()
        )
        words = Counter(
            script for own in entries for script, count in _letters(own).items() if count >= _LETTERS
        )
        return {
            script
            for script, count in words.items()
            if count >= min(_CHARACTERS if script in _SYLLABIC else _WORDS, _SHARE * size)
        }
