"""All that a training step takes and gives back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from rct_jax.nn.packing import stacked
from rct_jax.nn.params import Params
from rct_jax.runtime.devices import Devices


class TrainState(NamedTuple):
    step: Int[Any, "*trials"]
    params: Params
    """The weights that learn."""
    first_moment: Params
    second_moment: Params
    frozen: Params
    """The weights that stay. Trials that train together share them."""

    @classmethod
    def start(cls, weights: Params, frozen: tuple[str, ...] = ()) -> "TrainState":
        """`frozen` is how the names begin of the weights that stay."""
        params = {name: value for name, value in weights.items() if not name.startswith(frozen)}
        first, second = ({k: np.zeros(v.shape, np.float32) for k, v in params.items()} for _ in range(2))
        return cls(np.int32(0), params, first, second, {k: v for k, v in weights.items() if k not in params})

    @classmethod
    def stack(cls, states: Sequence["TrainState"]) -> "TrainState":
        """Several trials as one, with a first axis for them. A single one stays as it is."""
        if len(states) == 1:
            return states[0]
        return stacked([state._replace(frozen={}) for state in states])._replace(frozen=states[0].frozen)

    def weights(self, place: int | None = None) -> Params:
        """Those of the trial at this place of a stack, which is sliced on the host to compile nothing."""
        params = self.params if place is None else jax.tree.map(lambda x: np.asarray(x)[place], self.params)
        return params | self.frozen

    def shardings(self, devices: Devices, shard_moments: bool) -> "TrainState":
        whole = jax.tree.map(lambda _: devices.whole, self)
        sliced = {name: devices.sliced(value.shape) for name, value in self.params.items()}
        return whole._replace(first_moment=sliced, second_moment=sliced) if shard_moments else whole
