"""One model in training: its log, its dev scores and its reasons to stop. It keeps no weights on disk."""

import logging
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from rct_jax.config import TrainConfig
from rct_jax.metrics.scores import CRITERIA
from rct_jax.rct import RCT
from rct_jax.runs.weights import Fitted
from rct_jax.runtime.metrics_log import MetricsLog
from rct_jax.training.feed import DataLoader
from rct_jax.training.optimizer import HParams
from rct_jax.training.state import TrainState
from rct_jax.training.step import StepConfig, StepReport
from rct_jax.training.validation import LOSS_BREAKS_TIES, Validator, mean_score, signed, unpredicted

log = logging.getLogger(__name__)

_LARGE_MARGINAL_ERROR = 0.01
"""The marginal error of Sinkhorn's plan above which a trial warns, once."""


@dataclass(frozen=True)
class Event:
    """What a callback gets, for each line of `metrics.jsonl`.

    Args:
        step: The optimiser steps so far.
        epoch: The same in epochs.
        split: `train` or `dev`.
        metrics: The line's other fields, such as `loss` for `train`, and `mean_f1` and `tasks` for `dev`.
    """

    step: int
    epoch: float
    split: str
    metrics: dict[str, Any]
    _trial: "Trial" = field(repr=False)
    _state: TrainState = field(repr=False)

    def model(self) -> RCT:
        """Return a copy of the model as it is now. For a `train` line, that may be one step later."""
        trial = self._trial
        params = jax.tree.map(np.array, self._state.weights(trial.place))
        return RCT(trial.spec, trial.vocabulary, params, trial.origin).for_user()

    def stop(self) -> None:
        """End training after the step in progress. The dev rows are scored, and the run ends as usual."""
        self._trial.stopping = True


Callback = Callable[[Event], object]


@dataclass
class Progress:
    """A trial's step and its best dev scores so far. A checkpoint stores them."""

    step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    """The best mean dev score, by `train.select_by`."""
    best_f1: float | None = None
    """The mean dev F1 at the best step."""
    best_loss: float | None = None
    fitted: Fitted = field(default_factory=dict)
    """The thresholds of the best weights."""
    unpredicted: str = ""
    """The dev labels that the best weights never predict."""
    stale: int = 0
    """The number of times that the dev split has been scored since the best step."""
    scored_step: int = 0
    """The last step after which the dev split was scored."""
    metrics_size: int = 0
    """The size in bytes of the metrics log at the point from which training would resume."""


class Setup(NamedTuple):
    """All that a trial needs of its config and its data."""

    train: TrainConfig
    program: StepConfig
    feed: DataLoader
    validator: Validator
    source: Hashable
    """A key that is equal for trials that have the same rows, frozen weights and features."""
    word_ids: Int[np.ndarray, " rows"] | None
    """The rows of the embedding table to update, if not all."""


class Trial:
    def __init__(
        self,
        setup: Setup,
        model: RCT,
        metrics: MetricsLog,
        callbacks: Sequence[Callback] = (),
        name: str = "",
    ) -> None:
        """Set up a trial at step 0. Its log messages begin with `name`."""
        self.train, self.program, self.feed, self.validator, source, word_ids = setup
        self.spec = model.spec
        self.vocabulary = model.vocabulary
        self.origin = model.origin
        rates = model.spec.dropout_rates(self.train.hide_knowledge, self.program.compute)
        self.hparams = HParams.of(self.train, rates, self.feed.total_steps)
        batch_shapes = self.feed.bucket, self.feed.rows.shape[1:]
        embedding_rows = None if word_ids is None else word_ids.tobytes()
        self.group = source, self.program, batch_shapes, embedding_rows, jax.tree.structure(self.hparams)
        """Trials for which this is equal can be trained together."""
        self.start = self.program.start(model.params, self.train.seed).with_active_rows(word_ids)
        self.metrics = metrics
        self.progress = Progress()
        self.stopping = False
        self.note = ""
        self.place: int | None = None
        self.error: str | None = None
        self._callbacks = callbacks
        self._name = name
        self._warned = False
        self._unlogged: list[StepReport] = []
        self._clock = time.monotonic()

    def begin(self, index: int | None) -> TrainState:
        """Return the first state and forget it, which frees the host's copy.

        `index` is the trial's position in a stack, or None if it trains alone.
        """
        self.place = index
        self.metrics.rewind(self.progress.metrics_size)
        self._clock = time.monotonic()
        return vars(self).pop("start")

    def pause(self, state: TrainState) -> None:
        """Leave a stack, to `begin` again in another."""
        assert self.place is not None
        self.start = state.unstacked(self.place)
        self.progress.metrics_size = self.metrics.size()

    @property
    def out_of_patience(self) -> bool:
        return self.train.patience is not None and self.progress.stale >= self.train.patience

    @property
    def completed(self) -> bool:
        """Whether the trial has run out of patience, or has taken and scored its last step."""
        progress = self.progress
        return self.out_of_patience or progress.scored_step == progress.step >= self.feed.total_steps

    @property
    def ended(self) -> bool:
        """Whether the trial has completed, has been stopped and scored, or has failed."""
        stopped = self.stopping and self.progress.scored_step == self.progress.step
        return self.completed or stopped or self.error is not None

    def record(self, report: StepReport, state: TrainState) -> None:
        """Count one more step and keep its report for the log. Fail if the report is not finite."""
        step = self.progress.step + 1
        report = report if self.place is None else jax.tree.map(lambda array: array[self.place], report)
        if not np.isfinite(report.measures.loss):
            return self.fail(state, f"The loss is not finite at step {step}", diverged_step=step - 1)
        if not np.isfinite(report.gradient_norm):
            return self.fail(state, f"The gradients are not finite at step {step}")
        self.progress.step = step
        self._unlogged.append(report)
        if step % self.train.log_every == 0 or step == 1:
            self.flush(state)

    def flush(self, state: TrainState) -> None:
        """Log one line for the steps since the last line, with their means."""
        if not self._unlogged:
            return
        reports = self._unlogged
        self._unlogged = []
        now = time.monotonic()
        mean = jax.tree.map(lambda *values: np.mean(values, 0).tolist(), *reports)
        measures = mean.measures
        record = {
            "loss": measures.loss,
            "task_losses": dict(zip((task.name for task in self.spec.tasks), measures.tasks, strict=True)),
            "gradient_norm": mean.gradient_norm,
            "learning_rate": float(reports[-1].learning_rate),
        }
        if self.spec.knowledge:
            record |= {"knowledge_loss": measures.knowledge, "marginal_error": measures.marginal_error}
        self._write(state, "train", record | {"seconds_per_step": (now - self._clock) / len(reports)})
        self._clock = now
        self.note = f"loss {measures.loss:.3f}"
        if measures.marginal_error > _LARGE_MARGINAL_ERROR and not self._warned:
            self._warned = True
            log.warning(
                f"{self._name}Sinkhorn's marginal error is {measures.marginal_error:.2g} at step "
                f"{self.progress.step}. Raise model.sinkhorn_iterations or model.epsilon."
            )

    def evaluate(self, state: TrainState) -> None:
        """Score the dev split, keep the weights if they are the best so far, log the scores and save."""
        self.flush(state)
        progress = self.progress
        train = self.train
        if (dev := self.validator.dev(state.weights(self.place))) is None:
            return self.fail(state, f"The dev scores are not finite after step {progress.step}")
        select_by = train.select_by
        tasks = dev.tasks
        score, f1, loss = (mean_score(tasks, criterion) for criterion in (select_by, "f1", "loss"))
        is_best = progress.best_score is None or signed(score, select_by) > signed(
            progress.best_score, select_by
        )
        if select_by in LOSS_BREAKS_TIES and score == progress.best_score:
            is_best = progress.best_loss is not None and loss < progress.best_loss
        if is_best:
            progress.best_loss = loss
            progress.fitted = dev.fitted
            self.keep_weights(state)
            progress.best_step = progress.step
            progress.best_score = score
            progress.best_f1 = f1
            progress.unpredicted = unpredicted(tasks)
        progress.stale = 0 if is_best else progress.stale + 1
        progress.scored_step = progress.step
        self._write(state, "dev", {"mean_f1": f1, "tasks": tasks, "selected_on": train.select_on})
        log.info(
            f"{self._name}Step {progress.step}, epoch {progress.step / self.feed.epoch_steps:.3g}: "
            f"{self.note}, mean {train.select_on} {CRITERIA[select_by]} {score:.4f}{' (best)' * is_best}"
        )
        if self.out_of_patience:
            log.info(f"{self._name}Stopping early: no better dev score since step {progress.best_step}.")
        self.save(state)

    def keep_weights(self, state: TrainState) -> None:
        """Do nothing. A subclass stores the weights here, when they are the best so far."""

    def save(self, state: TrainState) -> None:
        """Restart the clock. A subclass also writes a checkpoint here, from which training can resume."""
        self._clock = time.monotonic()

    def fail(self, state: TrainState, reason: str, diverged_step: int | None = None) -> None:
        """End the trial with an error. `diverged_step` is a step after which the weights were no good."""
        self.flush(state)
        self.error = f"{reason}."

    def _write(self, state: TrainState, split: str, record: dict[str, Any]) -> None:
        """Append a line to the metrics log, and pass it to the callbacks as an `Event`."""
        step = self.progress.step
        epoch = self.progress.step / self.feed.epoch_steps
        self.metrics.write(step=step, epoch=epoch, split=split, **record)
        for callback in self._callbacks:
            callback(Event(step, epoch, split, record, self, state))
