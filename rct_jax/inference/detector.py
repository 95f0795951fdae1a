"""A trained run, ready to label texts."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from jaxtyping import Float

from rct_jax.config import Config, apply_overrides
from rct_jax.data.examples import given_examples
from rct_jax.data.tokens import Tally
from rct_jax.errors import UserError
from rct_jax.inference.forward import Forward
from rct_jax.io.cells import is_blank
from rct_jax.metrics.scores import decide
from rct_jax.nn.batching import Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT, read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import announced
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Prediction, Task, TaskPrediction, label_slices

BATCH_SIZE = 32
_WINDOW, _SHORTEST_WINDOW, _WINDOW_ROWS = 32, 4, 4096
"""Batches that are planned together; fewer if they hold many rows. A stream keeps a few windows in memory."""


class Detector:
    """A trained model that labels texts. Use `Detector.load(run).predict(texts)`."""

    def __init__(self, model: RCT, compute: Compute, devices: Devices | None = None) -> None:
        devices = devices or Devices()
        self.tasks: tuple[Task, ...] = model.spec.tasks
        self.reads_knowledge = model.spec.knowledge
        self._tokenizer = model.tokenizer()
        self._forward = Forward(model.spec, compute, devices)
        self._model = self._forward.load(model.params)

    @classmethod
    def load(
        cls, run: str | os.PathLike[str], *, dtype: str = "float32", attention: str = "auto"
    ) -> "Detector":
        """Open a run folder, offline.

        Args:
            run: The folder.
            dtype: The precision, as in `runtime.dtype`. It is float32 unless you ask, however the run was
                trained.
            attention: The kernel, as in `runtime.attention`.
        """
        prepare()
        runtime = apply_overrides(Config(), {"runtime.dtype": dtype, "runtime.attention": attention}).runtime
        return cls(read_model(RunFolder(run)), Compute.of(announced(runtime)))

    def predict(
        self,
        texts: str | Iterable[str],
        knowledge: str | Iterable[str | None] | None = None,
        *,
        batch_size: int | None = None,
    ) -> list[Prediction]:
        """One prediction for each text, in order, and always a list.

        Args:
            texts: One text or many.
            knowledge: An analysis, or None, for each text.
            batch_size: The most rows in a batch.
        """
        return list(self.stream(given_examples(texts, knowledge), batch_size=batch_size))

    def stream(self, examples: Iterable[Example], *, batch_size: int | None = None) -> Iterator[Prediction]:
        """Predictions in the order of the rows, in constant memory."""
        parts = label_slices(self.tasks)
        for window, table, scores in self._scored(examples, batch_size):
            columns = [
                task_predictions(task, scores[:, part]) for task, part in zip(self.tasks, parts, strict=True)
            ]
            scored: Iterator[Any] = zip(table.has_knowledge, table.truncated.tolist(), *columns, strict=True)
            for example in window:
                empty = is_blank(example.text)
                blank: Any = empty and (False, False, *map(_blank, self.tasks))
                knowledge, truncated, *outcomes = blank or next(scored)
                yield Prediction(
                    id=example.id,
                    text=example.text,
                    used_knowledge=knowledge,
                    truncated=truncated,
                    empty=empty,
                    tasks={task.name: outcome for task, outcome in zip(self.tasks, outcomes, strict=True)},
                )

    def scores(
        self, examples: Iterable[Example], *, batch_size: int | None = None
    ) -> Float[np.ndarray, "rows labels"]:
        """The probabilities of the rows that have a text, with the tasks' labels side by side."""
        none = np.zeros((0, label_slices(self.tasks)[-1].stop), np.float32)
        return np.concatenate([none, *(scores for _, _, scores in self._scored(examples, batch_size))])

    def _scored(
        self, examples: Iterable[Example], batch_size: int | None
    ) -> Iterator[tuple[list[Example], Tokenized, Float[np.ndarray, "_rows labels"]]]:
        if batch_size is None:
            batch_size = BATCH_SIZE * self._forward.devices.count
        if batch_size < 1:
            raise UserError(f"The batch size must be at least 1, not {batch_size}.")
        tally = Tally()

        def tokenized(window: list[Example]) -> tuple[list[Example], Tokenized]:
            rows = [example for example in window if not is_blank(example.text)]
            return window, self._tokenizer(rows, self.reads_knowledge, tally)

        windows = _windows(
            examples, batch_size * min(max(_WINDOW_ROWS // batch_size, _SHORTEST_WINDOW), _WINDOW)
        )
        for window, table in prefetched(tokenized, windows, ahead=1):
            scores = self._forward.scores(self._model, table, batch_size)
            if not np.isfinite(scores).all():
                raise UserError("The run's weights give scores that are not finite. Its training diverged.")
            yield window, table, scores
        tally.report(self._tokenizer.max_length)


def _windows(examples: Iterable[Example], size: int) -> Iterator[list[Example]]:
    """A short rest joins the window before it, since on its own it would need new programs."""
    rows = iter(examples)
    window = list(islice(rows, size))
    while len(following := list(islice(rows, size))) == size:
        yield window
        window = following
    if window:
        yield window + following


def task_predictions(task: Task, scores: Float[np.ndarray, "rows labels"]) -> list[TaskPrediction]:
    outcomes: list[TaskPrediction] = []
    for row, chosen in zip(scores.tolist(), decide(task, scores).tolist(), strict=True):
        labels = [label for label, held in zip(task.labels, chosen, strict=True) if held]
        named = dict(zip(task.labels, row, strict=True))
        outcomes.append(
            {"labels": labels, "scores": named} if task.multi_label else {"label": labels[0], "scores": named}
        )
    return outcomes


def _blank(task: Task) -> TaskPrediction:
    return {"labels": [], "scores": {}} if task.multi_label else {"label": None, "scores": {}}
