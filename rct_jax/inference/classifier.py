"""The compiled forward pass of a Hugging Face sequence classifier.

All layers run through one program, so a model of 24 layers compiles as fast as one of two. The last
layer is finished only at the tokens that the head reads.
"""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rct_jax.config import RuntimeConfig
from rct_jax.encoders.classifier import SequenceClassifier, load_classifier
from rct_jax.encoders.pairs import Encoded, Input
from rct_jax.errors import UserError
from rct_jax.nn.batching import Rows, Shape
from rct_jax.nn.compute import Compute
from rct_jax.nn.ladder import deal_packs, ladder
from rct_jax.nn.packing import Capacity, Tokens, pack_tokens, stacked
from rct_jax.nn.params import assign
from rct_jax.nn.stages import Compiled, on_devices
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import Parcel
from rct_jax.runtime.process import prepare
from rct_jax.runtime.progress import progress

log = logging.getLogger(__name__)

CPU_TOKENS, ACCELERATOR_TOKENS = 1024, 16384
"""How many tokens each device takes at once, unless the user says."""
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
        if self.spec.guessed:
            log.warning(
                f"'{self.name}' has no problem_type, and its labels can hold together, "
                f"so each gets a sigmoid. "
                "For a softmax, set problem_type to single_label_classification in a copy of its config.json."
            )
        self.rungs = ladder(self.tokenizer.max_length, 1, 0, self.batch_tokens)
        self._model = assign(SequenceClassifier(self.spec, compute), loaded.params)
        loaded.params.clear()
        on_devices(self._model, self.devices)
        self._stage = Compiled(self.devices)

    def __call__(self, inputs: Sequence[Input], label: str = "Scoring") -> Classified:
        """Each distinct input is scored once. The results are in the order given."""
        places = {item: place for place, item in enumerate(dict.fromkeys(inputs))}
        encoded = self.tokenizer(list(places))
        order = np.array([places[item] for item in inputs], int)
        truncated = np.array([own.truncated for own in encoded], bool)
        return Classified(self.log_probabilities(encoded, label)[order], truncated[order])

    def log_probabilities(
        self, encoded: Sequence[Encoded], label: str | None = None
    ) -> Float[np.ndarray, "inputs labels"]:
        logits = self.logits(encoded, label).astype(np.float64)
        if not np.isfinite(logits).all():
            raise UserError(f"The model '{self.name}' gives scores that are not finite. Is it damaged?")
        return logits - (
            np.logaddexp(0, logits) if self.spec.independent else np.logaddexp.reduce(logits, 1)[:, None]
        )

    def logits(
        self, encoded: Sequence[Encoded], label: str | None = None
    ) -> Float[np.ndarray, "inputs labels"]:
        return self.outputs(encoded, label)[:, : len(self.spec.labels)]

    def outputs(
        self, encoded: Sequence[Encoded], label: str | None = None
    ) -> Float[np.ndarray, "inputs columns"]:
        """The logits, and then the vector that the head read. With a `label`, it shows its progress."""
        # The added last row takes what the spare places yield.
        result = np.zeros((len(encoded) + 1, len(self.spec.labels) + self.spec.encoder.width), np.float32)
        plan, done = self.plan(np.array([len(own.ids) for own in encoded], int)), 0
        outputs = self.devices.stream(partial(self._send, encoded), self._run, plan)
        with progress(label, len(encoded)) if label else nullcontext(lambda *_: None) as update:
            for (rows, _), output in zip(plan, outputs, strict=True):
                result[rows] = output
                done += int((rows >= 0).sum())
                update(done, "")
        return result[:-1]

    def plan(self, lengths: Int[np.ndarray, "inputs"]) -> list[tuple[Rows, Shape]]:
        return list(deal_packs(np.column_stack([lengths, 0 * lengths]), self.rungs, self.devices.count))

    def warm_up(self) -> None:
        empty = [(np.full((self.devices.count, rung.size), -1), rung.shape) for rung in self.rungs]
        list(self.devices.stream(partial(self._send, ()), self._run, empty))

    def _send(self, encoded: Sequence[Encoded], planned: tuple[Rows, Shape]) -> tuple[Parcel, int]:
        rows, shape = planned
        packs = [[encoded[row] if row >= 0 else _NOTHING for row in own] for own in rows[self.devices.own]]
        tokens = stacked([self._pack(pack, shape.encoder) for pack in packs])
        return self.devices.split(Parcel.of(tokens)), rows.shape[1]

    def _pack(self, encoded: Sequence[Encoded], capacity: Capacity) -> Tokens:
        first = None if self._model.head.averages else np.zeros((len(encoded), 1), int)
        return pack_tokens([e.ids for e in encoded], capacity, [e.types for e in encoded], selected=first)

    def _run(self, sent: tuple[Any, int]) -> Float[Array, "packs size columns"]:
        return self._model.outputs(*sent, self._stage)
