"""A trained model, ready to label texts."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from rct_jax.config import Config, RuntimeConfig, apply_overrides
from rct_jax.data.examples import given_examples
from rct_jax.data.tokens import Tally
from rct_jax.errors import UserError
from rct_jax.inference.backends import Backend, ClassifierBackend, ModelBackend
from rct_jax.io.cells import is_blank
from rct_jax.metrics.scores import decide
from rct_jax.metrics.thresholds import with_thresholds
from rct_jax.nn.batching import Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT, read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import find_run
from rct_jax.runs.thresholds import calibrated
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import announced
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Prediction, Task, TaskPrediction, label_slices

BATCH_SIZE = 32
_WINDOW, _SHORTEST_WINDOW, _WINDOW_ROWS = 32, 4, 4096
"""Batches that are planned together; fewer if they hold many rows. A stream keeps a few windows in memory."""
_WINDOW_CHARACTERS = 2**22
"""A window ends early with so much text, since the predictions return each text whole."""


class Detector:
    """A trained model that labels texts. Use `Detector.load(run).predict(texts)`.

    It can be pickled, and shared between threads. `tasks` lists its tasks, each with a `name` and `labels`.
    """

    def __init__(
        self, model: RCT | Backend, compute: Compute | None = None, devices: Devices | None = None
    ) -> None:
        self.backend = ModelBackend(model, compute or Compute(), devices) if isinstance(model, RCT) else model
        self.tasks: tuple[Task, ...] = self.backend.tasks
        self.reads_knowledge, self.runtime = self.backend.reads_knowledge, RuntimeConfig()

    @classmethod
    def load(
        cls,
        run: str | os.PathLike[str],
        *,
        dtype: str = "float32",
        attention: str = "auto",
        thresholds: Mapping[str, float] | None = None,
        offensive_labels: str | Sequence[str] | None = None,
    ) -> "Detector":
        """Open a run, an export or a Hugging Face classifier. A folder opens offline.

        Args:
            run: A folder, or the Hugging Face name of an export or of a sequence classifier.
            dtype: The precision, as in `runtime.dtype`. It is float32 unless you ask, however the run was
                trained.
            attention: The kernel, as in `runtime.attention`.
            thresholds: In place of the run's own, by task or by `TASK.LABEL`, such as `{"toxic": 0.8}`.
            offensive_labels: For a classifier, the labels that mean toxic, where their names do not say.
        """
        prepare()
        runtime = apply_overrides(Config(), {"runtime.dtype": dtype, "runtime.attention": attention}).runtime
        source = find_run(run) or os.path.expanduser(run)
        return open_detector(source, announced(runtime), offensive_labels, thresholds=thresholds)

    def warm_up(self) -> None:
        """Compile or load every program, so that no later call does, unless it names a `batch_size`."""
        self.backend.warm_up()

    def predict(
        self,
        texts: Any,
        knowledge: str | Iterable[str | None] | None = None,
        *,
        batch_size: int | None = None,
    ) -> list[Prediction]:
        """One prediction for each text, in order, and always a list.

        Args:
            texts: One text or many; or rows as dicts, a data frame or a dict of columns, which are read under
                the run's `data.columns`.
            knowledge: An analysis, or None, for each text. Rows have it in their column `knowledge`.
            batch_size: Compile programs that fit these rows, in batches of this size. By default a fixed
                set of programs serves all calls.
        """
        return list(self.stream(given_examples(texts, knowledge, self.backend.layout), batch_size=batch_size))

    def embed(self, texts: Any) -> Float[np.ndarray, "texts width"]:
        """The encoder's vector for each text, and zeros for an empty one.

        It is the mean token or, where the heads read only a few tokens, the mean of those.

        Args:
            texts: As for `predict`. Knowledge is not read.
        """
        rows = [Example(row.id, row.text) for row in given_examples(texts, None, self.backend.layout)]
        vectors = np.concatenate(
            [own for *_, own in self._computed(rows or [Example("", "")], self.backend.vectors)]
        )
        result = np.zeros((len(rows), vectors.shape[1]), np.float32)
        result[[not is_blank(row.text) for row in rows]] = vectors
        return result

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

    @cached_property
    def backend(self) -> Backend:
        """After unpickling it is built on first use, where an error can reach the caller."""
        prepare()
        return vars(self).pop("_recipe")()

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "backend" in state:
            state["_recipe"] = state.pop("backend").recipe(self.runtime)
        return state

    def _scored(
        self, examples: Iterable[Example], batch_size: int | None
    ) -> Iterator[tuple[list[Example], Tokenized, Float[np.ndarray, "_rows labels"]]]:
        if batch_size is not None and batch_size < 1:
            raise UserError(f"The batch size must be at least 1, not {batch_size}.")
        return self._computed(examples, lambda table: self.backend.scores(table, batch_size), batch_size)

    def _computed(
        self, examples: Iterable[Example], compute: Callable[[Tokenized], np.ndarray], size: int | None = None
    ) -> Iterator[tuple[list[Example], Tokenized, Float[np.ndarray, "_rows columns"]]]:
        backend, tally = self.backend, Tally()
        size = size or BATCH_SIZE * backend.devices.count

        def tokenized(window: list[Example]) -> tuple[list[Example], Tokenized]:
            return window, backend.tokenize([row for row in window if not is_blank(row.text)], tally)

        windows = _windows(examples, size * min(max(_WINDOW_ROWS // size, _SHORTEST_WINDOW), _WINDOW))
        for window, table in prefetched(tokenized, windows, ahead=1):
            values = compute(table)
            if not np.isfinite(values).all():
                raise UserError("The run's weights give scores that are not finite. Its training diverged.")
            yield window, table, values
        tally.report(backend.max_length)


def open_detector(
    source: RunFolder | str,
    runtime: RuntimeConfig,
    offensive_labels: str | Sequence[str] | None = None,
    devices: Devices | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Detector:
    """`source` is a run, or else a classifier's name."""
    if isinstance(source, str):
        detector = Detector(ClassifierBackend(source, offensive_labels, runtime, devices))
    elif offensive_labels is not None:
        raise UserError(f"--offensive-labels is for Hugging Face classifiers, and {source.path} is a run.")
    else:
        detector = Detector(read_model(source), Compute.of(runtime), devices)
        detector.tasks = calibrated(source, detector.tasks)
    detector.tasks, detector.runtime = with_thresholds(detector.tasks, thresholds or {}), runtime
    return detector


def _windows(examples: Iterable[Example], size: int) -> Iterator[list[Example]]:
    """A short rest joins the window before it, since on its own it would need new programs."""
    whole: list[Example] = []
    rest: list[Example] = []
    characters = 0
    for row in examples:
        rest.append(row)
        characters += len(row.text) + len(row.knowledge or "")
        if len(rest) == size or characters >= _WINDOW_CHARACTERS:
            if whole:
                yield whole
            whole, rest, characters = rest, [], 0
    if whole or rest:
        yield whole + rest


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
