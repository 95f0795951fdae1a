"""Dev and test scores during a run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool

from rct_jax.data.verdicts import Windowed
from rct_jax.errors import UserError
from rct_jax.io.cells import listing
from rct_jax.metrics.rare import fit_thresholds
from rct_jax.metrics.scored import Paths, Scored
from rct_jax.metrics.thresholds import with_thresholds
from rct_jax.model.network import scorer_of
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Features
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params
from rct_jax.nn.scoring import Scorer
from rct_jax.runs.weights import Fitted
from rct_jax.runtime.devices import Devices
from rct_jax.training.dataset import Dataset

TaskScores = dict[str, dict[str, Any]]
LOSS_BREAKS_TIES = ("auto", "average_precision")
"""Criteria that reach their maximum on easy rows."""
UNPREDICTED = (
    "never predicts these labels of the dev rows: {}. Try --train.class-weights balanced, or more epochs."
)


def mean_score(tasks: TaskScores, criterion: str = "f1") -> float:
    """Over the tasks that have it, or else their F1. Checkpoints and trials are chosen by it."""
    values = [scores[criterion] for scores in tasks.values() if scores[criterion] is not None]
    return float(np.mean(values)) if values else mean_score(tasks)


def signed(score: float, criterion: str) -> float:
    """With the sign under which higher is better. It is its own inverse."""
    return -score if criterion == "loss" else score


def unpredicted(tasks: TaskScores) -> str:
    """The labels that some row has and none is given, for a warning. Empty if there are none."""
    lacking = {name: scores.get("never_predicted") for name, scores in tasks.items()}
    return "; ".join(f"{listing(labels)} (task {name})" for name, labels in lacking.items() if labels)


class Dev(NamedTuple):
    tasks: TaskScores
    """With `auto`: its F1, or its average precision where a common class would hide a rare one in that."""
    fitted: Fitted
    paths: Paths


@dataclass(frozen=True)
class Validator:
    """Test rows are scored in float32, as `evaluate` does. So are dev rows on a CPU, where the two then share
    their programs. An accelerator, whose float32 is slow, scores them in the precision of training.
    """

    spec: ModelSpec
    compute: Compute
    devices: Devices
    dataset: Dataset
    dev_rows: Windowed
    test_rows: Windowed
    fits_thresholds: bool
    dev_features: Features | None = None

    def _scorer(self, params: Params, exact: bool) -> Scorer:
        compute = self.compute if self.compute.accelerator and not exact else self.compute.in_float32()
        return scorer_of(self.spec, params, compute, self.devices)

    def warm_up(self, params: Params) -> None:
        """Compile the programs of the dev rows, and of any test rows."""
        for rows, exact in ((self.dev_rows, False), (self.test_rows, True)):
            scorer = self._scorer(params, exact)
            if buckets := [*dict.fromkeys(bucket for _, bucket in scorer.plan(rows.table))]:
                scorer.warm_up(buckets, None if exact else self.dev_features)

    def dev(self, params: Params, exact: bool = False) -> Dev | None:
        """Score the dev rows, under the thresholds that suit them. None if the output is not finite.

        `exact` scores are in float32, and are there for each path even where no threshold is fitted.
        """
        tasks = self.dataset.tasks
        shares = self.dataset.rare
        fits = bool(self.fits_thresholds and shares)
        if (paths := self._dev_paths(params, exact, both=exact or fits)) is None:
            return None
        scored = paths.given
        fitted = fit_thresholds(paths, shares) if fits else {}
        if not scored.by_task:  # training rows can still choose a checkpoint, though no threshold
            scored = replace(scored, trained_on=None)
        summary = replace(scored, tasks=with_thresholds(tasks, fitted)).summary()
        lopsided = {task for task, _ in shares} - {task.name for task in tasks if task.multi_label}
        for task, own in summary.items():
            own["auto"] = own["average_precision" if task in lopsided else "f1"]
        return Dev(summary, fitted, paths)

    def _dev_paths(self, params: Params, exact: bool, both: bool) -> Paths | None:
        tasks = self.dataset.tasks
        (rows, labels) = self.dataset.dev
        read = self.dev_rows
        scorer = self._scorer(params, exact)
        outputs = scorer(read.table, "paths", features=None if exact else self.dev_features)
        if not np.isfinite(outputs).all():
            return None
        lines, text_lines = np.split(outputs, 2, 1)
        knowledge = self.dataset.knowledge
        given = Scored.of(tasks, rows, labels, read.scores(lines, tasks), knowledge, None, self._trained_dev)
        if not (knowledge and both):
            return Paths(given)
        if read.table.segments is not None:  # a pair is encoded as one, so its text needs another pass
            text_lines = scorer(read.table.first_segments())
        return Paths(given, given.without_knowledge(read.scores(text_lines, tasks)))

    @cached_property
    def _trained_dev(self) -> Bool[np.ndarray, " rows"]:
        return self.dataset.texts.trained_on(self.dataset.dev.rows)

    def check(self, criterion: str) -> None:
        """What would leave nothing to choose a checkpoint by."""
        tasks = self.dataset.tasks
        (rows, labels) = self.dataset.dev
        unread = np.array([reason is not None for reason in self.dev_rows.reasons])
        blank = np.where(unread[:, None], np.nan, np.zeros_like(labels.values))
        if not (scored := Scored.of(tasks, rows, labels, blank).by_task):
            reason = next(filter(None, self.dev_rows.reasons))
            raise UserError(f"No dev row can be scored: {reason}. Name a model.encoder for their language.")
        if criterion == "auroc" and all(task.auroc is None for task in scored.values()):
            raise UserError("train.select_by auroc needs dev rows of more than one class.")

    def test(self, params: Params, fitted: Fitted, selected_on: str) -> Scored:
        tasks = self.dataset.tasks
        (rows, labels) = self.dataset.test
        read = self.test_rows
        lines = self._scorer(params, exact=True)(read.table)
        scores = read.scores(lines, tasks)
        trained_on = self.dataset.texts.trained_on(rows)
        return Scored.of(
            with_thresholds(tasks, fitted),
            rows,
            labels,
            scores,
            self.dataset.knowledge,
            selected_on,
            trained_on,
        )
