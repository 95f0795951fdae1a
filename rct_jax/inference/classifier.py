"""The compiled forward pass of a Hugging Face sequence classifier.

All layers run through one program, so a model of 24 layers compiles as fast as one of two. The last
layer is finished only at the tokens that the head reads.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rct_jax.config import RuntimeConfig
from rct_jax.encoders.classifier import SequenceClassifier, load_classifier
from rct_jax.encoders.pairs import Encoded, Input
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Capacity, Tokens, capacity_for, pack_tokens, round_up, stacked
from rct_jax.nn.params import assign
from rct_jax.nn.planning import balance
from rct_jax.nn.stages import Compiled, on_devices
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import Parcel
from rct_jax.runtime.process import prepare
from rct_jax.runtime.progress import progress

Rows = Int[np.ndarray, "packs size"]

CPU_TOKENS, ACCELERATOR_TOKENS = 1024, 16384
"""How many tokens each device takes at once, unless the user says."""
_FINE, _COARSE = 64, 8
"""Rungs per doubling on the ladder of sizes. Many batches of one shape repay a closer fit."""
_SHORT = 128
"""Longer inputs go in batches of their own, since a batch's attention is as wide as its longest."""
_NOTHING = Encoded(np.zeros(0, np.int32), np.zeros(0, np.int32), False)


class Classified(NamedTuple):
    log_probabilities: Float[np.ndarray, "inputs labels"]
    truncated: Bool[np.ndarray, "inputs"]


class Classifier:
    def __init__(
        self,
        name: str | os.PathLike[str],
        runtime: RuntimeConfig | None = None,
        devices: Devices | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        if batch_tokens is not None and batch_tokens < 1:
            raise UserError(f"The tokens in a batch must be at least 1, not {batch_tokens}.")
        prepare()
        self.name = os.fspath(name)
        self.devices = devices or Devices()
        self.batch_tokens = batch_tokens or (
            CPU_TOKENS if jax.default_backend() == "cpu" else ACCELERATOR_TOKENS
        )
        compute = Compute.of(runtime or RuntimeConfig())
        loaded = load_classifier(self.name)
        self.spec, self.tokenizer = loaded.spec, loaded.tokenizer
        self._model = assign(SequenceClassifier(self.spec, compute), loaded.params)
        loaded.params.clear()
        on_devices(self._model, self.devices)
        self._stage = Compiled(self.devices)

    def __call__(self, inputs: Sequence[Input], label: str = "Scoring") -> Classified:
        """Each distinct input is scored once. The results are in the order given."""
        places = {item: place for place, item in enumerate(dict.fromkeys(inputs))}
        encoded = self.tokenizer(list(places))
        logits = self.logits(encoded, label).astype(np.float64)
        if not np.isfinite(logits).all():
            raise UserError(f"The model '{self.name}' gives scores that are not finite. Is it damaged?")
        total = np.logaddexp(0, logits) if self.spec.independent else np.logaddexp.reduce(logits, 1)[:, None]
        order = np.array([places[item] for item in inputs], int)
        return Classified((logits - total)[order], np.array([e.truncated for e in encoded], bool)[order])

    def logits(
        self, encoded: Sequence[Encoded], label: str = "Scoring"
    ) -> Float[np.ndarray, "inputs labels"]:
        # The added last row takes what the spare places yield.
        result = np.zeros((len(encoded) + 1, len(self.spec.labels)), np.float32)
        plan, done = list(self.plan(np.array([len(e.ids) for e in encoded]))), 0

        def send(planned: tuple[Rows, Capacity]) -> tuple[Parcel, int]:
            rows, capacity = planned
            packs = [
                self._pack([encoded[row] if row >= 0 else _NOTHING for row in own], capacity)
                for own in rows[self.devices.own]
            ]
            return self.devices.split(Parcel.of(stacked(packs))), rows.shape[1]

        with progress(label, len(encoded)) as update:
            for (rows, _), logits in zip(plan, self.devices.stream(send, self._run, plan), strict=True):
                result[rows] = logits
                done += int((rows >= 0).sum())
                update(done, "")
        return result[:-1]

    def _pack(self, encoded: Sequence[Encoded], capacity: Capacity) -> Tokens:
        first = None if self._model.head.averages else np.zeros((len(encoded), 1), int)
        return pack_tokens([e.ids for e in encoded], capacity, [e.types for e in encoded], selected=first)

    def _run(self, sent: tuple[Any, int]) -> Float[Array, "packs size labels"]:
        return self._model.logits(*sent, self._stage)

    def plan(self, lengths: Int[np.ndarray, "inputs"]) -> Iterator[tuple[Rows, Capacity]]:
        """Batches of equally long packs, one pack for each device; -1 fills the spare places."""
        order = np.argsort(-lengths, kind="stable")
        for rows in (order[lengths[order] <= _SHORT], order[lengths[order] > _SHORT]):
            if not len(rows):
                continue
            count = self.devices.count
            batches = min(-(-int(lengths[rows].sum()) // (self.batch_tokens * count)), -(-len(rows) // count))
            size = -(-len(rows) // (batches * count))
            packs = balance(rows, lengths[:, None], batches * count, size)
            # Places cost next to nothing, and a round number of them lets calls share their programs.
            packs = np.pad(packs, ((0, 0), (0, round_up(size, 2) - size)), constant_values=-1)
            held = np.where(packs >= 0, lengths[packs], 0)
            capacity = capacity_for(list(held), _FINE if batches > 1 else _COARSE)
            yield from ((batch, capacity) for batch in packs.reshape(batches, count, -1))
