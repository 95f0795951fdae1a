"""Texts and knowledge as token ids (Eq. 22)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from rct_jax.config import ModelConfig
from rct_jax.data.coverage import Coverage
from rct_jax.data.languages import main_languages
from rct_jax.data.lexicon import Matcher
from rct_jax.data.scripts import main_scripts
from rct_jax.data.verdicts import Windowed
from rct_jax.data.windows import EMPTY, EncodedText, Item, Reader, TokenWindow
from rct_jax.errors import UserError
from rct_jax.io.cells import as_text
from rct_jax.nn.batching import NO_IDS, Ids, Marks, Tokenized
from rct_jax.schema import Example, Lexicon

log = logging.getLogger(__name__)

_MARGIN = 64
_USUAL_SHARE = 0.99
_MOST_PAIRS = 4096
"""Of a window of a text and a window of its knowledge. Their number is the product of the two lengths."""
_TOO_LONG = "the text and its knowledge are too long to be read together"


@dataclass
class TruncationStats:
    """What tokenising lost, summed over as many calls as it is passed to."""

    rows: int = 0
    cut_rows: int = 0
    too_long: int = 0
    unread: int = 0

    def report(self, max_length: int) -> None:
        if self.cut_rows:
            log.info(f"{self.cut_rows} long rows are trained on by their first {max_length} tokens.")
        if self.too_long:
            log.warning(f"Of {self.rows} texts, {self.too_long} get no label, as {_TOO_LONG}.")
        if self.unread:
            log.warning(
                f"Of {self.rows} texts, {self.unread} get no label, as the model cannot read them. "
                "The field `unscored` of their records says why. A run that is trained on a multilingual "
                "encoder, such as FacebookAI/xlm-roberta-base, reads more languages."
            )

    def count(self, reads: Sequence[EncodedText]) -> None:
        self.count_reasons([read.unscored for read in reads])

    def count_reasons(self, reasons: Sequence[str | None]) -> None:
        """Count rows by why each gets no label. One that gets a label has None."""
        self.rows += len(reasons)
        self.too_long += reasons.count(_TOO_LONG)
        self.unread += sum(reason not in (None, EMPTY, _TOO_LONG) for reason in reasons)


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
        coverage: Coverage = Coverage(),
    ) -> None:
        self.max_length = model.max_length
        self._tokenizer = tokenizer
        self._unknown = unknown_id
        self._joins = model.variant == "pair"
        self._matcher = Matcher(lexicon) if lexicon else None
        self._masks = [mask_id] * tasks if model.has_task_tokens else []
        self._length = model.max_length - 2 - len(self._masks)
        options = (model.lowercase, model.emoji == "names")
        self.reader = Reader(tokenizer, unknown_id, self._length, coverage, model.template, *options)
        self.lowercase = self.reader.lowercase
        self._knowledge_room = model.max_length - 2
        probe = tokenizer.encode("a")
        if len(probe.ids) < 3 or probe.special_tokens_mask != [1, *[0] * (len(probe.ids) - 2), 1]:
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
        reads = [EncodedText(text, ids) for text, ids in zip(texts, self.reader.encode(texts), strict=True)]
        given = [self._shortened(row.knowledge or "") if with_knowledge else "" for row in examples]
        analyses = self.reader.encode(given)
        cut = [
            len(read.ids) > self._length or len(analysis) > self._knowledge_room
            for read, analysis in zip(reads, analyses, strict=True)
        ]
        tally.count(reads)
        tally.cut_rows += sum(cut)
        return self._table(reads, analyses)._replace(truncated=np.array(cut, bool))

    def windows(self, examples: Sequence[Example], with_knowledge: bool, tally: TruncationStats) -> Windowed:
        """Return the lines that prediction reads: each window of a text with each one of its knowledge."""
        reads = list(self.reader([example.text for example in examples]))
        reads, analyses = self._with_knowledge(examples, reads, with_knowledge)
        tally.count(reads)
        return Windowed.of(self._table(reads, analyses), reads, self.reader.coverage)

    def for_training(
        self, examples: Sequence[Example], with_knowledge: bool, tally: TruncationStats, cut: bool = False
    ) -> Windowed:
        """Return the same windows for every row, without sentences; or with `cut`, the first alone."""
        coverage = self.reader.coverage
        if cut:
            return Windowed.of(
                self(examples, with_knowledge, tally), [EncodedText("", [])] * len(examples), coverage
            )
        reads = list(self.reader.for_training([example.text for example in examples]))
        tally.count(reads)
        reads, analyses = self._with_knowledge(examples, reads, with_knowledge)
        for example, read in zip(examples, reads, strict=True):
            if read.unscored:
                raise UserError(f"{example.where or f'Row {example.id}'}: {read.unscored}. Split the row.")
        return Windowed.of(self._table(reads, analyses), reads, coverage)

    def _with_knowledge(
        self, examples: Sequence[Example], reads: Sequence[EncodedText], with_knowledge: bool
    ) -> tuple[list[EncodedText], list[list[int]]]:
        """Return the reads with a cut for each window of long knowledge, and the knowledge's tokens."""
        reads = list(reads)
        analyses: list[list[int]] = [[]] * len(reads)
        given = {
            row: self.reader.clean(example.knowledge).text
            for row, example in enumerate(examples)
            if with_knowledge and example.knowledge and not reads[row].unscored
        }
        for row, ids in zip(given, self.reader.encode(list(given.values())), strict=True):
            analyses[row] = ids
            if len(ids) <= self._knowledge_room:
                continue
            windows = self.reader.plain_windows(given[row], self._knowledge_room)
            parts = reads[row].cuts or [TokenWindow((slice(None),), 0, len(examples[row].text), False)]
            if len(parts) * len(windows) > _MOST_PAIRS:
                reads[row] = reads[row]._replace(ids=[], cuts=(), unscored=_TOO_LONG)
            else:
                cuts = [part._replace(knowledge=window) for part in parts for window in windows]
                reads[row] = reads[row]._replace(cuts=cuts)
        return reads, analyses

    def coverage(self, examples: Sequence[Example]) -> Coverage:
        """Of these training rows."""
        texts = [self._shortened(example.text) for example in examples]
        usual = np.quantile(list(map(len, self.reader.encode(texts))), _USUAL_SHARE, method="higher")
        return Coverage(
            int(usual), main_scripts(texts), languages=main_languages([row.text for row in examples])
        )

    def _table(self, reads: Sequence[EncodedText], analyses: Sequence[list[int]]) -> Tokenized:
        texts = list[Ids]()
        knowledge = list[Ids]()
        marks = list[Marks]()
        for read, analysis in zip(reads, analyses, strict=True):
            if read.unscored:
                continue
            lines = self._lines(read.ids, read)
            texts += [np.array(self._start + ids + self._masks + self._end, np.int32) for ids in lines]
            parts = [analysis[cut.knowledge] for cut in read.cuts] or [analysis]
            knowledge += [self._framed(ids) if ids else NO_IDS for ids in parts]
            if self._matcher is not None:  # only marks need offsets, which are slower
                offsets = self._tokenizer.encode(read.text, add_special_tokens=False).offsets
                found = self._matcher(read.text, [*offsets, (0, 0)])
                marks += [found[[-1, *places, -1]] for places in self._lines(list(range(len(offsets))), read)]
        table = Tokenized(texts, knowledge, np.zeros(len(texts), bool), marks if self._matcher else None)
        return self._paired(table) if self._joins else table

    def _lines(self, tokens: list[Item], read: EncodedText) -> list[list[Item]]:
        """Those of each window, or else those that fit. The template's closing words always stay."""
        if read.cuts:
            return [cut.of(tokens) for cut in read.cuts]
        closing = self.reader.closing
        fits = len(tokens) <= self._length
        return [tokens if fits else tokens[: self._length - closing] + tokens[len(tokens) - closing :]]

    def separator(self) -> Ids:
        """What stands between the first sentence's end token and the second sentence of a pair."""
        probe = self._tokenizer.encode("a", "a")
        sides = np.array([-1 if side is None else side for side in probe.sequence_ids])
        return np.array(probe.ids[np.flatnonzero(sides == 0)[-1] + 2 : np.argmax(sides == 1)], np.int32)

    def _paired(self, table: Tokenized) -> Tokenized:
        """Each text with its knowledge, as the tokenizer itself frames a pair of sentences."""
        opening = self.separator()
        seconds = [np.r_[opening, ids[1:]] if len(ids) else NO_IDS for ids in table.knowledge]
        pairs = list(zip(table.texts, seconds, strict=True))
        segments = [np.repeat(np.arange(2, dtype=np.int32), list(map(len, pair))) for pair in pairs]
        return Tokenized(
            list(map(np.concatenate, pairs)), [NO_IDS] * len(pairs), table.truncated, None, segments
        )

    def pieces(self, example: Example, cut: TokenWindow | None = None) -> tuple[list[Piece], list[Piece]]:
        """One for each token of the text or of that window, and of the knowledge."""
        start = Piece("", "start")
        task = Piece("", "task")
        end = Piece("", "end")
        text = self._pieces(self.reader.wrapped(self.reader.clean(example.text).text), example.text)
        (text,) = self._lines(text, EncodedText("", [], [cut] if cut else []))
        analysis = example.knowledge or ""
        knowledge = self._pieces(self.reader.clean(analysis).text, analysis)
        knowledge = (knowledge[cut.knowledge] if cut else knowledge)[: self._knowledge_room]
        return [start, *text, *[task] * len(self._masks), end], [start, *knowledge, end] if knowledge else []

    def _pieces(self, clean: str, given: str) -> list[Piece]:
        shown = as_text(given) if len(given) == len(clean) else clean
        encoding = self._tokenizer.encode(clean, add_special_tokens=False)
        pieces = []
        done = 0
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces.append(
                Piece(shown[max(start, done) : end], "unknown" if token == self._unknown else "word")
            )
            done = max(done, end)
        return pieces

    def plain(self, texts: Sequence[str]) -> list[Ids]:
        """Ids without template or task tokens."""
        return [self._framed(ids) for ids in self.reader.encode(list(map(self._shortened, texts)))]

    def _framed(self, ids: list[int]) -> Ids:
        return np.array(self._start + ids[: self._knowledge_room] + self._end, np.int32)

    def _shortened(self, text: str) -> str:
        """Clean, and without the middle of a long text, where that lies well beyond what is read."""
        enough = self.max_length + _MARGIN
        size = 8 * enough
        text = self.reader.clean(text).text
        while 2 * size < len(text):
            if len(self.reader.encode([text[:size]])[0]) >= enough:
                return f"{text[:size]} {text[-_MARGIN:]}"  # the end may share a token with the template's
            size *= 4
        return text
