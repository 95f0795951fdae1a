"""A detector's scores on labelled rows, kept so that runs can be compared without their weights or data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float
from pydantic import BaseModel

from rct_jax.data.fingerprint import text_digest
from rct_jax.io.atomic import write_text
from rct_jax.io.stored import reading
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.schema import Example, Labels, Task, label_columns, label_slices

FORMAT = 1


@dataclass(frozen=True)
class Scored:
    """It holds no text, since a run folder may be shared where its corpus may not."""

    tasks: tuple[Task, ...]
    labels: Labels
    scores: Float[np.ndarray, "rows labels"]
    ids: list[str]
    texts: str
    """A digest of the rows' texts, in order."""
    with_knowledge: int = 0
    selected_on: str | None = None
    """The split that chose the checkpoint; None for a detector that was not trained here."""

    @classmethod
    def of(
        cls,
        tasks: tuple[Task, ...],
        rows: Sequence[Example],
        labels: Labels,
        scores: Float[np.ndarray, "rows labels"],
        with_knowledge: int = 0,
        selected_on: str | None = None,
    ) -> Self:
        ids = [row.id for row in rows]
        return cls(
            tasks, labels, scores.astype(np.float32), ids, text_digest(rows), with_knowledge, selected_on
        )

    @cached_property
    def by_task(self) -> dict[str, ScoredTask]:
        """Each task that has labelled rows, on those rows."""
        return {
            task.name: ScoredTask(
                task, np.flatnonzero(known), self.labels.values[known, part] > 0.5, self.scores[known, part]
            )
            for task, part, known in zip(
                self.tasks, label_slices(self.tasks), self.labels.known.T, strict=True
            )
            if known.any()
        }

    def only(self, tasks: tuple[Task, ...]) -> Self:
        """The same, with some of its tasks."""
        columns = label_columns(self.tasks, tasks)
        known = self.labels.known[:, [self.tasks.index(task) for task in tasks]]
        labels = Labels(self.labels.values[:, columns], known)
        return replace(self, tasks=tasks, labels=labels, scores=self.scores[:, columns])

    def named_as(self, rows: Sequence[Example]) -> Self:
        """Kept scores are found by texts and labels, so the same rows may now have other ids."""
        return replace(self, ids=[row.id for row in rows])

    def subset(self, rows: Bool[np.ndarray, " rows"]) -> Self:
        """The same, with the other rows unlabelled."""
        return replace(self, labels=Labels(self.labels.values, self.labels.known & rows[:, None]))

    def summary(self) -> dict[str, dict[str, Any]]:
        return {name: own.summary() for name, own in self.by_task.items()}

    def write(self, path: Path) -> None:
        stored = _Stored(
            tasks=self.tasks,
            texts=self.texts,
            with_knowledge=self.with_knowledge,
            selected_on=self.selected_on,
            ids=self.ids,
            known=self.labels.known.astype(int).tolist(),
            labels=(self.labels.values > 0.5).astype(int).tolist(),
            scores=self.scores.astype(str).astype(float).tolist(),  # the fewest digits that keep a float32
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, stored.model_dump_json() + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path, FORMAT, path, " Delete it, and the rows will be scored again.") as values:
            stored = _Stored.model_validate(values)
            shape = len(stored.ids), label_slices(stored.tasks)[-1].stop
            truth, scores = (
                np.array(rows, np.float32).reshape(shape) for rows in (stored.labels, stored.scores)
            )
            labels = Labels(truth, np.array(stored.known, bool).reshape(len(stored.ids), len(stored.tasks)))
        return cls(
            stored.tasks, labels, scores, stored.ids, stored.texts, stored.with_knowledge, stored.selected_on
        )


class _Stored(BaseModel):
    format: int = FORMAT
    tasks: tuple[Task, ...]
    texts: str
    with_knowledge: int
    selected_on: str | None
    ids: list[str]
    known: list[list[int]]
    labels: list[list[int]]
    scores: list[list[float]]
