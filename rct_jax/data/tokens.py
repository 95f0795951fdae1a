"""Texts and knowledge as token ids (Eq. 22)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from rct_jax.config import ModelConfig
from rct_jax.data.coverage import Coverage
from rct_jax.data.formats.cells import as_text
from rct_jax.data.languages import main_languages
from rct_jax.data.lexicon import Matcher
from rct_jax.data.scripts import main_scripts
from rct_jax.data.verdicts import Windowed
from rct_jax.data.windows import EMPTY, EncodedText, Item, Reader, TokenWindow
from rct_jax.errors import UserError
from rct_jax.nn.batching import NO_IDS, Ids, Marks, Tokenized
from rct_jax.schema import Example, Lexicon

log = logging.getLogger(__name__)

_MARGIN = 64
"""The spare part of a shortened text: tokens beyond `max_length` at its start, and characters at its end."""
_CHARACTERS_PER_TOKEN = 8
"""The first guess at how many characters of a long text are needed for each token."""
_GUESS_GROWTH = 4
"""The factor by which that guess grows when it gives too few tokens."""
_FRAME_TOKENS = 2
"""The number of special tokens around every sequence: the start token and the end token."""
_USUAL_SHARE = 0.99
"""The quantile of the training texts' lengths that becomes `Coverage.tokens`."""
_MOST_PAIRS = 4096
"""The most pairs of a text's window and a window of its knowledge that one row may have.

Their number grows with the product of the two lengths.
"""
_TOO_LONG = "the text and its knowledge are too long to be read together"


@dataclass
class TruncationStats:
    """Counts of what tokenising lost, summed over all the calls that this object is passed to."""

    rows: int = 0
    cut_rows: int = 0
    too_long: int = 0
    unread: int = 0

    def report(self, max_length: int) -> None:
        """Log how many rows were cut, and how many get no label."""
        if self.cut_rows:
            log.info(f"{self.cut_rows} long rows are trained on by their first {max_length} tokens.")
        if self.too_long:
            log.warning(f"No label is given to {self.too_long} of {self.rows} texts, as {_TOO_LONG}.")
        if self.unread:
            log.warning(
                f"No label is given to {self.unread} of {self.rows} texts, which the model cannot read. "
                "The field `unscored` of their records says why. For more languages, use the model builtin, "
                "or train on a multilingual encoder such as FacebookAI/xlm-roberta-base."
            )

    def count(self, reads: Sequence[EncodedText]) -> None:
        self.count_reasons([encoded.unscored for encoded in reads])

    def count_reasons(self, reasons: Sequence[str | None]) -> None:
        """Count rows by why each gets no label. The reason is None for a row that gets a label."""
        self.rows += len(reasons)
        self.too_long += reasons.count(_TOO_LONG)
        self.unread += sum(reason not in (None, EMPTY, _TOO_LONG) for reason in reasons)


class Piece(NamedTuple):
    """A token, as a reader would know it."""

    text: str
    """The characters that the token covers. It is empty for the further bytes of a character."""
    kind: Literal["word", "unknown", "start", "task", "end"]


class RowTokenizer:
    """Turns rows into token ids. A text becomes: start token, text, a mask token for each task, end token."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_id: int,
        unknown_id: int | None,
        model: ModelConfig,
        tasks: int,
        lexicon: Lexicon = (),
        coverage: Coverage = Coverage(),
    ) -> None:
        self.max_length = model.max_length
        self._tokenizer = tokenizer
        self._unknown = unknown_id
        self._joins = model.reads_pairs
        self._matcher = Matcher(lexicon) if lexicon else None
        self._masks = [mask_id] * tasks if model.has_task_tokens else []
        self._length = model.max_length - _FRAME_TOKENS - len(self._masks)
        options = (model.lowercase, model.emoji == "names")
        self.reader = Reader(tokenizer, unknown_id, self._length, coverage, model.template, *options)
        self.lowercase = self.reader.lowercase
        self._knowledge_room = model.max_length - _FRAME_TOKENS
        probe = tokenizer.encode("a")
        if len(probe.ids) <= _FRAME_TOKENS or probe.special_tokens_mask != [
            1,
            *[0] * (len(probe.ids) - _FRAME_TOKENS),
            1,
        ]:
            raise UserError(f"The tokenizer of {model.encoder} does not add one start and one end token.")
        self._start = probe.ids[:1]
        self._end = probe.ids[-1:]
        if self.reader.room < 1:
            raise UserError(
                f"model.max_length of {model.max_length} leaves no room for a text beside the template "
                "and the task tokens."
            )

    def __call__(
        self, examples: Sequence[Example], with_knowledge: bool, tally: TruncationStats
    ) -> Tokenized:
        """Return one line for each row, in which a long text and long knowledge are cut."""
        texts = [self.reader.wrapped(self._shortened(example.text)) for example in examples]
        encoded_texts = [
            EncodedText(text, ids) for text, ids in zip(texts, self.reader.encode(texts), strict=True)
        ]
        knowledge_texts = [self._shortened(row.knowledge or "") if with_knowledge else "" for row in examples]
        analyses = self.reader.encode(knowledge_texts)
        truncated = [
            len(encoded.ids) > self._length or len(analysis) > self._knowledge_room
            for encoded, analysis in zip(encoded_texts, analyses, strict=True)
        ]
        tally.count(encoded_texts)
        tally.cut_rows += sum(truncated)
        return self._table(encoded_texts, analyses)._replace(truncated=np.array(truncated, bool))

    def windows(self, examples: Sequence[Example], with_knowledge: bool, tally: TruncationStats) -> Windowed:
        """Return the lines that prediction reads: each window of a text with each window of its knowledge."""
        encoded_texts = list(self.reader([example.text for example in examples]))
        encoded_texts, analyses = self._with_knowledge(examples, encoded_texts, with_knowledge)
        tally.count(encoded_texts)
        return Windowed.of(self._table(encoded_texts, analyses), encoded_texts, self.reader.coverage)

    def for_training(
        self, examples: Sequence[Example], with_knowledge: bool, tally: TruncationStats, cut: bool = False
    ) -> Windowed:
        """Return the lines that training reads: every row's windows, and no single sentences.

        With `cut`, each row has only its first window.
        """
        coverage = self.reader.coverage
        if cut:
            return Windowed.of(
                self(examples, with_knowledge, tally), [EncodedText("", [])] * len(examples), coverage
            )
        encoded_texts = list(self.reader.for_training([example.text for example in examples]))
        tally.count(encoded_texts)
        encoded_texts, analyses = self._with_knowledge(examples, encoded_texts, with_knowledge)
        for example, encoded in zip(examples, encoded_texts, strict=True):
            if encoded.unscored:
                raise UserError(f"{example.where or f'Row {example.id}'}: {encoded.unscored}. Split the row.")
        return Windowed.of(self._table(encoded_texts, analyses), encoded_texts, coverage)

    def _with_knowledge(
        self, examples: Sequence[Example], encoded_texts: Sequence[EncodedText], with_knowledge: bool
    ) -> tuple[list[EncodedText], list[list[int]]]:
        """Return the texts with a line for each window of long knowledge, and the knowledge's token ids."""
        encoded_texts = list(encoded_texts)
        analyses: list[list[int]] = [[]] * len(encoded_texts)
        cleaned_knowledge = {
            row: self.reader.clean(example.knowledge).text
            for row, example in enumerate(examples)
            if with_knowledge and example.knowledge and not encoded_texts[row].unscored
        }
        for row, ids in zip(
            cleaned_knowledge, self.reader.encode(list(cleaned_knowledge.values())), strict=True
        ):
            analyses[row] = ids
            if len(ids) <= self._knowledge_room:
                continue
            knowledge_windows = self.reader.plain_windows(cleaned_knowledge[row], self._knowledge_room)
            text_windows = encoded_texts[row].cuts or [
                TokenWindow((slice(None),), 0, len(examples[row].text), False)
            ]
            if len(text_windows) * len(knowledge_windows) > _MOST_PAIRS:
                encoded_texts[row] = encoded_texts[row]._replace(ids=[], cuts=(), unscored=_TOO_LONG)
            else:
                cuts = [
                    text_window._replace(knowledge=knowledge_window)
                    for text_window in text_windows
                    for knowledge_window in knowledge_windows
                ]
                encoded_texts[row] = encoded_texts[row]._replace(cuts=cuts)
        return encoded_texts, analyses

    def coverage(self, examples: Sequence[Example]) -> Coverage:
        """Return the usual length, the scripts and the languages of these training rows."""
        texts = [self._shortened(example.text) for example in examples]
        usual_length = np.quantile(list(map(len, self.reader.encode(texts))), _USUAL_SHARE, method="higher")
        return Coverage(
            int(usual_length), main_scripts(texts), languages=main_languages([row.text for row in examples])
        )

    def _table(self, encoded_texts: Sequence[EncodedText], analyses: Sequence[list[int]]) -> Tokenized:
        """Return a table with a line for each window of each text that is scored."""
        texts = list[Ids]()
        knowledge = list[Ids]()
        marks = list[Marks]()
        for encoded, analysis in zip(encoded_texts, analyses, strict=True):
            if encoded.unscored:
                continue
            lines = self._lines(encoded.ids, encoded)
            texts += [np.array(self._start + ids + self._masks + self._end, np.int32) for ids in lines]
            knowledge_lines = [analysis[cut.knowledge] for cut in encoded.cuts] or [analysis]
            knowledge += [self._framed(ids) if ids else NO_IDS for ids in knowledge_lines]
            if self._matcher is not None:  # only marks need offsets, which are slower
                offsets = self._tokenizer.encode(encoded.text, add_special_tokens=False).offsets
                token_marks = self._matcher(encoded.text, [*offsets, (0, 0)])
                marks += [
                    token_marks[[-1, *indices, -1]]
                    for indices in self._lines(list(range(len(offsets))), encoded)
                ]
        table = Tokenized(texts, knowledge, np.zeros(len(texts), bool), marks if self._matcher else None)
        return self._paired(table) if self._joins else table

    def _lines(self, tokens: list[Item], encoded: EncodedText) -> list[list[Item]]:
        """Return the tokens of each window, or else the tokens that fit in one line.

        The template's closing words always stay.
        """
        if encoded.cuts:
            return [cut.of(tokens) for cut in encoded.cuts]
        closing = self.reader.closing
        fits = len(tokens) <= self._length
        return [tokens if fits else tokens[: self._length - closing] + tokens[len(tokens) - closing :]]

    def separator(self) -> Ids:
        """Return the ids between the first sentence's end token and the second sentence of a pair."""
        probe = self._tokenizer.encode("a", "a")
        sides = np.array([-1 if side is None else side for side in probe.sequence_ids])
        return np.array(probe.ids[np.flatnonzero(sides == 0)[-1] + 2 : np.argmax(sides == 1)], np.int32)

    def _paired(self, table: Tokenized) -> Tokenized:
        """Return the table with each text joined to its knowledge, as the tokenizer frames two sentences."""
        separator = self.separator()
        second_sentences = [np.r_[separator, ids[1:]] if len(ids) else NO_IDS for ids in table.knowledge]
        pairs = list(zip(table.texts, second_sentences, strict=True))
        token_type_ids = [np.repeat(np.arange(2, dtype=np.int32), list(map(len, pair))) for pair in pairs]
        return Tokenized(
            list(map(np.concatenate, pairs)), [NO_IDS] * len(pairs), table.truncated, None, token_type_ids
        )

    def pieces(self, example: Example, cut: TokenWindow | None = None) -> tuple[list[Piece], list[Piece]]:
        """Return a piece for each token of the text, or of its window `cut`; and the knowledge's pieces."""
        start = Piece("", "start")
        task = Piece("", "task")
        end = Piece("", "end")
        text = self._pieces(self.reader.wrapped(self.reader.clean(example.text).text), example.text)
        (text,) = self._lines(text, EncodedText("", [], [cut] if cut else []))
        analysis = example.knowledge or ""
        knowledge = self._pieces(self.reader.clean(analysis).text, analysis)
        knowledge = (knowledge[cut.knowledge] if cut else knowledge)[: self._knowledge_room]
        return [start, *text, *[task] * len(self._masks), end], [start, *knowledge, end] if knowledge else []

    def _pieces(self, cleaned: str, original: str) -> list[Piece]:
        shown = as_text(original) if len(original) == len(cleaned) else cleaned
        encoding = self._tokenizer.encode(cleaned, add_special_tokens=False)
        pieces = []
        done = 0
        for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces.append(
                Piece(shown[max(start, done) : end], "unknown" if token_id == self._unknown else "word")
            )
            done = max(done, end)
        return pieces

    def plain(self, texts: Sequence[str]) -> list[Ids]:
        """Return each text's ids between the start and end tokens, without the template or task tokens."""
        return [self._framed(ids) for ids in self.reader.encode(list(map(self._shortened, texts)))]

    def _framed(self, ids: list[int]) -> Ids:
        """Return the ids between the start and end tokens, cut to fit `max_length`."""
        return np.array(self._start + ids[: self._knowledge_room] + self._end, np.int32)

    def _shortened(self, text: str) -> str:
        """Return the cleaned text, without its middle where that lies well beyond what is read."""
        enough = self.max_length + _MARGIN
        size = _CHARACTERS_PER_TOKEN * enough
        text = self.reader.clean(text).text
        while 2 * size < len(text):
            if len(self.reader.encode([text[:size]])[0]) >= enough:
                return f"{text[:size]} {text[-_MARGIN:]}"  # the end may share a token with the template's
            size *= _GUESS_GROWTH
        return text
