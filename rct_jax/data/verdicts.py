"""Rows as the lines of a table of tokens, and each row's scores from those of its lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from rct_jax.data.labels import positive_label
from rct_jax.data.offence import means_offensive
from rct_jax.data.windows import Cut, Read
from rct_jax.nn.batching import Tokenized
from rct_jax.schema import Task, Window, label_slices

_DISCOUNT = 3
"""It divides the odds of the most offensive of several windows, as each is a chance of a false alarm."""
_FLAGGED = _DISCOUNT / (1 + _DISCOUNT)
"""The score that is still a half after that."""
_DESCRIBE_TOXIC = ("toxic_type", "expression", "target", "label")
"""Tasks that are read in the window which decides toxic. Any other picks its own."""

Scores = Float[np.ndarray, "rows labels"]


class Windowed(NamedTuple):
    table: Tokenized
    """A line for each window of each row."""
    first: Int[np.ndarray, " rows"]
    """Each row's first line, or -1 if it has none."""
    cuts: dict[int, Sequence[Cut]]
    """The windows of the rows that have several."""
    reasons: list[str | None]
    """Why each row would get no label."""
    sure: float

    @classmethod
    def of(cls, table: Tokenized, reads: Sequence[Read], sure: float) -> "Windowed":
        counts = np.array([0 if own.unscored else len(own.cuts) or 1 for own in reads], int)
        cuts = {row: own.cuts for row, own in enumerate(reads) if own.cuts}
        first = np.where(counts, counts.cumsum() - counts, -1)
        return cls(table, first, cuts, [own.unscored or own.doubt for own in reads], sure)

    def deciding(self, lines: Scores, tasks: tuple[Task, ...]) -> Int[np.ndarray, "rows tasks"]:
        """The line that decides each task, or -1 for a row that gets no label."""
        parts, lead = label_slices(tasks), leading(tasks)
        offences = [_offence(task, lines[:, part]) for task, part in zip(tasks, parts, strict=True)]
        picks = [
            self._most_offensive(own, any(_offensive(task)))
            for task, own in zip(tasks, offences, strict=True)
        ]
        follows = [tasks[lead].name == "toxic" and task.name in _DESCRIBE_TOXIC for task in tasks]
        chosen = np.stack([picks[lead if own else index] for index, own in enumerate(follows)], 1)
        doubted = np.array([reason is not None for reason in self.reasons], bool)
        chosen[doubted & (np.r_[offences[lead], 0][chosen[:, lead]] < _FLAGGED)] = -1
        return chosen

    def _most_offensive(
        self, offence: Float[np.ndarray, " lines"], sentences: bool
    ) -> Int[np.ndarray, " rows"]:
        """Each row's most offensive window, or else a sentence that is sure where no window is."""
        chosen = self.first.copy()
        for row, cuts in self.cuts.items():
            own, windows = offence[chosen[row] :][: len(cuts)], sum(not cut.is_sentence for cut in cuts)
            sure = sentences and own[:windows].max() < self.sure <= own.max()
            chosen[row] += own.argmax() if sure else own[:windows].argmax()
        return chosen

    def unscored(self, row: int, line: int) -> str | None:
        return self.reasons[row] if line < 0 else None

    def scores(
        self, lines: Scores, tasks: tuple[Task, ...], chosen: Int[np.ndarray, "rows tasks"] | None = None
    ) -> Scores:
        """NaN for a row that is not scored."""
        chosen = self.deciding(lines, tasks) if chosen is None else chosen
        lines, columns = np.r_[lines, np.full((1, lines.shape[1]), np.nan, lines.dtype)], []
        for task, part, picks in zip(tasks, label_slices(tasks), chosen.T, strict=True):
            own = lines[picks, part]
            several = [row for row in self.cuts if self._is_one_of_several(row, picks[row])]
            own[several] = _discounted(task, own[several])
            columns.append(own)
        return np.concatenate(columns, 1)

    def _is_one_of_several(self, row: int, line: int) -> bool:
        return line >= 0 and not (self.cuts[row][1].is_sentence or self.cut(row, line).is_sentence)

    def cut(self, row: int, line: int) -> Cut:
        return self.cuts[row][line - self.first[row]]

    def window(self, row: int, line: int) -> Window | None:
        """None where the whole text decided."""
        if line < 0 or row not in self.cuts or (line == self.first[row] and self.cuts[row][1].is_sentence):
            return None
        return {"start": self.cut(row, line).start, "end": self.cut(row, line).end, "of": len(self.cuts[row])}


def leading(tasks: tuple[Task, ...]) -> int:
    """The task whose window a record names."""
    return next((index for index, task in enumerate(tasks) if task.name == "toxic"), 0)


def _offensive(task: Task) -> Bool[np.ndarray, " labels"]:
    """All false for classes of which none is known to be the harmless one."""
    if len(task.labels) == 2 and not (task.multi_label or task.unscored):
        return np.arange(2) == positive_label(task)
    harmless = np.array([own in task.unscored or means_offensive(own) is False for own in task.labels])
    return ~harmless if harmless.any() or task.multi_label else harmless


def _offence(task: Task, scores: Scores) -> Float[np.ndarray, " rows"]:
    """Where no class is the harmless one, how sure the model is."""
    if not (offensive := _offensive(task)).any():
        return scores.max(1)
    return scores[:, offensive].max(1) if task.multi_label else scores[:, offensive].sum(1)


def _discounted(task: Task, scores: Scores) -> Scores:
    less = np.where(_offensive(task), scores / _DISCOUNT, scores)
    return less / (less + 1 - scores if task.multi_label else less.sum(1, keepdims=True))
