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
"""The name of the word embedding table among a model's weights."""
MOMENTS = ("first_moment", "second_moment")
"""The fields of `TrainState` that hold AdamW's moments."""


class Words(NamedTuple):
    """The embedding table of a run that updates only some of its rows.

    A row that no training text has gets no gradient, so all that AdamW does to it is the weight decay.
    """

    start: Float[Any, "vocabulary width"]
    """The whole table before any weight decay."""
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
    """The factor by which weight decay has shrunk the rows of `words` that are not updated."""

    @classmethod
    def start(cls, weights: Params, learns: Callable[[str], bool] = bool) -> "TrainState":
        """Return the state at step 0. `learns` tells by a weight's name whether it is trained."""
        params = {name: weight for name, weight in weights.items() if learns(name)}
        first_moment, second_moment = (
            {name: np.zeros(weight.shape, np.float32) for name, weight in params.items()} for _ in range(2)
        )
        return cls(
            np.int32(0),
            params,
            first_moment,
            second_moment,
            {name: weight for name, weight in weights.items() if name not in params},
        )

    @classmethod
    def stack(cls, states: Sequence["TrainState"]) -> "TrainState":
        """Return several trials' states as one, with a first axis for them. A single state is unchanged."""
        if len(states) == 1:
            return states[0]
        stacked_state = stacked([state._replace(frozen={}, words=None) for state in states])
        return stacked_state._replace(frozen=states[0].frozen, words=states[0].words)

    def unstacked(self, index: int) -> "TrainState":
        """Return the state of the trial at this index of a stack, sliced on the host to compile nothing."""
        trial_state = jax.tree.map(
            lambda array: np.array(np.asarray(array)[index]), self._replace(frozen={}, words=None)
        )
        return trial_state._replace(frozen=self.frozen, words=self.words)

    def with_active_rows(self, ids: Int[np.ndarray, " rows"] | None) -> "TrainState":
        """Return the state with only these rows of the embedding table to update.

        This state must have the whole table, on the host.
        """
        if ids is None:
            return self
        row_of_id = np.zeros(len(self.params[WORDS]), np.int32)
        row_of_id[ids] = np.arange(len(ids))
        fields = {name: getattr(self, name) for name in ("params", *MOMENTS)}
        fields = {name: arrays | {WORDS: arrays[WORDS][ids]} for name, arrays in fields.items()}
        return self._replace(**fields, words=Words(self.params[WORDS], ids, row_of_id), decay=np.float32(1))

    def weights(self, index: int | None = None) -> Params:
        """Return the weights as a model takes them, with the whole embedding table and adapters merged.

        `index` chooses a trial of a stack.
        """
        state = self if index is None else self._replace(first_moment={}, second_moment={}).unstacked(index)
        params = state.params
        decay = state.decay
        if self.words is not None:
            table = np.asarray(self.words.start) * np.asarray(decay)
            table[np.asarray(self.words.ids)] = params[WORDS]
            params = params | {WORDS: table}
        return merged(params | self.frozen)

    def shardings(self, devices: Devices, shard_moments: bool) -> "TrainState":
        """Return the sharding of each array. All are replicated, apart from moments under `shard_moments`."""
        replicated = jax.tree.map(lambda _: devices.replicated, self)
        sharded = {name: devices.sharded(weight.shape) for name, weight in self.params.items()}
        return (
            replicated._replace(first_moment=sharded, second_moment=sharded) if shard_moments else replicated
        )
