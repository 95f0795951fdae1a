"""The training step: one compiled program, whose state is updated in place."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Int

from rct_jax.encoders.adapters import adapt, is_adapter
from rct_jax.encoders.encoder import frozen_prefixes
from rct_jax.model.network import Network
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Batch
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.gather import take
from rct_jax.nn.params import Params, assign, params_of
from rct_jax.runtime.compilation import lean_schedule
from rct_jax.runtime.devices import Devices
from rct_jax.training.feed import Packs
from rct_jax.training.loss import Loss, Metrics, Targets, default_loss, measure
from rct_jax.training.optimizer import HParams, parameter_groups, schedule, update
from rct_jax.training.state import TrainState

_ADAPTER_SEED_BIT = 2**31
"""The bit of the seed that is flipped for adapters, or they would start with the trees' random numbers."""
_CACHED_STEPS = 16
"""The most jitted step functions that are kept for reuse."""


class StepReport(NamedTuple):
    measures: Metrics
    gradient_norm: Float[Array, ""]
    learning_rate: Float[Array, ""]


class StepConfig(NamedTuple):
    """The static settings that a step is compiled for, beside its bucket."""

    spec: ModelSpec
    compute: Compute
    frozen_layers: int | None = None
    shard_optimizer: bool = False
    word_rows: int | None = None
    """The number of rows of the embedding table that a step updates, or None for all."""
    adapter_rank: int | None = None

    def network(self, rngs: nnx.Rngs | None = None) -> Network:
        """Return a network whose weights are yet to be assigned. `rngs` initialise its adapters."""
        network = Network(self.spec, self.compute)
        if self.adapter_rank:
            adapt(network.encoder, self.adapter_rank, self.frozen_layers, rngs)
        return network

    def start(self, weights: Params, seed: int = 0) -> TrainState:
        """Return the state at step 0 for these weights. Adapters that they lack start from the seed."""
        prefixes = frozen_prefixes(self.spec.encoder, self.frozen_layers)
        if self.adapter_rank:
            prefixes = "embeddings.", "layers.", "shared.", "norm."
            weights = params_of(self.network(nnx.Rngs(seed ^ _ADAPTER_SEED_BIT))) | weights
        frozen = tuple(f"encoder.{prefix}" for prefix in prefixes)
        return TrainState.start(weights, lambda name: is_adapter(name) or not name.startswith(frozen))


@lru_cache(maxsize=_CACHED_STEPS)
def make_step(
    program: StepConfig, devices: Devices, loss: Loss = default_loss, stacked: bool = False
) -> jax.stages.Wrapped:
    """Return the jitted step, whose packs have the leading axes (devices, parts).

    A `stacked` step takes several trials: on the first axis of state and hparams, and the second of the
    packs.
    """
    _, compute, frozen_layers, shard_optimizer, word_rows, _ = program
    if stacked and compute.attention == "cudnn":  # JAX cannot vmap that kernel with one mask for all heads
        program = program._replace(compute=replace(compute, attention="fused"))
    groups = parameter_groups(program.network())
    blank_state = program.start(params_of(program.network()))
    shardings = blank_state.with_active_rows(np.arange(word_rows) if word_rows else None).shardings(
        devices, shard_optimizer
    )

    def gradients(
        shared: tuple[Params, Params, HParams, Int[Array, ""]], batch: Batch, targets: Targets
    ) -> tuple[Params, Metrics]:
        params, frozen, hparams, step = shared
        dropout = Dropout.for_step(hparams.seed, step, hparams.rates)

        @partial(jax.grad, has_aux=True)
        def of_pack(params: Params, pack: tuple[Batch, Targets]) -> tuple[Float[Array, ""], Metrics]:
            model = assign(program.network(), params | frozen)
            output = model(pack[0], intermediates=True, dropout=dropout, frozen=frozen_layers)
            metrics = measure(model, output, pack[1], loss)
            return metrics.loss, metrics

        def add(total: Any, pack: tuple[Batch, Targets]) -> tuple[Any, Metrics]:
            pack_gradients, metrics = of_pack(params, pack)
            return optax.tree.add(total, pack_gradients), metrics

        if len(targets.rows) == 1:
            return of_pack(params, jax.tree.map(lambda array: array[0], (batch, targets)))
        total, metrics = jax.lax.scan(add, optax.tree.zeros_like(params), (batch, targets))
        return total, jax.tree.map(lambda array: jnp.sum(array, 0), metrics)

    def train_step(state: TrainState, hparams: HParams, packs: Packs) -> tuple[TrainState, StepReport]:
        batch, targets = packs.opened()
        shared = state.params, state.frozen, hparams, state.step
        if state.words is not None:
            ids = take(state.words.places, batch.tokens.ids)
            batch = batch._replace(tokens=batch.tokens._replace(ids=ids))
        # Each device gets the sum of the gradients only for its own slice of the moments.
        sum_shardings = shardings.first_moment, devices.replicated
        summed_gradients, metrics = devices.shard_map(gradients, sum_shardings)(shared, batch, targets)
        learning_rate = hparams.learning_rate * schedule(state.step, hparams)
        return update(state, summed_gradients, hparams, groups), StepReport(
            metrics, optax.tree.norm(summed_gradients), learning_rate
        )

    axes: Any = TrainState(0, 0, 0, 0, None, None, 0)  # type: ignore[arg-type]
    step = jax.vmap(train_step, (axes, 0, 1), (axes, 0)) if stacked else train_step
    options = None if compute.accelerator else lean_schedule()
    return jax.jit(
        step, donate_argnums=0, out_shardings=(shardings, devices.replicated), compiler_options=options
    )
