"""The training batches. Each follows from the seed and its step alone, so a run can resume at any step."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from rct_jax.config import TrainConfig
from rct_jax.data.batching import Batch, Batcher, Shape
from rct_jax.data.planning import plan_batches
from rct_jax.inference.forward import FINE
from rct_jax.runtime import prefetched
from rct_jax.schema import Labels
from rct_jax.sharding import Devices
from rct_jax.training.loss import Targets, targets_for

_SAMPLED_STEPS, _SAMPLED_EPOCHS = 1500, 60


class Feed:
    def __init__(self, batcher: Batcher, labels: Labels, train: TrainConfig, devices: Devices) -> None:
        self._batcher, self._labels, self._train, self._devices = batcher, labels, train, devices
        self._has_knowledge = batcher.lengths[:, 1] > 0
        self.epoch_steps = -(-len(labels.values) // train.batch_size)
        self.total_steps = min(train.epochs * self.epoch_steps, train.max_steps or 2**31 - 1)
        # The whole run is planned now, so that one shape, and so one program, serves every step.
        epochs = range(-(-self.total_steps // self.epoch_steps))
        self.rows = np.concatenate([self._epoch(train.seed, epoch) for epoch in epochs])
        self.shape = self._usual_shape()
        if not batcher.fits(self.rows, self.shape):
            self.shape = batcher.shape(self.rows, FINE)

    def _usual_shape(self) -> Shape:
        """A shape that follows from the rows alone, so that runs with other seeds share their program."""
        epochs = range(min(_SAMPLED_EPOCHS, -(-_SAMPLED_STEPS // self.epoch_steps)))
        return self._batcher.shape(np.concatenate([self._epoch(0, epoch) for epoch in epochs]), FINE)

    def _epoch(self, seed: int, epoch: int) -> Int[np.ndarray, "steps devices parts size"]:
        train, count = self._train, self._devices.count
        order = np.random.default_rng([seed, epoch]).permutation(len(self._labels.values))
        size = min(train.batch_size, len(order))
        batches = plan_batches(order, self._batcher.lengths, size, count * train.accumulate)
        return batches.reshape(len(batches), count, train.accumulate, -1).astype(np.int32)

    def batch(self, step: int) -> tuple[Batch, Targets]:
        rows = self.rows[step]
        targets = targets_for(rows, self._labels, self._has_knowledge)
        return self._devices.split((self._batcher.build(rows, self.shape), targets))

    def batches(self, first: int) -> Iterator[tuple[Batch, Targets]]:
        return prefetched(self.batch, range(first, self.total_steps))
