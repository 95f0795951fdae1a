"""All that a training step takes and gives back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from rct_jax.encoders.adapters import merged
from rct_jax.nn.packing import stacked
from rct_jax.nn.params import Params
from rct_jax.runtime.devices import Devices

WORDS = "encoder.embeddings.words"
MOMENTS = ("first_moment", "second_moment")


class Words(NamedTuple):
    """The embedding table of a run that updates only some of its rows.

    A row that no training text has gets no gradient, so all that AdamW does to it is the weight decay.
    """

    start: Float[Any, "vocabulary width"]
    """The table before any of that decay."""
    ids: Int[Any, " rows"]
    """The rows that the state's weights and moments hold."""
    places: Int[Any, " vocabulary"]
    """The inverse of `ids`."""


class TrainState(NamedTuple):
    step: Int[Any, "*trials"]
    params: Params
    """The weights that learn."""
    first_moment: Params
    second_moment: Params
    frozen: Params
    """The weights that stay. Trials that train together share them, and the `words`."""
    words: Words | None = None
    decay: Float[Any, "*trials"] | None = None
    """What weight decay has made of 1, in the rows of `words` that are not updated."""

    @classmethod
    def start(cls, weights: Params, learns: Callable[[str], bool] = bool) -> "TrainState":
        """`learns` goes by a weight's name."""
        params = {name: value for name, value in weights.items() if learns(name)}
        first, second = ({k: np.zeros(v.shape, np.float32) for k, v in params.items()} for _ in range(2))
        return cls(np.int32(0), params, first, second, {k: v for k, v in weights.items() if k not in params})

    @classmethod
    def stack(cls, states: Sequence["TrainState"]) -> "TrainState":
        """Several trials as one, with a first axis for them. A single one stays as it is."""
        if len(states) == 1:
            return states[0]
        own = stacked([state._replace(frozen={}, words=None) for state in states])
        return own._replace(frozen=states[0].frozen, words=states[0].words)

    def unstacked(self, place: int) -> "TrainState":
        """The trial at this place of a stack, which is sliced on the host to compile nothing."""
        own = jax.tree.map(lambda x: np.array(np.asarray(x)[place]), self._replace(frozen={}, words=None))
        return own._replace(frozen=self.frozen, words=self.words)

    def with_active_rows(self, ids: Int[np.ndarray, " rows"] | None) -> "TrainState":
        """With only these rows of the embedding table to update. It must have them all, on the host."""
        if ids is None:
            return self
        places = np.zeros(len(self.params[WORDS]), np.int32)
        places[ids] = np.arange(len(ids))
        cut = {name: getattr(self, name) for name in ("params", *MOMENTS)}
        cut = {name: own | {WORDS: own[WORDS][ids]} for name, own in cut.items()}
        return self._replace(**cut, words=Words(self.params[WORDS], ids, places), decay=np.float32(1))

    def weights(self, place: int | None = None) -> Params:
        """As a model takes them: with the whole embedding table, and with any adapters merged."""
        own = self if place is None else self._replace(first_moment={}, second_moment={}).unstacked(place)
        params = own.params
        decay = own.decay
        if self.words is not None:
            table = np.asarray(self.words.start) * np.asarray(decay)
            table[np.asarray(self.words.ids)] = params[WORDS]
            params = params | {WORDS: table}
        return merged(params | self.frozen)

    def shardings(self, devices: Devices, shard_moments: bool) -> "TrainState":
        whole = jax.tree.map(lambda _: devices.replicated, self)
        sliced = {name: devices.sharded(value.shape) for name, value in self.params.items()}
        return whole._replace(first_moment=sliced, second_moment=sliced) if shard_moments else whole
