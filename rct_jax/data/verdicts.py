"""Rows as the lines of a table of tokens, and each row's scores from those of its lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from rct_jax.data.coverage import Coverage
from rct_jax.data.labels import positive_label
from rct_jax.data.offence import means_offensive
from rct_jax.data.windows import EncodedText, TokenWindow
from rct_jax.nn.bags import Bags
from rct_jax.nn.batching import Tokenized
from rct_jax.schema import Task, Window, label_slices

DISCOUNT = 3
"""It divides the odds of the most offensive of a text's windows, as each is a chance of a false alarm.

The windows of its knowledge are all about one text, and so need none.
"""
_FLAGGED = DISCOUNT / (1 + DISCOUNT)
"""The score that is still a half after that."""
_DESCRIBE_TOXIC = ("toxic_type", "expression", "target", "label")
"""Tasks that are read in the window which decides toxic. Any other picks its own."""

Scores = Float[np.ndarray, "rows labels"]


class Windowed(NamedTuple):
    table: Tokenized
    """A line for each window of each row's text, beside each window of its knowledge."""
    first: Int[np.ndarray, " rows"]
    """Each row's first line, or -1 if it has none."""
    cuts: dict[int, Sequence[TokenWindow]]
    """The windows of the rows that have several."""
    reasons: list[str | None]
    """Why each row would get no label."""
    languages: list[str | None]
    coverage: Coverage

    @classmethod
    def of(cls, table: Tokenized, reads: Sequence[EncodedText], coverage: Coverage) -> "Windowed":
        counts = np.array([0 if own.unscored else len(own.cuts) or 1 for own in reads], int)
        cuts = {row: own.cuts for row, own in enumerate(reads) if own.cuts}
        first = np.where(counts, counts.cumsum() - counts, -1)
        reasons = [read.unscored or read.doubt for read in reads]
        return cls(table, first, cuts, reasons, [read.language for read in reads], coverage)

    def deciding(self, lines: Scores, tasks: tuple[Task, ...]) -> Int[np.ndarray, "rows tasks"]:
        """The line that decides each task, or -1 for a row that gets no label."""
        parts = label_slices(tasks)
        lead = leading(tasks)
        offences = [_offence(task, lines[:, part]) for task, part in zip(tasks, parts, strict=True)]
        picks = [
            self._most_offensive(own, any(offensive_mask(task)))
            for task, own in zip(tasks, offences, strict=True)
        ]
        chosen = np.stack([picks[decider] for decider in deciding_tasks(tasks)], 1)
        doubted = np.array([reason is not None for reason in self.reasons], bool)
        chosen[doubted & (np.r_[offences[lead], 0][chosen[:, lead]] < _FLAGGED)] = -1
        return chosen

    def _most_offensive(
        self, offence: Float[np.ndarray, " lines"], sentences: bool
    ) -> Int[np.ndarray, " rows"]:
        """Each row's most offensive window, or else a sentence that is sure where no window is."""
        chosen = self.first.copy()
        for row, cuts in self.cuts.items():
            own = offence[chosen[row] :][: len(cuts)]
            windows = sum(not cut.is_sentence for cut in cuts)
            sure = sentences and own[:windows].max() < self.coverage.sure <= own.max()
            chosen[row] += own.argmax() if sure else own[:windows].argmax()
        return chosen

    def unscored(self, row: int, line: int) -> str | None:
        return self.reasons[row] if line < 0 else None

    def unlabelled(self, lines: Scores, tasks: tuple[Task, ...]) -> dict[int, str | None]:
        """Return the rows that get no label, each with the reason."""
        if not any(self.reasons):
            return {}
        return {
            row: self.reasons[row] for row in np.flatnonzero(self.deciding(lines, tasks)[:, 0] < 0).tolist()
        }

    def scores(
        self, lines: Scores, tasks: tuple[Task, ...], chosen: Int[np.ndarray, "rows tasks"] | None = None
    ) -> Scores:
        """NaN for a row that is not scored."""
        chosen = self.deciding(lines, tasks) if chosen is None else chosen
        lines = np.r_[lines, np.full((1, lines.shape[1]), np.nan, lines.dtype)]
        columns = []
        for task, part, picks in zip(tasks, label_slices(tasks), chosen.T, strict=True):
            own = lines[picks, part]
            several = [row for row in self.cuts if self._is_discounted(row, picks[row])]
            own[several] = _discounted(task, own[several])
            columns.append(own)
        return np.concatenate(columns, 1)

    def _is_discounted(self, row: int, line: int) -> bool:
        many = self._text_windows(row) > self.coverage.undiscounted_windows
        return line >= 0 and many and not self.cut(row, line).is_sentence

    def lines_of(self, row: int) -> slice:
        return slice(self.first[row], self.first[row] + (len(self.cuts.get(row, ())) or 1))

    def cut(self, row: int, line: int) -> TokenWindow:
        return self.cuts[row][line - self.first[row]]

    def window(self, row: int, line: int) -> Window | None:
        """Return the part of the text that decided, or None where the whole text did."""
        if line < 0 or row not in self.cuts:
            return None
        cut = self.cut(row, line)
        if not (cut.is_sentence or self._has_long_text(row)):
            return None
        parts = sum(part.knowledge == cut.knowledge for part in self.cuts[row])
        return {"start": cut.start, "end": cut.end, "of": parts}

    def _has_long_text(self, row: int) -> bool:
        return self._text_windows(row) > 1

    def _text_windows(self, row: int) -> int:
        cuts = self.cuts[row]
        return sum(cut.knowledge == cuts[0].knowledge and not cut.is_sentence for cut in cuts)

    def bags(self) -> Bags:
        """Return the lines of each row, for a table in which every row has some and none is a sentence."""
        bags = Bags.of_single_lines(len(self.first))
        for row, cuts in self.cuts.items():
            bags.sizes[row] = len(cuts)
            bags.long_text[row] = self._has_long_text(row)
        return bags


def leading(tasks: tuple[Task, ...]) -> int:
    """Return the task whose window a record names: `toxic`, or else the first that has a name."""
    return max(range(len(tasks)), key=lambda index: (tasks[index].name == "toxic", bool(tasks[index].name)))


def deciding_tasks(tasks: tuple[Task, ...]) -> list[int]:
    """Return, for each task, the index of the task whose most offensive window it is read in."""
    lead = leading(tasks)
    has_toxic = tasks[lead].name == "toxic"
    return [lead if has_toxic and task.name in _DESCRIBE_TOXIC else at for at, task in enumerate(tasks)]


def offensive_mask(task: Task) -> Bool[np.ndarray, " labels"]:
    """Return which labels mean offence. None does, among classes of which none is known to be harmless."""
    if len(task.labels) == 2 and not (task.multi_label or task.unscored):
        return np.arange(2) == positive_label(task)
    harmless = np.array([own in task.unscored or means_offensive(own) is False for own in task.labels])
    return ~harmless if harmless.any() or task.multi_label else harmless


def _offence(task: Task, scores: Scores) -> Float[np.ndarray, " rows"]:
    """Where no class is the harmless one, how sure the model is."""
    if not (offensive := offensive_mask(task)).any():
        return scores.max(1)
    return scores[:, offensive].max(1) if task.multi_label else scores[:, offensive].sum(1)


def _discounted(task: Task, scores: Scores) -> Scores:
    less = np.where(offensive_mask(task), scores / DISCOUNT, scores)
    return less / (less + 1 - scores if task.multi_label else less.sum(1, keepdims=True))
