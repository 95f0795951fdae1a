"""Dev and test scores during a run."""

import numpy as np
from jaxtyping import Float

from rct_jax.analysis.scored import Scored
from rct_jax.config import Config
from rct_jax.data.batching import Features
from rct_jax.data.tokens import Tokenized
from rct_jax.inference.detector import BATCH_SIZE
from rct_jax.inference.forward import Forward
from rct_jax.layers.blueprint import Params
from rct_jax.metrics import score_tasks
from rct_jax.training.dataset import Dataset

TaskScores = dict[str, dict[str, float]]


def mean_f1(tasks: TaskScores) -> float:
    """The score by which checkpoints and trials are chosen."""
    return float(np.mean([scores["f1"] for scores in tasks.values()]))


class Scorer:
    """Scores the dev and test rows with the same programs."""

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
        forward.expect([dev, test], self._batch_size)

    def _scores(
        self, params: Params, table: Tokenized, features: Features | None = None
    ) -> Float[np.ndarray, "rows labels"]:
        parts = self._forward.devices.replicate(Forward.parts(params))
        return self._forward.scores(parts, table, self._batch_size, features)

    def dev(self, params: Params) -> TaskScores | None:
        """None if the model's output is not finite."""
        scores = self._scores(params, self._dev, self._dev_features)
        finite = np.isfinite(scores).all()
        return score_tasks(self._dataset.tasks, self._dataset.dev.labels, scores) if finite else None

    def test(self, params: Params) -> Scored:
        with_knowledge = sum(len(ids) > 0 for ids in self._test.knowledge)
        scores = self._scores(params, self._test)
        return Scored.of(self._dataset.tasks, *self._dataset.test, scores, with_knowledge, self._select_on)
