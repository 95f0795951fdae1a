"""The training step: one compiled program, whose state is updated in place."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from rct_jax.model.network import RCT
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Batch
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Noise
from rct_jax.nn.params import Blueprint, Params
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.process import lean_schedule
from rct_jax.training.loss import Measures, Targets, measure
from rct_jax.training.optimizer import Hyper, State, schedule, trainable, update


class StepReport(NamedTuple):
    measures: Measures
    gradient_norm: Float[Array, ""]
    learning_rate: Float[Array, ""]


Step = Callable[[State, Params, Hyper, Batch, Targets], tuple[State, StepReport]]
"""Takes the state, the frozen weights, and packs with the leading axes (devices, parts)."""


def state_shardings(state: State, devices: Devices, shard_optimizer: bool) -> State:
    whole = dict.fromkeys(state.params, devices.whole)
    moments = (
        {name: devices.sliced(x.shape) for name, x in state.params.items()} if shard_optimizer else whole
    )
    return State(devices.whole, whole, moments, moments)


def make_step(
    spec: ModelSpec,
    compute: Compute,
    devices: Devices,
    frozen_layers: int | None,
    shard_optimizer: bool = False,
    stacked: bool = False,
) -> Step:
    """A `stacked` step takes several trials: on the first axis of state and hyper, the second of packs."""
    if stacked and compute.attention == "cudnn":  # JAX cannot vmap that kernel with one mask for all heads
        compute = replace(compute, attention="fused")
    return _step(spec.structure(), compute, devices, frozen_layers, shard_optimizer, stacked)


@lru_cache(maxsize=16)
def _step(
    spec: ModelSpec,
    compute: Compute,
    devices: Devices,
    frozen_layers: int | None,
    shard_optimizer: bool,
    stacked: bool,
) -> Step:
    model = Blueprint(RCT(spec, compute))

    def gradients(
        shared: tuple[Params, Params, Hyper, Int[Array, ""]], batch: Batch, targets: Targets
    ) -> tuple[Params, Measures]:
        params, frozen, hyper, step = shared
        noise = Noise.for_step(hyper.seed, step, hyper.rates)

        def loss(params: Params, pack: tuple[Batch, Targets]) -> tuple[Float[Array, ""], Measures]:
            output = model.bind(params | frozen)(pack[0], noise, frozen_layers)
            measures = measure(output, pack[1], spec.tasks, hyper.loss)
            return measures.loss, measures

        def add(total: Any, pack: tuple[Batch, Targets]) -> tuple[Any, Measures]:
            part, measures = jax.grad(loss, has_aux=True)(params, pack)
            return optax.tree.add(total, part), measures

        if len(targets.weights) == 1:
            return jax.grad(loss, has_aux=True)(params, jax.tree.map(lambda x: x[0], (batch, targets)))
        total, measures = jax.lax.scan(add, optax.tree.zeros_like(params), (batch, targets))
        return total, jax.tree.map(lambda x: jnp.sum(x, 0), measures)

    def train_step(
        state: State, frozen: Params, hyper: Hyper, batch: Batch, targets: Targets
    ) -> tuple[State, StepReport]:
        shared = state.params, frozen, hyper, state.step
        total, measures = devices.each(gradients, summed=True)(shared, batch, targets)
        rate = hyper.learning_rate * schedule(state.step, hyper)
        state, norm = update(state, total, hyper)
        return state, StepReport(measures, norm, rate)

    names = trainable(model.shapes, frozen_layers, spec.encoder)
    shapes = {name: jax.ShapeDtypeStruct(model.shapes[name], jnp.float32) for name in names}
    placed = state_shardings(State(0, shapes, {}, {}), devices, shard_optimizer)
    step = jax.vmap(train_step, (0, None, 0, 1, 1)) if stacked else train_step
    options = None if compute.accelerator else lean_schedule()
    return jax.jit(step, donate_argnums=0, out_shardings=(placed, devices.whole), compiler_options=options)
