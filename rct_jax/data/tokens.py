"""Texts and knowledge as token ids (Eq. 22)."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from tokenizers import Tokenizer

from rct_jax.config import ModelConfig
from rct_jax.data.lexicon import Matcher
from rct_jax.errors import UserError
from rct_jax.io.cells import as_text
from rct_jax.nn.batching import NO_IDS, Ids, Marks, Tokenized
from rct_jax.schema import Example, Lexicon

log = logging.getLogger(__name__)

Item = TypeVar("Item")
_MANY_UNKNOWN = 0.1
_MARGIN = 64
_SYMBOL = "©®‼⁉™ℹ〰〽㊗㊙\u2190-\u2bff\U0001f000-\U0001faff"
_SYMBOLS = re.compile(f"[{_SYMBOL}][{_SYMBOL}\ufe0f\u200d\U000e0020-\U000e007f]*")
_HAN = re.compile("[\u3400-\u9fff]")


@dataclass
class Tally:
    """What tokenising lost, summed over as many calls as it is passed to."""

    rows: int = 0
    cut_texts: int = 0
    cut_knowledge: int = 0
    tokens: int = 0
    unknown: int = 0

    def report(self, max_length: int) -> None:
        if self.cut_texts or self.cut_knowledge:
            log.info(
                f"Of {self.rows} rows, {self.cut_texts} had their text and {self.cut_knowledge} their "
                f"knowledge truncated to {max_length} tokens."
            )
        if self.unknown > _MANY_UNKNOWN * self.tokens:
            log.warning(
                f"{self.unknown / self.tokens:.0%} of the texts' tokens are unknown to the encoder. "
                "Is it made for their language?"
            )


class Piece(NamedTuple):
    """A token, as a reader would know it."""

    text: str
    """The characters that it covers. Empty for the further bytes of a character."""
    kind: Literal["word", "unknown", "start", "task", "end"]


class RowTokenizer:
    """A text becomes: start token, text, one mask token for each task, end token."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_id: int,
        unknown_id: int | None,
        model: ModelConfig,
        tasks: int,
        lexicon: Lexicon = (),
    ) -> None:
        self.max_length = model.max_length
        self._tokenizer = tokenizer
        self._unknown = unknown_id
        self._template, self._joins = model.template, model.variant == "pair"
        self._matcher = Matcher(lexicon) if lexicon else None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.lowercase, self._names_emoji = False, model.emoji == "names" and unknown_id is not None
        if model.lowercase is None:
            upper, lower = self._words(["A", "a"])
            self.lowercase = unknown_id in upper and unknown_id not in lower
        else:
            self.lowercase = model.lowercase
        probe = tokenizer.encode("a")
        if len(probe.ids) < 3 or probe.special_tokens_mask != [1, *[0] * (len(probe.ids) - 2), 1]:
            raise UserError(f"The tokenizer of {model.encoder} does not add one start and one end token.")
        self._start, self._end = probe.ids[:1], probe.ids[-1:]
        self._masks = [mask_id] * tasks if model.has_task_tokens else []
        before, after = self._words(model.template.split("{text}"))
        self._closing = len(after)
        if len(before) + len(after) + len(self._masks) + 2 >= model.max_length:
            raise UserError(
                f"model.max_length of {model.max_length} leaves no room for a text beside the template "
                "and the task tokens."
            )

    def __call__(self, examples: Sequence[Example], with_knowledge: bool, tally: Tally) -> Tokenized:
        words, marks = self._read([self._wrapped(example.text) for example in examples])
        texts, truncated = [], np.zeros(len(examples), bool)
        for row, whole in enumerate(words):
            ids = self._cut(whole)
            truncated[row] = len(ids) < len(whole)
            tally.tokens += len(ids)
            tally.unknown += 0 if self._unknown is None else ids.count(self._unknown)
            texts.append(np.array(self._start + ids + self._masks + self._end, np.int32))
        tally.rows += len(examples)
        tally.cut_texts += int(truncated.sum())

        knowledge = [NO_IDS] * len(examples)
        given = {row: e.knowledge for row, e in enumerate(examples) if with_knowledge and e.knowledge}
        for row, ids in zip(given, self._words(list(map(self._shortened, given.values()))), strict=True):
            if len(ids) > self.max_length - 2:
                truncated[row] = True
                tally.cut_knowledge += 1
            if ids:
                knowledge[row] = self._framed(ids)
        table = Tokenized(texts, knowledge, truncated, marks)
        return self._paired(table) if self._joins else table

    def _paired(self, table: Tokenized) -> Tokenized:
        """Each text with its knowledge, as the tokenizer itself frames a pair of sentences."""
        probe = self._tokenizer.encode("a", "a")
        sides = np.array([-1 if side is None else side for side in probe.sequence_ids])
        opening = np.array(probe.ids[np.flatnonzero(sides == 0)[-1] + 2 : np.argmax(sides == 1)], np.int32)
        seconds = [np.r_[opening, ids[1:]] if len(ids) else NO_IDS for ids in table.knowledge]
        pairs = list(zip(table.texts, seconds, strict=True))
        segments = [np.repeat(np.arange(2, dtype=np.int32), list(map(len, pair))) for pair in pairs]
        return Tokenized(
            list(map(np.concatenate, pairs)), [NO_IDS] * len(pairs), table.truncated, None, segments
        )

    def pieces(self, example: Example) -> tuple[list[Piece], list[Piece]]:
        """One for each token of the text, and of the knowledge."""
        start, task, end = Piece("", "start"), Piece("", "task"), Piece("", "end")
        text = self._cut(self._pieces(self._wrapped(example.text)))
        knowledge = self._pieces(self._shortened(example.knowledge or ""))[: self.max_length - 2]
        return [start, *text, *[task] * len(self._masks), end], [start, *knowledge, end] if knowledge else []

    def _pieces(self, text: str) -> list[Piece]:
        clean = self._clean(text)
        shown = as_text(text) if len(text) == len(clean) else clean
        encoding, pieces, done = self._tokenizer.encode(clean, add_special_tokens=False), [], 0
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces.append(
                Piece(shown[max(start, done) : end], "unknown" if token == self._unknown else "word")
            )
            done = max(done, end)
        return pieces

    def _read(self, texts: Sequence[str]) -> tuple[list[list[int]], list[Marks] | None]:
        """The uncut ids, and the marks of the cut ones. Only marks need offsets, which are slower."""
        if self._matcher is None:
            return self._words(texts), None
        clean = list(map(self._clean, texts))
        encodings = self._tokenizer.encode_batch(clean, add_special_tokens=False)
        return [encoding.ids for encoding in encodings], [
            self._matcher(text, [(0, 0), *self._cut(encoding.offsets), (0, 0)])
            for text, encoding in zip(clean, encodings, strict=True)
        ]

    def _cut(self, tokens: list[Item]) -> list[Item]:
        """Those of a wrapped text that fit. The template's closing words always stay."""
        room = self.max_length - 2 - len(self._masks)
        if len(tokens) <= room:
            return tokens
        return tokens[: room - self._closing] + tokens[len(tokens) - self._closing :]

    def plain(self, texts: Sequence[str]) -> list[Ids]:
        """Ids without template or task tokens."""
        return [self._framed(ids) for ids in self._words(texts)]

    def _framed(self, ids: list[int]) -> Ids:
        return np.array(self._start + ids[: self.max_length - 2] + self._end, np.int32)

    def _words(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(list(map(self._clean, texts)), add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def _wrapped(self, text: str) -> str:
        return self._template.replace("{text}", self._shortened(text))

    def _shortened(self, text: str) -> str:
        """Without the middle of a long text, where that lies well beyond the last token that is read."""
        enough = self.max_length + _MARGIN
        size = 8 * enough
        while 2 * size < len(text):
            if len(self._words([text[:size]])[0]) >= enough:
                return f"{text[:size]} {text[-_MARGIN:]}"  # the end may share a token with the template's
            size *= 4
        return text

    def _clean(self, text: str) -> str:
        # Half of a surrogate pair, as a cut emoji leaves in JSON, is not text to the tokenizer.
        text = text.encode("utf-8", "replace").decode()
        if self._names_emoji and not text.isascii():
            language = "zh" if _HAN.search(text) else "en"
            text = _SYMBOLS.sub(lambda match: self._readable(match[0], language), text)
        return text.lower() if self.lowercase else text

    def _readable(self, symbols: str, language: str) -> str:
        """To WordPiece, a word and an unknown symbol that touches it are one unknown token."""
        for kept in (symbols, f" {symbols} "):
            if self._unknown not in self._tokenizer.encode(f"a{kept}a", add_special_tokens=False).ids:
                return kept
        import emoji

        return f" {emoji.demojize(symbols, (' ', ' '), language).replace('_', ' ')} "
