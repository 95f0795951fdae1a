"""What a `Detector` runs: a model of ours, or a Hugging Face classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import jax
import numpy as np
from jaxtyping import Float

from rct_jax.config import DataConfig, RuntimeConfig
from rct_jax.data.mapping import for_new_rows
from rct_jax.data.offence import offensive_labels
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.verdicts import Windowed
from rct_jax.encoders.classifier import read_spec
from rct_jax.errors import UserError
from rct_jax.inference.classifier import Classifier, as_toxic, read_export
from rct_jax.model.network import scorer_of
from rct_jax.nn.batching import Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import params_of
from rct_jax.nn.scoring import Scorer
from rct_jax.rct import RCT
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Example, Task

Table = Float[np.ndarray, "rows _columns"]


class Backend(Protocol):
    """A model with its tokenizer, as a `Detector` uses them."""

    tasks: tuple[Task, ...]
    reads_knowledge: bool
    max_length: int
    scorer: Scorer
    layout: DataConfig
    """The settings under which a user's tables are read for this model."""

    def tokenize(self, rows: Sequence[Example], tally: TruncationStats) -> Windowed: ...

    def scores(self, table: Tokenized, batch_size: int | None) -> Table: ...

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], "Backend"]:
        """Return a function that pickles, and that builds the same backend in another process."""


class ModelBackend:
    """The backend of an `RCT` model."""

    def __init__(self, model: RCT, compute: Compute, devices: Devices | None = None) -> None:
        self.spec = model.spec
        self.tokenizer = model.tokenizer()
        self.tasks = model.tasks
        self.reads_knowledge = model.spec.knowledge
        self.max_length = model.spec.config.max_length
        self.layout = for_new_rows(model.origin.config.data)
        self.scorer = scorer_of(model.spec, model.params, compute, devices or Devices(), bulk=False)
        self._parts = model.spec, model.vocabulary, model.origin

    def tokenize(self, rows: Sequence[Example], tally: TruncationStats) -> Windowed:
        return self.tokenizer.windows(rows, self.reads_knowledge, tally)

    def scores(self, table: Tokenized, batch_size: int | None) -> Table:
        return finite(self.scorer(table, batch_size=batch_size))

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], Backend]:
        return partial(_rebuilt, *self._parts, jax.device_get(params_of(self.scorer.model)), runtime)


def finite(values: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Return a model's outputs unchanged, or raise a `UserError` if any of them is not finite."""
    if not np.isfinite(values).all():
        raise UserError("The run's weights give scores that are not finite. Its training diverged.")
    return values


def _rebuilt(spec: Any, vocabulary: Any, origin: Any, params: Any, runtime: RuntimeConfig) -> Backend:
    return ModelBackend(RCT(spec, vocabulary, params, origin), Compute.of(runtime))


class ClassifierBackend:
    """The backend of a Hugging Face sequence classifier.

    It has two tasks: `toxic`, which follows from the offensive labels, and `label`, which has the
    classifier's own labels. An export has its run's task instead, unless the user names offensive labels.
    """

    reads_knowledge = False
    layout = DataConfig()

    def __init__(
        self,
        name: str,
        labels: str | Sequence[str] | None,
        runtime: RuntimeConfig,
        devices: Devices | None = None,
    ) -> None:
        self._given = name, labels
        spec = read_spec(name)
        exported = read_export(name, spec)
        self._offensive: list[int] = []
        if exported and labels is None:
            self.tasks: tuple[Task, ...] = (exported.task,)
        else:
            self._offensive = offensive_labels(spec.labels, labels, spec.independent, name)
            harmless = tuple(label for index, label in enumerate(spec.labels) if index not in self._offensive)
            thresholds = exported.task.thresholds if exported else ()
            task = Task("label", spec.labels, "", "", spec.independent, harmless, thresholds)
            self.tasks = (as_toxic(task, self._offensive), task)
        self.classifier = Classifier(name, runtime, devices, reading=exported.reading if exported else None)
        self.scorer = self.classifier.scorer
        self.max_length = self.classifier.tokenizer.max_length

    def tokenize(self, rows: Sequence[Example], tally: TruncationStats) -> Windowed:
        return self.classifier.tokenizer.windows([row.text for row in rows], tally)

    def scores(self, table: Tokenized, batch_size: int | None) -> Table:
        scores = np.exp(self.classifier.log_probabilities(table, batch_size))
        if not self._offensive:
            return scores
        offensive_scores = scores[:, self._offensive]
        toxic = (
            offensive_scores.max(1)
            if self.classifier.spec.independent
            else np.minimum(offensive_scores.sum(1), 1)
        )
        return np.column_stack([1 - toxic, toxic, scores])

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], Backend]:
        return partial(ClassifierBackend, *self._given, runtime)
