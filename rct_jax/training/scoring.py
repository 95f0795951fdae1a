"""Dev and test scores during a run."""

from typing import Any

import numpy as np

from rct_jax.config import Config
from rct_jax.errors import UserError
from rct_jax.inference.detector import BATCH_SIZE
from rct_jax.inference.forward import Forward
from rct_jax.io.cells import listing
from rct_jax.metrics.scored import Scored
from rct_jax.nn.batching import Features, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params
from rct_jax.training.dataset import Dataset

TaskScores = dict[str, dict[str, Any]]
UNPREDICTED = (
    "never predicts these labels of the dev rows: {}. Try --train.class-weights balanced, or more epochs."
)


def mean_score(tasks: TaskScores, criterion: str = "f1") -> float:
    """Over the tasks that have it. Checkpoints and trials are chosen by its `merit`."""
    return float(np.mean([scores[criterion] for scores in tasks.values() if scores[criterion] is not None]))


def merit(score: float, criterion: str) -> float:
    """Higher is better. It is its own inverse."""
    return -score if criterion == "loss" else score


def unpredicted(tasks: TaskScores) -> str:
    """The labels that some row has and none is given, for a warning. Empty if there are none."""
    lacking = {name: scores.get("never_predicted") for name, scores in tasks.items()}
    return "; ".join(f"{listing(labels)} in the task {name}" for name, labels in lacking.items() if labels)


class Scorer:
    """Dev rows are scored in the precision of training, and test rows in float32, as `evaluate` does."""

    def __init__(
        self,
        config: Config,
        forward: Forward,
        dataset: Dataset,
        dev: Tokenized,
        test: Tokenized,
        dev_features: Features | None,
    ) -> None:
        self._forward, self._dataset, self._select_on = forward, dataset, config.train.select_on
        self._dev, self._test, self._dev_features = dev, test, dev_features
        self.has_test = bool(dataset.test.labels.known.any())
        self._batch_size = max(config.train.batch_size // config.train.micro_batches, BATCH_SIZE)
        if config.train.select_by == "auroc":
            blank = Scored.of(dataset.tasks, *dataset.dev, np.zeros_like(dataset.dev.labels.values))
            if all(own.auroc is None for own in blank.by_task.values()):
                raise UserError("train.select_by auroc needs dev rows of more than one class.")
        self._exact = forward
        if config.runtime.dtype == "float32":
            forward.expect([dev, test], self._batch_size)
        else:
            self._exact = Forward(forward.spec, Compute.of(config.runtime).in_float32(), forward.devices)

    def dev(self, params: Params) -> TaskScores | None:
        """None if the model's output is not finite."""
        scores = self._forward.scores(
            self._forward.load(params), self._dev, self._batch_size, self._dev_features
        )
        finite = np.isfinite(scores).all()
        return Scored.of(self._dataset.tasks, *self._dataset.dev, scores).summary() if finite else None

    def test(self, params: Params) -> Scored:
        with_knowledge = sum(self._test.has_knowledge)
        scores = self._exact.scores(self._exact.load(params), self._test, self._batch_size)
        return Scored.of(self._dataset.tasks, *self._dataset.test, scores, with_knowledge, self._select_on)
