"""Scoring a table in batches of a given size, with programs whose shapes are fitted to its rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from rct_jax.model.network import Network, Output
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import COARSE, FINE, Batch, Batcher, Features, Rows, Shape, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params, assign
from rct_jax.nn.planning import plan_batches
from rct_jax.nn.stages import Compiled, on_devices
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import Parcel
from rct_jax.schema import label_slices

Loaded = partial[Output]
"""The network's forward pass, with its weights on the devices. It takes what `Forward.send` returns."""
_EVEN = 1.15
_SPARE_SHARE, _SPARE_BATCHES = 0.04, 2
"""The padding that is accepted to use a shape again: a share of a table's tokens, or a few batches."""


class Forward:
    def __init__(
        self, spec: ModelSpec, compute: Compute, devices: Devices, frozen: int | None = None
    ) -> None:
        """`frozen` is the number of layers that stored features stand for, where those are given."""
        self.spec, self.devices, self._compute, self._frozen = spec, devices, compute, frozen
        self._shapes: dict[tuple[int, Shape], None] = {}

    def load(self, params: Params) -> Loaded:
        network = assign(Network(self.spec.structure(), self._compute, self._frozen), params)
        return partial(on_devices(network, self.devices), stage=Compiled(self.devices))

    def send(self, batcher: Batcher, planned: tuple[Rows, Shape]) -> Batch:
        """A batch on the devices, with a parcel in place of each record, for the stages that take it."""
        batch = batcher.build(planned[0][self.devices.own], planned[1])
        parcels: dict[str, Any] = {
            name: Parcel.of(getattr(batch, name)) for name in ("tokens", "anchors", "extent")
        }
        parcels["forests"] = tuple(map(Parcel.of, batch.forests))
        return self.devices.split(batch._replace(**parcels))

    def plan(self, batcher: Batcher, batch_size: int) -> list[tuple[Rows, Shape]]:
        """The batches of a table, all of one shape if they can be made about equally long."""
        batches = self._deal(batcher, np.arange(len(batcher.table.texts)), batch_size)
        totals = batcher.lengths[batches].sum((2, 3)).max(1)
        if len(batches) == 1 or totals.max() > _EVEN * totals.mean():
            return [(rows, batcher.shape(rows, COARSE)) for rows in batches]
        shape = batcher.shape(batches, FINE)
        limit = shape.encoder.tokens * (1 + max(_SPARE_SHARE, _SPARE_BATCHES / len(batches)))
        known = (
            old for size, old in self._shapes if size == batches.shape[-1] and old.encoder.tokens <= limit
        )
        shape = next((old for old in known if batcher.fits(batches, old)), shape)
        self._shapes[batches.shape[-1], shape] = None
        return [(rows, shape) for rows in batches]

    def expect(self, tables: Sequence[Tokenized], batch_size: int) -> None:
        """Offer one shape for all these tables, so that they can share their programs."""
        tables = [table for table in tables if len(table.texts) > batch_size]
        if len(tables) > 1:
            texts, knowledge, truncated, *_ = zip(*tables, strict=True)
            joined = Tokenized(list(chain(*texts)), list(chain(*knowledge)), np.concatenate(truncated))
            batcher = Batcher(joined, self.spec.config, len(self.spec.tasks))
            parts = np.split(np.arange(len(joined.texts)), np.cumsum(list(map(len, texts)))[:-1])
            batches = np.concatenate([self._deal(batcher, rows, batch_size) for rows in parts])
            self._shapes[batches.shape[-1], batcher.shape(batches, FINE)] = None

    def _deal(self, batcher: Batcher, rows: Int[np.ndarray, " n"], batch_size: int) -> Rows:
        batch_size = min(batch_size, 1 << (len(rows) - 1).bit_length())
        return plan_batches(rows, batcher.lengths, batch_size, self.devices.count)

    def scores(
        self, model: Loaded, table: Tokenized, batch_size: int, features: Features | None = None
    ) -> Float[np.ndarray, "rows labels"]:
        """Every row's probabilities, in the table's order."""
        # The added last row takes what the spare places yield.
        result = np.zeros((len(table.texts) + 1, label_slices(self.spec.tasks)[-1].stop), np.float32)
        if table.texts:
            batcher = Batcher(table, self.spec.config, len(self.spec.tasks), features)
            for rows, scores in self.run(model, batcher, self.plan(batcher, batch_size)):
                result[rows] = scores
        return result[:-1]

    def run(
        self, model: Loaded, batcher: Batcher, plan: Sequence[tuple[Rows, Shape]]
    ) -> Iterator[tuple[Rows, Float[np.ndarray, "packs size labels"]]]:
        scores = self.devices.stream(partial(self.send, batcher), lambda batch: model(batch).scores, plan)
        return zip((rows for rows, _ in plan), scores, strict=True)
