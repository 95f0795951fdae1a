"""The one path from tokenised rows to a model's outputs.

Rows are packed into buckets, and a pack passes through a chain of programs: the embeddings, one program that
serves every layer, and all that lies above the encoder. Nothing returns to the host in between.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float

from rct_jax.errors import UserError
from rct_jax.nn.batching import Batcher, Features, Tokenized
from rct_jax.nn.buckets import Bucket, Rows, fill_buckets, scoring_buckets
from rct_jax.nn.packing import starts_of
from rct_jax.nn.stages import Compiled, Stage, on_devices
from rct_jax.runtime.bundle import Bundle
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.progress import progress

Plan = Sequence[tuple[Rows, Bucket]]

_CPU_TOKENS, _ACCELERATOR_TOKENS = 2048, 16384
"""What a device takes at once, unless the user says."""
_TEXT_TOKENS, _ROW_TOKENS = 32, 128
"""What a batch size reckons for a text, and for a text with its knowledge."""
_SMALL = 512
"""The most tokens of a bucket whose time goes to reading the weights, however well it is compiled."""
_PLANNED = 8192
"""Lines for each device that are packed together. The time for that grows as their square."""


class DeviceBatch(NamedTuple):
    """A batch on the devices."""

    tokens: Bundle
    texts: Bundle | None
    batch: Bundle
    features: Float[Array, "packs tokens width"] | None


class Scorer:
    """A model whose weights no longer change, on the devices.

    The model is a module with an `encoder`, a `geometry`, and `outputs(hidden, batch)`. That gives a dict,
    whose `scores` and `vectors` have a row for each place and are as wide as its `columns` says. One program
    computes them all, so prediction, embedding and explanation share it.
    """

    def __init__(self, model: Any, devices: Devices, tokens: int | None = None, bulk: bool = False) -> None:
        """It takes the model over. `tokens` is the size of the largest buckets.

        In `bulk`, only those are used: for a few large calls, padding the last pack beats compiling more.
        """
        self.model = on_devices(model, devices)
        self.devices = devices
        self._stage: Stage = Compiled(devices)
        self._tokens = tokens or (_CPU_TOKENS if devices.platform == "cpu" else _ACCELERATOR_TOKENS)
        self.bulk = bulk

    def buckets(self, batch_size: int | None = None) -> list[Bucket]:
        texts = rows = self._tokens
        if batch_size is not None:
            if batch_size < 1:
                raise UserError(f"The batch size must be at least 1, not {batch_size}.")
            texts, rows = (
                -(-batch_size // self.devices.count) * each for each in (_TEXT_TOKENS, _ROW_TOKENS)
            )
        buckets = scoring_buckets(self.model.geometry, texts, rows)
        return [bucket for bucket in buckets if bucket.encoder.tokens >= texts or not self.bulk]

    def plan(self, table: Tokenized, batch_size: int | None = None) -> Plan:
        lengths = table.lengths
        buckets = self.buckets(batch_size)
        block = _PLANNED * self.devices.count
        return [
            (np.where(rows < 0, rows, rows + first), bucket)
            for first in range(0, len(lengths), block)
            for rows, bucket in fill_buckets(lengths[first : first + block], buckets, self.devices.count)
        ]

    def __call__(
        self,
        table: Tokenized,
        name: str = "scores",
        batch_size: int | None = None,
        features: Features | None = None,
        label: str | None = None,
    ) -> Float[np.ndarray, "rows columns"]:
        """One of the outputs, in the table's order. With a `label`, it shows its progress."""
        plan = self.plan(table, batch_size)
        frozen = features and features.layers
        # The added last row takes what the spare places yield.
        result = np.zeros((len(table.texts) + 1, self.model.columns[name]), np.float32)
        outputs = self.run(table, plan, lambda sent: self.outputs(sent, frozen)[name], features, label)
        for (rows, _), output in zip(plan, outputs, strict=True):
            result[rows] = output
        return result[:-1]

    def hidden(
        self, table: Tokenized, layers: int | None = None, label: str | None = None
    ) -> Iterator[tuple[int, int, Float[np.ndarray, "_tokens width"]]]:
        """Each sequence's row, its side, and the output of the encoder or of its lowest `layers` layers."""
        plan = self.plan(table)
        lengths = np.r_[table.lengths, [[0, 0]]]

        def encode(sent: DeviceBatch) -> Array:
            return self.model.encoder(sent.tokens, sent.texts, stop=layers, stage=self._stage_for(sent))

        for (packs, _), outputs in zip(plan, self.run(table, plan, encode, label=label), strict=True):
            for rows, output in zip(packs, outputs, strict=True):
                sizes = lengths[rows].T
                starts = starts_of(sizes.ravel()).reshape(sizes.shape)
                for side, place in np.argwhere(sizes):
                    yield rows[place], side, output[starts[side, place] :][: sizes[side, place]]

    def run(
        self,
        table: Tokenized,
        plan: Plan,
        compute: Callable[[DeviceBatch], Any],
        features: Features | None = None,
        label: str | None = None,
    ) -> Iterator[Any]:
        """What `compute` gives for each batch of the plan, on the host."""
        send = partial(self.send, Batcher(table, self.model.geometry, features))
        with progress(label, len(plan)) if label else nullcontext(lambda *_: None) as show:
            for done, output in enumerate(self.devices.stream(send, compute, plan), 1):
                show(done, "")
                yield output

    def send(self, batcher: Batcher, planned: tuple[Rows, Bucket]) -> DeviceBatch:
        batch = batcher.build(planned[0][self.devices.local_indices], planned[1])
        tokens = Bundle.of(batch.tokens)
        rest = Bundle.of(batch._replace(features=None, texts=None))
        return self.devices.split(
            DeviceBatch(tokens, batch.texts and Bundle.of(batch.texts), rest, batch.features)
        )

    def outputs(self, sent: DeviceBatch, frozen: int | None = None) -> dict[str, Any]:
        """The batch's features, if it has any, stand for so many `frozen` layers."""
        hidden = self.model.encoder(
            sent.tokens, sent.texts, features=sent.features, frozen=frozen, stage=self._stage_for(sent)
        )
        return self._stage_for(sent)(type(self.model).outputs, (self.model,), hidden, sent.batch)

    def _stage_for(self, sent: DeviceBatch) -> Stage:
        (tokens,), _ = sent.tokens.outline.ids
        return partial(self._stage, small=tokens <= _SMALL)

    def warm_up(self, buckets: Sequence[Bucket] | None = None, features: Features | None = None) -> None:
        """Compile the programs of these buckets, or of all."""
        batcher = Batcher(Tokenized.of_texts([]), self.model.geometry, features)
        frozen = features and features.layers
        empty = [
            (np.full((self.devices.count, own.size), -1), own) for own in buckets or self.buckets()[::-1]
        ]
        # One program is traced while another compiles. Several processes must keep to one order.
        threads = 2 if len(self.devices.local_indices) == self.devices.count else 1
        outputs = prefetched(
            lambda own: self.outputs(self.send(batcher, own), frozen), empty, threads=threads
        )
        jax.block_until_ready(list(outputs))
