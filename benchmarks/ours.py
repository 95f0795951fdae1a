"""rct_jax as a contender: what `Detector.scores` does, in a form that can pause between batches."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float, Int

from benchmarks.timing import TURNS, Pass
from rct_jax.data.tokens import Tally
from rct_jax.inference.detector import Detector
from rct_jax.inference.forward import Forward
from rct_jax.nn.batching import Batcher
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Example, label_slices


def one_device() -> Devices:
    """The rivals have one too."""
    return Devices(jax.local_devices()[:1])


class Ours:
    def __init__(self, model: RCT, compute: Compute) -> None:
        self._spec, self._tokenizer = model.spec, model.tokenizer()
        self.forward = Forward(model.spec, compute, one_device())
        self.loaded = self.forward.load(model.params)

    def batcher(self, examples: Sequence[Example]) -> Batcher:
        table = self._tokenizer(examples, self._spec.knowledge, Tally())
        return Batcher(table, self._spec.config, len(self._spec.tasks))

    def warm_up(
        self, examples: Sequence[Example], batch_size: int
    ) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, "n labels"]]:
        """Compile the programs for these rows. The result is the rows of one batch, and their scores."""
        batcher = self.batcher(examples)
        plan = {shape: (rows, shape) for rows, shape in self.forward.plan(batcher, batch_size)}
        (rows, scores), *_ = self.forward.run(self.loaded, batcher, list(plan.values()))
        return rows[rows >= 0], scores[rows >= 0]

    def start(self, examples: Sequence[Example], batch_size: int) -> Pass:
        batcher = self.batcher(examples)
        plan = self.forward.plan(batcher, batch_size)
        result = np.zeros((len(examples) + 1, label_slices(self._spec.tasks)[-1].stop), np.float32)
        size = len(plan) if self.forward.devices.platform != "cpu" else -(-len(plan) // TURNS)
        for first in range(0, len(plan), size):
            for rows, scores in self.forward.run(self.loaded, batcher, plan[first : first + size]):
                result[rows] = scores
            yield (first + size) / len(plan)
        return result[:-1]


class OneByOne(Ours):
    """A call to the `Detector` for each row, as a service makes them."""

    def __init__(self, model: RCT, compute: Compute) -> None:
        super().__init__(model, compute)
        self._detector = Detector(model, compute, one_device())

    def warm_up(
        self, examples: Sequence[Example], batch_size: int
    ) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, "n labels"]]:
        self._detector.warm_up()
        return np.arange(1), self._detector.scores(examples[:1])

    def start(self, examples: Sequence[Example], batch_size: int) -> Pass:
        scores = []
        for turn, rows in enumerate(np.array_split(np.arange(len(examples)), TURNS), 1):
            scores += [self._detector.scores([examples[row]]) for row in rows]
            yield turn / TURNS
        return np.concatenate(scores)
