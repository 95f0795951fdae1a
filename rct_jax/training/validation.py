"""Dev and test scores during a run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rct_jax.errors import UserError
from rct_jax.io.cells import listing
from rct_jax.metrics.scored import Scored
from rct_jax.model.network import scorer_of
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Features, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params
from rct_jax.runtime.devices import Devices
from rct_jax.training.dataset import Dataset

TaskScores = dict[str, dict[str, Any]]
UNPREDICTED = (
    "never predicts these labels of the dev rows: {}. Try --train.class-weights balanced, or more epochs."
)


def mean_score(tasks: TaskScores, criterion: str = "f1") -> float:
    """Over the tasks that have it. Checkpoints and trials are chosen by it."""
    return float(np.mean([scores[criterion] for scores in tasks.values() if scores[criterion] is not None]))


def signed(score: float, criterion: str) -> float:
    """With the sign under which higher is better. It is its own inverse."""
    return -score if criterion == "loss" else score


def unpredicted(tasks: TaskScores) -> str:
    """The labels that some row has and none is given, for a warning. Empty if there are none."""
    lacking = {name: scores.get("never_predicted") for name, scores in tasks.items()}
    return "; ".join(f"{listing(labels)} in the task {name}" for name, labels in lacking.items() if labels)


def check_criterion(dataset: Dataset, criterion: str) -> None:
    blank = Scored.of(dataset.tasks, *dataset.dev, np.zeros_like(dataset.dev.labels.values))
    if criterion == "auroc" and all(task.auroc is None for task in blank.by_task.values()):
        raise UserError("train.select_by auroc needs dev rows of more than one class.")


@dataclass(frozen=True)
class Validator:
    """Dev rows are scored in the precision of training, and test rows in float32, as `evaluate` does."""

    spec: ModelSpec
    compute: Compute
    devices: Devices
    dataset: Dataset
    dev_table: Tokenized
    test_table: Tokenized
    dev_features: Features | None = None

    def dev(self, params: Params) -> TaskScores | None:
        """None if the model's output is not finite."""
        scores = scorer_of(self.spec, params, self.compute, self.devices)(
            self.dev_table, features=self.dev_features
        )
        finite = np.isfinite(scores).all()
        return Scored.of(self.dataset.tasks, *self.dataset.dev, scores).summary() if finite else None

    def test(self, params: Params, selected_on: str) -> Scored:
        scores = scorer_of(self.spec, params, self.compute.in_float32(), self.devices)(self.test_table)
        with_knowledge = sum(self.test_table.has_knowledge)
        return Scored.of(self.dataset.tasks, *self.dataset.test, scores, with_knowledge, selected_on)
