"""The training batches. Each follows from the seed and its step alone, so a run can resume at any step."""

from itertools import chain

import jax
import numpy as np
from jaxtyping import Int

from rct_jax.config import TrainConfig
from rct_jax.nn.batching import Batch, Batcher, Tokenized
from rct_jax.nn.buckets import Bucket
from rct_jax.nn.planning import plan_batches
from rct_jax.runtime.devices import Devices
from rct_jax.training.loss import Targets, targets_for
from rct_jax.training.objective import Objective

_SAMPLED_STEPS, _SAMPLED_EPOCHS = 1500, 60
_WORD_STEP = 1024


def epoch_steps(rows: int, train: TrainConfig) -> int:
    return -(-rows // train.batch_size)


def total_steps(rows: int, train: TrainConfig) -> int:
    return min(train.epochs * epoch_steps(rows, train), train.max_steps or 2**31 - 1)


def with_texts_alone(table: Tokenized) -> Tokenized:
    """A table of pairs has each text once more, without its knowledge, for train.hide_knowledge to draw."""
    if table.segments is None or not any(table.has_knowledge):
        return table
    firsts = [own == 0 for own in table.segments]
    texts, segments = (
        [line[first] for line, first in zip(own, firsts, strict=True)]
        for own in (table.texts, table.segments)
    )
    return Tokenized.joined([table, table._replace(texts=texts, segments=segments)])


def _plan(
    batcher: Batcher, count: int, train: TrainConfig, devices: int, seed: int, steps: int
) -> Int[np.ndarray, "steps devices parts size"]:
    """Lines of the table, whose first `count` are the rows."""
    epochs = []
    for epoch in range(-(-steps // epoch_steps(count, train))):
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(count)
        if len(batcher.table.texts) > count:
            order += count * (random.random(count) < train.hide_knowledge)
        epochs.append(
            plan_batches(order, batcher.lengths, min(train.batch_size, count), devices * train.micro_batches)
        )
    return np.concatenate(epochs)[:steps].reshape(steps, devices, train.micro_batches, -1).astype(np.int32)


def usual_bucket(batcher: Batcher, count: int, train: TrainConfig, devices: Devices) -> Bucket:
    """One that follows from the rows alone, so that runs with other seeds share their program."""
    epoch = epoch_steps(count, train)
    steps = max(epoch, min(_SAMPLED_STEPS, _SAMPLED_EPOCHS * epoch))
    whole = train.model_copy(update={"hide_knowledge": 0})
    return batcher.bucket(_plan(batcher, count, whole, devices.count, 0, steps))


def word_ids(table: Tokenized, vocabulary: int) -> Int[np.ndarray, " rows"] | None:
    """The rows of the embedding table to update, or None where that is nearly all of them.

    They are those of the table's tokens and of padding, and a few more, so that their number is a round one.
    """
    unused = np.ones(vocabulary, bool)
    for ids in chain([np.zeros(1, np.int32)], table.texts, table.knowledge):
        unused[ids] = False
    count = -(-np.count_nonzero(~unused) // _WORD_STEP) * _WORD_STEP
    return np.argsort(unused, kind="stable")[:count].astype(np.int32) if count <= 0.75 * vocabulary else None


class Feed:
    def __init__(
        self,
        batcher: Batcher,
        objective: Objective,
        train: TrainConfig,
        devices: Devices,
        bucket: Bucket | None = None,
    ) -> None:
        """It takes the bucket that is offered, unless one of its batches does not fit that."""
        self._batcher, self._objective, self._devices, self._train = batcher, objective, devices, train
        self._has_knowledge = batcher.lengths[:, 1] > 0
        count = len(objective.present)
        self.epoch_steps, self.total_steps = epoch_steps(count, train), total_steps(count, train)
        self._scored_every = train.evaluate_every or self.epoch_steps
        # The whole run is planned now, so that one bucket, and so one program, serves every step.
        self._lines = _plan(batcher, count, train, devices.count, train.seed, self.total_steps)
        self.rows = np.where(self._lines < count, self._lines, self._lines - count)
        packs = batcher.lengths[self._lines.reshape(-1, self.rows.shape[-1])]
        self.bucket = bucket if bucket and all(map(bucket.holds, packs)) else batcher.bucket(self._lines)

    def is_scored(self, step: int) -> bool:
        """Whether the dev split is scored after so many steps."""
        return step % self._scored_every == 0 or step == self.total_steps

    def prepare(self) -> None:
        """Compute the frozen features, if there are any to compute."""
        if self._batcher.features is not None:
            self._batcher.features.compute()

    def blank(self) -> tuple[Batch, Targets]:
        """One with the shapes of all, which needs no features."""
        return self._batcher.build(np.full_like(self.rows[0], -1), self.bucket), self._targets(0)

    def _targets(self, step: int) -> Targets:
        return targets_for(self.rows[step], self._objective, self._has_knowledge, self._train)

    def on_host(self, step: int) -> tuple[Batch, Targets]:
        """This process's share of a batch."""
        lines, own = self._lines[step], self._devices.own
        targets = self._targets(step)
        return self._batcher.build(lines[own], self.bucket), jax.tree.map(lambda array: array[own], targets)
