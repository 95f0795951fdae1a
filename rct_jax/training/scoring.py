"""Dev and test scores during a run."""

import numpy as np

from rct_jax.analysis.scored import Scored
from rct_jax.config import Config
from rct_jax.data.batching import Features
from rct_jax.data.tokens import Tokenized
from rct_jax.inference.detector import BATCH_SIZE
from rct_jax.inference.forward import Forward
from rct_jax.layers.blueprint import Params
from rct_jax.layers.compute import Compute
from rct_jax.metrics import score_tasks
from rct_jax.training.dataset import Dataset

TaskScores = dict[str, dict[str, float]]


def mean_f1(tasks: TaskScores) -> float:
    """The score by which checkpoints and trials are chosen."""
    return float(np.mean([scores["f1"] for scores in tasks.values()]))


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
        self._batch_size = max(config.train.batch_size // config.train.micro_batches, BATCH_SIZE)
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
        return score_tasks(self._dataset.tasks, self._dataset.dev.labels, scores) if finite else None

    def test(self, params: Params) -> Scored:
        with_knowledge = sum(len(ids) > 0 for ids in self._test.knowledge)
        scores = self._exact.scores(self._exact.load(params), self._test, self._batch_size)
        return Scored.of(self._dataset.tasks, *self._dataset.test, scores, with_knowledge, self._select_on)
