"""What a `Detector` runs: a model of ours, or a Hugging Face classifier."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rct_jax.config import DataConfig, RuntimeConfig
from rct_jax.data.offence import offensive_labels
from rct_jax.data.tasks import TOXIC
from rct_jax.data.tokens import Tally
from rct_jax.encoders.classifier import read_spec
from rct_jax.encoders.pairs import Encoded
from rct_jax.inference.classifier import Classifier
from rct_jax.inference.forward import Forward
from rct_jax.io.cells import as_text
from rct_jax.model.network import Network
from rct_jax.nn.batching import NO_IDS, Batch, Batcher, Rows, Shape, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.ladder import deal_packs, ladder
from rct_jax.nn.params import params_of
from rct_jax.rct import RCT
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import Parcel
from rct_jax.runtime.prefetch import prefetched
from rct_jax.schema import Example, Task, label_slices

Table = Float[np.ndarray, "rows _columns"]

_CPU_TOKENS, _ACCELERATOR_TOKENS = 2048, 16384


class Backend(Protocol):
    tasks: tuple[Task, ...]
    reads_knowledge: bool
    max_length: int
    devices: Devices
    layout: DataConfig
    """How its users' tables are read."""

    def tokenize(self, rows: Sequence[Example], tally: Tally) -> Tokenized: ...

    def scores(self, table: Tokenized, batch_size: int | None) -> Table: ...

    def vectors(self, table: Tokenized) -> Table: ...

    def warm_up(self) -> None: ...

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], "Backend"]:
        """What another process needs to build the same, in a form that pickles."""


def _predict(network: Network, batch: Batch) -> Float[Array, "size columns"]:
    """Each row's scores, and then its text's mean token. One program serves `predict` and `embed`."""
    output = network(batch, intermediates=True)
    assert output.hidden is not None and output.owner is not None
    members = (output.owner == jnp.arange(len(output.scores))[:, None]).astype(jnp.float32)
    means = jnp.matmul(members, output.hidden, precision="highest") / jnp.maximum(
        members.sum(1, keepdims=True), 1
    )
    return jnp.concatenate([output.scores, means], 1)


class ModelBackend:
    def __init__(self, model: RCT, compute: Compute, devices: Devices | None = None) -> None:
        spec, config, self.devices = model.spec, model.spec.config, devices or Devices()
        self.tasks, self.reads_knowledge, self.max_length = spec.tasks, spec.knowledge, config.max_length
        self.layout = model.origin.config.data.for_new_rows()
        self._parts, self._tokenizer = (spec, model.vocabulary, model.origin), model.tokenizer()
        self._forward = Forward(spec, compute, self.devices)
        self._loaded = self._forward.load(model.params)
        self._run = partial(self._loaded.keywords["stage"], _predict, (self._loaded.func,))
        joined, sides = config.variant == "pair" and spec.knowledge, 1 + spec.knowledge
        self.rungs = ladder(
            2 * config.max_length if joined else config.max_length,
            1 if joined else sides,
            config.has_tree * (1 if config.share_tree else sides),
            _ACCELERATOR_TOKENS if compute.accelerator else _CPU_TOKENS,
        )

    def tokenize(self, rows: Sequence[Example], tally: Tally) -> Tokenized:
        return self._tokenizer(rows, self.reads_knowledge, tally)

    def scores(self, table: Tokenized, batch_size: int | None) -> Table:
        if batch_size is not None:
            return self._forward.scores(self._loaded, table, batch_size)
        return self._outputs(table)[:, : label_slices(self.tasks)[-1].stop]

    def vectors(self, table: Tokenized) -> Table:
        return self._outputs(table)[:, label_slices(self.tasks)[-1].stop :]

    def warm_up(self) -> None:
        batcher = self._batcher(self.tokenize([Example("", "a")], Tally()))
        empty = [(np.full((self.devices.count, rung.size), -1), rung.shape) for rung in reversed(self.rungs)]
        # One program is traced while another compiles. Several processes must keep to one order.
        threads = 2 if len(self.devices.own) == self.devices.count else 1
        jax.block_until_ready(
            list(prefetched(lambda own: self._run(self._send(batcher, own)), empty, threads=threads))
        )

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], Backend]:
        network: Any = self._loaded.func
        return partial(_rebuilt, *self._parts, jax.device_get(params_of(network)), runtime)

    def _batcher(self, table: Tokenized) -> Batcher:
        return Batcher(table, self._forward.spec.config, len(self.tasks))

    def _send(self, batcher: Batcher, planned: tuple[Rows, Shape]) -> Parcel:
        return self.devices.split(Parcel.of(batcher.build(planned[0][self.devices.own], planned[1])))

    def _outputs(self, table: Tokenized) -> Table:
        columns = label_slices(self.tasks)[-1].stop + self._forward.spec.encoder.width
        result = np.zeros((len(table.texts) + 1, columns), np.float32)  # the last row takes the spare places
        if table.texts:
            batcher = self._batcher(table)
            plan = list(deal_packs(batcher.lengths[:-1], self.rungs, self.devices.count))
            outputs: Iterable[Table] = self.devices.stream(partial(self._send, batcher), self._run, plan)
            for (rows, _), output in zip(plan, outputs, strict=True):
                result[rows] = output
        return result[:-1]


def _rebuilt(spec: Any, vocabulary: Any, origin: Any, params: Any, runtime: RuntimeConfig) -> Backend:
    return ModelBackend(RCT(spec, vocabulary, params, origin), Compute.of(runtime))


class ClassifierBackend:
    """It has the task `toxic`, from its offensive labels, and the task `label`, which is its own."""

    reads_knowledge, layout = False, DataConfig()

    def __init__(
        self,
        name: str,
        labels: str | Sequence[str] | None,
        runtime: RuntimeConfig,
        devices: Devices | None = None,
    ) -> None:
        spec, self._given = read_spec(name), (name, labels)
        self._offensive = offensive_labels(spec.labels, labels, spec.independent, name)
        self._classifier = Classifier(name, runtime, devices)
        self.tasks: tuple[Task, ...] = (TOXIC, Task("label", spec.labels, "", "", spec.independent))
        self.devices, self.max_length = self._classifier.devices, self._classifier.tokenizer.max_length
        self.warm_up = self._classifier.warm_up

    def tokenize(self, rows: Sequence[Example], tally: Tally) -> Tokenized:
        encoded = self._classifier.tokenizer([as_text(row.text) for row in rows])
        truncated = np.array([own.truncated for own in encoded], bool)
        tally.rows, tally.cut_texts = tally.rows + len(rows), tally.cut_texts + int(truncated.sum())
        return Tokenized([own.ids for own in encoded], [NO_IDS] * len(rows), truncated)

    def scores(self, table: Tokenized, batch_size: int | None) -> Table:
        own = np.exp(self._classifier.log_probabilities(self._encoded(table)))
        chosen = own[:, self._offensive]
        toxic = chosen.max(1) if self._classifier.spec.independent else np.minimum(chosen.sum(1), 1)
        return np.column_stack([1 - toxic, toxic, own])

    def vectors(self, table: Tokenized) -> Table:
        return self._classifier.outputs(self._encoded(table))[:, len(self.tasks[1].labels) :]

    def recipe(self, runtime: RuntimeConfig) -> Callable[[], Backend]:
        return partial(ClassifierBackend, *self._given, runtime)

    def _encoded(self, table: Tokenized) -> list[Encoded]:
        return [Encoded(ids, np.zeros_like(ids), False) for ids in table.texts]
