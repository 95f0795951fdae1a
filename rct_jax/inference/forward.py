"""The compiled forward pass.

It is a short chain of programs: encoder, trees, decision. Each is compiled for its own sizes, so text
sizes and knowledge sizes add up to the number of programs and do not multiply, and the two trees share
theirs. Nothing returns to the host in between.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from rct_jax.encoders.bert import BertEncoder
from rct_jax.model.heads import probabilities
from rct_jax.model.network import RCT, TREES, Encoded
from rct_jax.model.query import Tree
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Anchors, Batch, Batcher, Extent, Features, Rows, Shape, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.forest import Forest
from rct_jax.nn.packing import Tokens
from rct_jax.nn.params import Blueprint, Params, under
from rct_jax.nn.planning import plan_batches
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import Parcel
from rct_jax.schema import label_slices

FINE, COARSE = 16, 8
"""Rungs per doubling on the ladder of sizes. Many batches of one shape repay a closer fit."""
_EVEN = 1.15
_SPARE_SHARE, _SPARE_BATCHES = 0.04, 2
"""The padding that is accepted to use a shape again: a share of a table's tokens, or a few batches."""


@lru_cache(maxsize=16)
def _stages(spec: ModelSpec, compute: Compute, devices: Devices, frozen: int | None) -> tuple[Any, ...]:
    model = Blueprint(RCT(spec, compute))
    encoder = Blueprint(BertEncoder(spec.encoder, compute, len(spec.lexicon)))
    tree = Blueprint(Tree(spec, compute))

    def encode(params: Params, tokens: Tokens, features: Array | None) -> Float[Array, "outputs width"]:
        return encoder.bind(params)(tokens, frozen=frozen, features=features)

    def gather(params: Params, hidden: Array, tokens: Tokens, anchors: Anchors, extent: Extent) -> Encoded:
        return model.bind(params).gather(hidden, tokens.layout.owner, anchors, extent)

    def read(params: Params, leaves: Array, query: Array, forest: Forest) -> Array:
        return tree.bind(params)(leaves, query, forest)

    def decide(params: Params, query: Array, features: tuple[Array, ...], extent: Extent) -> Array:
        return probabilities(model.bind(params).decide(query, features, extent).logits, spec.tasks)

    return model, *(jax.jit(devices.each(stage)) for stage in (encode, gather, read, decide))


class Forward:
    def __init__(
        self, spec: ModelSpec, compute: Compute, devices: Devices, frozen: int | None = None
    ) -> None:
        """`frozen` is the number of layers that stored features stand for, where those are given."""
        self.spec, self.devices = spec, devices
        self._shapes: dict[tuple[int, Shape], None] = {}
        stages = _stages(spec.structure(), compute, devices, frozen)
        self._model, self.encode, self.gather, self.read, self.decide = stages

    @staticmethod
    def parts(params: Params) -> dict[str, Params]:
        """The weights by the stage that takes them."""
        own = ("encoder", *TREES)
        parts = {name: under(params, f"{name}.") for name in own}
        return parts | {
            "rest": {name: value for name, value in params.items() if name.split(".")[0] not in own}
        }

    def load(self, params: Params) -> dict[str, Params]:
        """The parts on the devices, with the kernels rounded to the precision in use."""
        return self.devices.replicate(self.parts(self._model.rounded(params)))

    def send(self, batcher: Batcher, planned: tuple[Rows, Shape]) -> Batch:
        """A batch on the devices, with a parcel in place of each record, for the stages that take it."""
        batch = batcher.build(planned[0][self.devices.own], planned[1])
        parcels: dict[str, Any] = {
            name: Parcel.of(getattr(batch, name)) for name in ("tokens", "anchors", "extent")
        }
        parcels["forests"] = tuple(map(Parcel.of, batch.forests))
        return self.devices.split(batch._replace(**parcels))

    def encoded(self, parts: dict[str, Params], batch: Batch) -> Encoded:
        hidden = self.encode(parts["encoder"], batch.tokens, batch.features)
        return self.gather(parts["rest"], hidden, batch.tokens, batch.anchors, batch.extent)

    def __call__(self, parts: dict[str, Params], batch: Batch) -> Float[Array, "packs size labels"]:
        encoded = self.encoded(parts, batch)
        features = tuple(
            self.read(parts[name], *inputs)
            for name, *inputs in zip(TREES, encoded.leaves, encoded.queries, batch.forests, strict=False)
        )
        return self.decide(parts["rest"], encoded.query, features or encoded.means, batch.extent)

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
        self, parts: dict[str, Params], table: Tokenized, batch_size: int, features: Features | None = None
    ) -> Float[np.ndarray, "rows labels"]:
        """Every row's probabilities, in the table's order."""
        # The added last row takes what the spare places yield.
        result = np.zeros((len(table.texts) + 1, label_slices(self.spec.tasks)[-1].stop), np.float32)
        if table.texts:
            batcher = Batcher(table, self.spec.config, len(self.spec.tasks), features)
            for rows, scores in self.run(parts, batcher, self.plan(batcher, batch_size)):
                result[rows] = scores
        return result[:-1]

    def run(
        self, parts: dict[str, Params], batcher: Batcher, plan: Sequence[tuple[Rows, Shape]]
    ) -> Iterator[tuple[Rows, Float[np.ndarray, "packs size labels"]]]:
        scores = self.devices.stream(partial(self.send, batcher), partial(self, parts), plan)
        return zip((rows for rows, _ in plan), scores, strict=True)
