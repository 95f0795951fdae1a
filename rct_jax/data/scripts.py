"""Which texts a vocabulary can read: it must have words in their script, and not only its letters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache, cached_property

from tokenizers import Tokenizer

from rct_jax.data.folding import script_of
from rct_jax.first_use import FIRST_USE

_SYLLABIC = ("HAN", "HANGUL")
"""The scripts in which one character says about as much as three letters, and counts as a word."""
_LETTERS = 3
"""The letters that a syllabic character counts as, and the fewest letters of a vocabulary's word."""
_WORDS = 120
"""The number of words in a script from which a vocabulary reads that script.

English vocabularies have up to 117 Cyrillic words. Multilingual BERT has 125 Thai words.
"""
_CHARACTERS = 1000
"""The number of characters in a syllabic script from which a vocabulary reads that script.

English vocabularies have up to 494 Han characters.
"""
_SHARE = 0.05
"""The share of a vocabulary's entries from which it reads a script, however few they are."""
_TRAINED_SHARE = 0.1
"""The share of training texts that must be mainly in a script for the model to have learned that script."""
_PHRASE = 3
"""The fewest letters that can be an insult. Fewer are a symbol or a face, unless a third of the text."""
_FEWEST_CHARACTERS = 2
"""The fewest unreadable characters that count beside readable letters. One alone may be a shrug's face."""
_ADDRESS = re.compile(r"(?:@|\bu/|https?:|www\.)[!-~]+")


@cache
def _script(character: str) -> str | None:
    """Return the script of a letter or a vowel sign, and None for any other character.

    Kana count as Han, since Japanese is mostly read by its Han characters.
    """
    script = script_of(character)
    if script in ("COMMON", "INHERITED", "Unknown"):
        return None
    return {"HIRAGANA": "HAN", "KATAKANA": "HAN", "IPA": "LATIN"}.get(script, script)


def _letters(text: str) -> Counter[str]:
    """Return the number of a text's letters by script, with a syllabic character counted as several."""
    counts = Counter(filter(None, map(_script, text)))
    return Counter(
        {script: count * (_LETTERS if script in _SYLLABIC else 1) for script, count in counts.items()}
    )


def main_scripts(texts: Sequence[str]) -> tuple[str, ...]:
    """Return the scripts in which a good share of these texts is written."""
    text_counts = Counter(
        script for text in texts if not text.isascii() for script, _ in _letters(text).most_common(1)
    )
    return tuple(
        sorted(script for script, count in text_counts.items() if count >= _TRAINED_SHARE * len(texts))
    )


class Scripts:
    """The scripts that a model can read."""

    def __init__(self, tokenizer: Tokenizer, learned: Collection[str] = (), closed: bool = False) -> None:
        """Take the scripts that a model has `learned`. It also reads its vocabulary's, unless `closed`."""
        self._tokenizer = tokenizer
        self._known = {"LATIN", *learned}
        self._closed = closed

    def unread(self, text: str) -> tuple[str | None, bool]:
        """Return an unreadable script in which the text has a word, or None.

        The second result is whether most of the text is unreadable.
        """
        if text.isascii() or self._known.issuperset(filter(None, map(_script, set(text)))):
            return None, False
        letters = _letters(_ADDRESS.sub("", text))
        lacking = [
            script
            for script, _ in letters.most_common()
            if script not in self._known and script not in self._read
        ]
        unread = sum(letters[script] for script in lacking)
        if (
            unread < letters.total()
            and sum(_script(character) in lacking for character in text) < _FEWEST_CHARACTERS
        ):
            return None, False
        is_phrase = unread >= _PHRASE or 3 * unread >= letters.total() > 0
        return lacking[0].title() if is_phrase else None, 2 * unread > letters.total()

    def patterns(self) -> dict[str, str]:
        """Return what `unread` counts and what it passes over, as regular expressions for other programs."""
        with FIRST_USE:
            from confusable_homoglyphs.categories import categories_data

        ranges = defaultdict[str | None, list[list[int]]](list)
        for first, last, *_ in categories_data["code_points_ranges"]:
            script_ranges = ranges[_script(chr(first))]
            if script_ranges and script_ranges[-1][1] + 1 == first:
                script_ranges[-1][1] = last
            else:
                script_ranges.append([first, last])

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
        """The scripts that the vocabulary has enough words of. A closed model has none."""
        if self._closed:
            return set()
        vocab_size = self._tokenizer.get_vocab_size()
        entries = (
            entry
            for entry in self._tokenizer.decode_batch([[token_id] for token_id in range(vocab_size)])
            if not entry.isascii()
        )
        word_counts = Counter(
            script for entry in entries for script, count in _letters(entry).items() if count >= _LETTERS
        )
        return {
            script
            for script, count in word_counts.items()
            if count >= min(_CHARACTERS if script in _SYLLABIC else _WORDS, _SHARE * vocab_size)
        }
