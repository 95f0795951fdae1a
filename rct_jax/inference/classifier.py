"""The compiled forward pass of a Hugging Face sequence classifier.

All layers run through one program, so a model of 24 layers compiles as fast as one of two. The last
layer is finished only at the tokens that the head reads.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rct_jax.config import RuntimeConfig
from rct_jax.encoders.classifier import ClassifierParts
from rct_jax.encoders.finetuned import load_classifier
from rct_jax.encoders.pairs import Encoded, Input
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Capacity, Tokens, capacity_for, pack_tokens, round_up, stacked
from rct_jax.nn.params import Blueprint, Params, under
from rct_jax.nn.planning import balance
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
        self._compile(ClassifierParts(self.spec, compute), loaded.params)

    def _compile(self, parts: ClassifierParts, params: Params) -> None:
        # One by one, so that the host's copy of a weight is freed as the devices' is made.
        whole = Blueprint(parts)
        for name in params:
            params |= self.devices.replicate(whole.rounded({name: params[name]}))
        order = self.spec.order
        embeddings, head = Blueprint(parts.embeddings), Blueprint(parts.head)
        last = Blueprint(parts.layers[order[-1]])

        def embed(own: Params, tokens: Tokens) -> Float[Array, "tokens width"]:
            return embeddings.bind(own)(tokens)

        def close(own: tuple[Params, Params], x: Array, tokens: Tokens) -> Float[Array, "size labels"]:
            return head.bind(own[1])(last.bind(own[0])(x, tokens.layout, selection=tokens.selection))

        def program_for(layer: Blueprint[Any]) -> Callable[..., Array]:
            def apply(own: Params, x: Array, tokens: Tokens) -> Float[Array, "tokens width"]:
                return layer.bind(own)(x, tokens.layout)

            return jax.jit(self.devices.each(apply))

        layers = [under(params, f"layers.{index}.") for index in range(len(parts.layers))]
        kinds = {frozenset(own): module for own, module in zip(layers, parts.layers, strict=True)}
        programs = {kind: program_for(Blueprint(module)) for kind, module in kinds.items()}
        self._embed = jax.jit(self.devices.each(embed)), under(params, "embeddings.")
        self._layers = [(programs[frozenset(layers[index])], layers[index]) for index in order[:-1]]
        self._close = jax.jit(self.devices.each(close)), (layers[order[-1]], under(params, "head."))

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

        def send(planned: tuple[Rows, Capacity]) -> Parcel:
            rows, capacity = planned
            packs = [
                _pack([encoded[row] if row >= 0 else _NOTHING for row in own], capacity)
                for own in rows[self.devices.own]
            ]
            return self.devices.split(Parcel.of(stacked(packs)))

        with progress(label, len(encoded)) as update:
            for (rows, _), logits in zip(plan, self.devices.stream(send, self._run, plan), strict=True):
                result[rows] = logits
                done += int((rows >= 0).sum())
                update(done, "")
        return result[:-1]

    def _run(self, tokens: Parcel) -> Float[Array, "packs size labels"]:
        x = self._embed[0](self._embed[1], tokens)
        for program, own in self._layers:
            x = program(own, x, tokens)
        return self._close[0](self._close[1], x, tokens)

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


def _pack(encoded: Sequence[Encoded], capacity: Capacity) -> Tokens:
    """A device's tokens, with each input's first one selected."""
    first = np.zeros((len(encoded), 1), int)
    return pack_tokens([e.ids for e in encoded], capacity, [e.types for e in encoded], selected=first)
