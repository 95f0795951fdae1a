"""A text as the sequences of tokens that a model reads: itself if it is short, and else windows of it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Bool
from tokenizers import Encoding, Tokenizer

from rct_jax.data.cleaning import Cleaned, Cleaner
from rct_jax.data.coverage import Coverage, Literacy
from rct_jax.io.cells import is_blank

Item = TypeVar("Item")
EMPTY = "the text is empty"
_OVERLAP = 32
"""Tokens. A passage no longer than this lies whole in some window."""
_LONGEST_WORD = 8
_SHORTEST_PIECE = 12
_WORDY = re.compile(r"[^\W\d_]{2}")
_SENTENCE_END = re.compile(r"""(?<![.!?…])[.!?…]++["'”’)\]]*+(?=\s|[A-Z])|[。！？؟।\n]+""")
_AT_ONCE = 2**18
"""Characters. The tokenizer's records take a hundred times the room of the text."""


class TokenWindow(NamedTuple):
    """One window."""

    places: tuple[slice, ...]
    """Of its tokens, among those of the whole text in its template."""
    start: int
    end: int
    """Its characters in the given text."""
    is_sentence: bool
    knowledge: slice = slice(None)
    """The tokens of the row's knowledge that are read beside it."""

    def of(self, tokens: list[Item]) -> list[Item]:
        return [token for part in self.places for token in tokens[part]]


class EncodedText(NamedTuple):
    text: str
    """As it was tokenised."""
    ids: list[int]
    cuts: Sequence[TokenWindow] = ()
    """Empty for a text that is read as one."""
    unscored: str | None = None
    """Why the model gets none of it."""
    doubt: str | None = None
    """Why it cannot be called harmless, though the rest of it may show that it is not."""
    language: str | None = None


class Reader:
    def __init__(
        self,
        tokenizer: Tokenizer,
        unknown_id: int | None,
        length: int,
        coverage: Coverage,
        template: str = "{text}",
        lowercase: bool | None = False,
        names_emoji: bool = False,
    ) -> None:
        """A window and its template have up to `length` tokens. `lowercase` None goes by the vocabulary."""
        self._tokenizer = tokenizer
        self._unknown = unknown_id
        self.coverage = coverage
        self._cleaner = Cleaner(tokenizer, unknown_id, names_emoji)
        self.literacy = self.literacy_of(coverage)
        upper, lower = self.encode(["A", "a"])
        self.lowercase = unknown_id in upper and unknown_id not in lower if lowercase is None else lowercase
        self._before, self._after = (self.clean(part).text for part in template.split("{text}"))
        self.opening, self.closing = map(len, self.encode([self._before, self._after]))
        self.room = length - self.opening - self.closing
        """The tokens of a text that fit a window."""

    def clean(self, text: str) -> Cleaned:
        cleaned = self._cleaner(text)
        return cleaned._replace(text=cleaned.text.lower()) if self.lowercase else cleaned

    def literacy_of(self, coverage: Coverage) -> Literacy:
        """Return what a model with this vocabulary and that coverage can read."""
        return Literacy(self._tokenizer, coverage, lambda text: self.clean(text).text, self._is_word)

    def _is_word(self, word: str) -> bool:
        ids = self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return len(ids) == 1 and ids[0] != self._unknown

    def wrapped(self, clean: str) -> str:
        return self._before + clean + self._after

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Of texts that are clean."""
        ends = np.flatnonzero(np.diff(np.cumsum(list(map(len, texts)), dtype=int) // _AT_ONCE)) + 1
        return [
            encoding.ids
            for start, end in pairwise([0, *ends, len(texts)])
            for encoding in self._tokenizer.encode_batch_fast(
                list(texts[start:end]), add_special_tokens=False
            )
        ]

    def __call__(self, texts: Sequence[str]) -> Iterator[EncodedText]:
        cleaned = list(map(self.clean, texts))
        wrapped = [self.wrapped(clean.text) for clean in cleaned]
        for given, clean, text, ids in zip(texts, cleaned, wrapped, self.encode(wrapped), strict=True):
            inner = ids[self.opening : len(ids) - self.closing]
            language, doubt, mostly = self.literacy(given, clean.text)
            if mostly or is_blank(clean.text):
                yield EncodedText(text, [], unscored=doubt or EMPTY, language=language)
            elif all(token == self._unknown for token in inner):
                yield EncodedText(
                    text, [], unscored="the model knows none of its characters", language=language
                )
            else:
                short = len(inner) <= min(self.room, self.coverage.tokens)
                yield EncodedText(
                    text, ids, () if short else self._cuts(text, clean), doubt=doubt, language=language
                )

    def for_training(self, texts: Sequence[str]) -> Iterator[EncodedText]:
        """Yield each text with its windows. A model learns from any script, and from no single sentence."""
        cleaned = list(map(self.clean, texts))
        wrapped = [self.wrapped(clean.text) for clean in cleaned]
        for clean, text, ids in zip(cleaned, wrapped, self.encode(wrapped), strict=True):
            fits = len(ids) - self.opening - self.closing <= self.room
            yield EncodedText(text, ids, () if fits else self._cuts(text, clean, by_sentence=False))

    def plain_windows(self, clean: str, size: int) -> list[slice]:
        """Return windows of up to `size` tokens that cover a text which has no template."""
        encoding = self._tokenizer.encode(clean, add_special_tokens=False)
        return [slice(*window) for window in _overlapping(0, len(encoding), size, _word_starts(encoding))]

    def _cuts(self, text: str, cleaned: Cleaned, by_sentence: bool = True) -> list[TokenWindow]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        first = self.opening
        last = len(encoding) - self.closing
        starts, ends = np.array(encoding.offsets).T - len(self._before)
        begins_word = _word_starts(encoding)
        whole = list(_overlapping(first, last, self.room, begins_word))
        sentences: list[tuple[int, int]] = []
        if by_sentence and self.coverage.tokens < self.room:
            marks = np.searchsorted(ends, list(_sentence_ends(cleaned.text)), "right")
            piece = min(self.room, max(_SHORTEST_PIECE, self.coverage.tokens // 2))
            for start, end in pairwise(np.unique(np.clip([first, *marks, last], first, last)).tolist()):
                fits = end - start <= max(self.coverage.tokens, piece)
                sentences += [(start, end)] if fits else _overlapping(start, end, piece, begins_word)
        ranges = list(dict.fromkeys(whole + sentences))
        spans = cleaned.given(
            np.array([(max(starts[a], 0), min(ends[b - 1], len(cleaned.text))) for a, b in ranges])
        )
        return [
            TokenWindow(
                (slice(first), slice(start, end), slice(last, None)), span[0], span[1], index >= len(whole)
            )
            for index, ((start, end), span) in enumerate(zip(ranges, spans.tolist(), strict=True))
        ] * (len(ranges) > 1)


def _word_starts(encoding: Encoding) -> Bool[np.ndarray, " tokens"]:
    """Return whether each token begins a word, and True for the place after the last."""
    return np.diff(np.array(encoding.word_ids, float), prepend=-1, append=-1) != 0


def _sentence_ends(text: str) -> Iterator[int]:
    """What has no word, such as the number of a list's item, joins what follows it."""
    start = 0
    for match in _SENTENCE_END.finditer(text):
        if _WORDY.search(text, start, match.start()):
            yield match.end()
        start = match.end()


def _overlapping(
    first: int, last: int, size: int, begins_word: Bool[np.ndarray, " tokens"]
) -> Iterator[tuple[int, int]]:
    """Windows of up to `size` tokens that cover these, and cut no word of an ordinary length."""
    reach = min(_LONGEST_WORD, size // 4)
    overlap = min(_OVERLAP, size // 2)

    def at_word(place: int, step: int) -> int:
        return next((own for own in range(place, place + step * reach, step) if begins_word[own]), place)

    start = first
    while last - start > size:
        end = at_word(start + size, -1)
        yield start, end
        start = at_word(end - overlap, -1)
        if last - start < size:  # the last is as long as the others
            start = min(start, at_word(last - size, 1))
    yield start, last
