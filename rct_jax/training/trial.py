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
        """A copy of the model as it is now. For a `train` line, that may be one step later."""
        trial = self._trial
        params = jax.tree.map(np.array, self._state.weights(trial.place))
        return RCT(trial.spec, trial.vocabulary, params, trial.origin).for_user()

    def stop(self) -> None:
        """End training after the step in progress. The dev rows are scored, and the run ends as usual."""
        self._trial.stopping = True


Callback = Callable[[Event], object]


@dataclass
class Progress:
    step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    """By train.select_by."""
    best_f1: float | None = None
    """At the same step."""
    best_loss: float | None = None
    fitted: Fitted = field(default_factory=dict)
    """The thresholds of the best weights."""
    unpredicted: str = ""
    """The dev labels that the best weights never predict."""
    stale: int = 0
    """Dev scores since the best."""
    scored_step: int = 0
    """The last step after which the dev split was scored."""
    metrics_size: int = 0


class Setup(NamedTuple):
    """What a trial needs of its config and its data."""

    train: TrainConfig
    program: StepConfig
    feed: DataLoader
    validator: Validator
    source: Hashable
    """Equal for trials that have the same rows, frozen weights and features."""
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
        """`name` begins its messages."""
        self.train, self.program, self.feed, self.validator, source, ids = setup
        self.spec = model.spec
        self.vocabulary = model.vocabulary
        self.origin = model.origin
        rates = model.spec.dropout_rates(self.train.hide_knowledge, self.program.compute)
        self.hparams = HParams.of(self.train, rates, self.feed.total_steps)
        batches = self.feed.bucket, self.feed.rows.shape[1:]
        embedding_rows = None if ids is None else ids.tobytes()
        self.group = source, self.program, batches, embedding_rows, jax.tree.structure(self.hparams)
        """Trials for which this is equal can be trained together."""
        self.start = self.program.start(model.params, self.train.seed).with_active_rows(ids)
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

    def begin(self, place: int | None) -> TrainState:
        """Give up the first state, and with it the host's copy. `place` is the trial's in a stack."""
        self.place = place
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
        at = self.progress
        return self.out_of_patience or at.scored_step == at.step >= self.feed.total_steps

    @property
    def ended(self) -> bool:
        stopped = self.stopping and self.progress.scored_step == self.progress.step
        return self.completed or stopped or self.error is not None

    def record(self, report: StepReport, state: TrainState) -> None:
        """Take note of one more step."""
        step = self.progress.step + 1
        report = report if self.place is None else jax.tree.map(lambda x: x[self.place], report)
        if not np.isfinite(report.measures.loss):
            return self.fail(state, f"The loss is not finite at step {step}", diverged_step=step - 1)
        if not np.isfinite(report.gradient_norm):
            return self.fail(state, f"The gradients are not finite at step {step}")
        self.progress.step = step
        self._unlogged.append(report)
        if step % self.train.log_every == 0 or step == 1:
            self.flush(state)

    def flush(self, state: TrainState) -> None:
        """Log one line for the steps since the last, with their means."""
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
        self.flush(state)
        at = self.progress
        train = self.train
        if (found := self.validator.dev(state.weights(self.place))) is None:
            return self.fail(state, f"The dev scores are not finite after step {at.step}")
        by = train.select_by
        tasks = found.tasks
        score, f1, loss = (mean_score(tasks, criterion) for criterion in (by, "f1", "loss"))
        best = at.best_score is None or signed(score, by) > signed(at.best_score, by)
        if by in LOSS_BREAKS_TIES and score == at.best_score:
            best = at.best_loss is not None and loss < at.best_loss
        if best:
            at.best_loss = loss
            at.fitted = found.fitted
            self.keep_weights(state)
            at.best_step = at.step
            at.best_score = score
            at.best_f1 = f1
            at.unpredicted = unpredicted(tasks)
        at.stale = 0 if best else at.stale + 1
        at.scored_step = at.step
        self._write(state, "dev", {"mean_f1": f1, "tasks": tasks, "selected_on": train.select_on})
        log.info(
            f"{self._name}Step {at.step}, epoch {at.step / self.feed.epoch_steps:.3g}: {self.note}, "
            f"mean {train.select_on} {CRITERIA[by]} {score:.4f}{' (best)' * best}"
        )
        if self.out_of_patience:
            log.info(f"{self._name}Stopping early: no better dev score since step {at.best_step}.")
        self.save(state)

    def keep_weights(self, state: TrainState) -> None:
        """Called when the present weights are the best so far."""

    def save(self, state: TrainState) -> None:
        """Called where training could later resume."""
        self._clock = time.monotonic()

    def fail(self, state: TrainState, what: str, diverged_step: int | None = None) -> None:
        """`spoilt` is a step after which the weights were no good."""
        self.flush(state)
        self.error = f"{what}."

    def _write(self, state: TrainState, split: str, record: dict[str, Any]) -> None:
        step = self.progress.step
        epoch = self.progress.step / self.feed.epoch_steps
        self.metrics.write(step=step, epoch=epoch, split=split, **record)
        for callback in self._callbacks:
            callback(Event(step, epoch, split, record, self, state))
