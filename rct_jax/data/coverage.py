"""What a model's training texts were like, and which texts it can therefore read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokenizers import Tokenizer

from rct_jax.data.languages import Languages, vocabulary_language
from rct_jax.data.scripts import Scripts

_SAMPLED_ENTRIES = 1500
"""The most entries of a vocabulary that are sampled to tell its language."""


@dataclass(frozen=True)
class Coverage:
    """What a model's training texts were like. The defaults stand in where that is not known."""

    tokens: int = 64
    """The length in tokens that nearly all training texts were within.

    An insult may drown in a longer text, so the sentences of such a text are read too.
    """
    scripts: tuple[str, ...] = ()
    """The scripts in which many of the training texts were written."""
    sure: float = 0.95
    """The score from which one sentence speaks for its text."""
    languages: tuple[str, ...] = ()
    """The ISO 639 codes of the languages that nearly all training texts were in."""
    closed: bool = False
    """Whether the model reads only `scripts` and `languages`, whatever else its vocabulary has."""
    undiscounted_windows: int = 1
    """The most windows with which a text has the score of its most offensive window, with no discount."""
    wary: bool = False
    """Whether another model takes the texts that this model doubts, so that this model doubts more texts."""


class Legibility(NamedTuple):
    """A text's language, and what keeps a model from reading the text."""

    language: str | None
    obstacle: str | None
    """Why the model cannot read some of the text, and so cannot call it harmless."""
    mostly: bool
    """Whether the obstacle holds for most of the text, so that the model's score would mean nothing."""


class Literacy:
    """Tells how much of a text a model can read, by the text's script and language."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        coverage: Coverage,
        clean: Callable[[str], str],
        is_word: Callable[[str], bool],
    ) -> None:
        self._tokenizer = tokenizer
        self._coverage = coverage
        self._clean = clean
        self._is_word = is_word
        self.scripts = Scripts(tokenizer, coverage.scripts, coverage.closed)

    def __call__(self, text: str, cleaned: str) -> Legibility:
        finding = self._judge(text, cleaned)
        script, mostly = self.scripts.unread(cleaned)
        if script:
            return Legibility(finding.language, f"the model cannot read the {script} script", mostly)
        obstacle = finding.foreign and f"the model cannot read the language '{finding.foreign}'"
        return Legibility(finding.language, obstacle, finding.plainly)

    @cached_property
    def languages(self) -> tuple[str, ...] | None:
        """The only languages that the model reads, or None for a model whose vocabulary has many."""
        if self._coverage.closed:
            return self._coverage.languages
        vocab_size = self._tokenizer.get_vocab_size()
        sample = [[token_id] for token_id in range(0, vocab_size, vocab_size // _SAMPLED_ENTRIES + 1)]
        language = vocabulary_language(entry.strip(" #") for entry in self._tokenizer.decode_batch(sample))
        return None if language is None else tuple(dict.fromkeys([*self._coverage.languages, language]))

    @cached_property
    def _judge(self) -> Languages:
        known = self.languages or self._coverage.languages
        only = self.languages is not None
        return Languages(known, only, self._clean, self._is_word, self._coverage.wary)
