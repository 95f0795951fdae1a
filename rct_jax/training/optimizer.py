"""AdamW with clipping, warm-up and decay. Every number is an input, so a new one needs no new program."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, UInt32

from rct_jax.config import TrainConfig
from rct_jax.model.network import Network
from rct_jax.nn.dropout import Rates
from rct_jax.nn.params import Params, Undecayed, variables_of
from rct_jax.training.state import WORDS, TrainState

_SCHEDULES = ("linear", "cosine", "constant")


class HParams(NamedTuple):
    """The hyperparameters that a step takes as inputs, so that other values need no new program."""

    learning_rate: Float[Any, ""]
    head_learning_rate: Float[Any, ""]
    tree_learning_rate: Float[Any, ""]
    weight_decay: Float[Any, ""]
    clip_norm: Float[Any, ""]
    warmup_steps: Int[Any, ""]
    total_steps: Int[Any, ""]
    schedule: Int[Any, ""]
    seed: UInt32[Any, ""]
    rates: Rates

    @classmethod
    def of(cls, train: TrainConfig, rates: Rates, total_steps: int) -> "HParams":
        return cls(
            learning_rate=np.float32(train.learning_rate),
            head_learning_rate=np.float32(train.head_learning_rate or train.learning_rate),
            tree_learning_rate=np.float32(train.tree_learning_rate),
            weight_decay=np.float32(train.weight_decay),
            clip_norm=np.float32(train.clip_norm),
            warmup_steps=np.int32(round(train.warmup * total_steps)),
            total_steps=np.int32(total_steps),
            schedule=np.int32(_SCHEDULES.index(train.schedule)),
            seed=np.uint32(train.seed),
            rates=rates,
        )


class Group(NamedTuple):
    """The learning rate that a weight takes, and whether the weight decays."""

    rate: str
    """The field of `HParams` that holds the weight's peak rate."""
    decays: bool


def parameter_groups(network: Network) -> dict[str, Group]:
    """Return each weight's group, by name.

    A weight's rate follows from the module that holds it, and its decay from its type.
    """
    modules = {"learning_rate": network.encoder, "head_learning_rate": network.heads}
    rates = {id(weight): rate for rate, module in modules.items() for weight in variables_of(module).values()}
    return {
        name: Group(rates.get(id(weight), "tree_learning_rate"), not isinstance(weight, Undecayed))
        for name, weight in variables_of(network).items()
    }


def schedule(step: Int[Array, ""], hparams: HParams) -> Float[Array, ""]:
    """Return the share of the peak rate at a step counted from 0. It is not 0 at the first or last step."""
    decay_progress = (step - hparams.warmup_steps) / jnp.maximum(
        hparams.total_steps - hparams.warmup_steps, 1
    )
    decayed = jnp.stack([1 - decay_progress, (1 + jnp.cos(jnp.pi * decay_progress)) / 2, jnp.ones(())])[
        hparams.schedule
    ]
    return jnp.where(step < hparams.warmup_steps, (step + 1) / jnp.maximum(hparams.warmup_steps, 1), decayed)


@jax.named_scope("optimiser")
def update(state: TrainState, gradients: Params, hparams: HParams, groups: dict[str, Group]) -> TrainState:
    """Return the state after one step of AdamW, with the gradients clipped by their global norm."""
    share = schedule(state.step, hparams)
    rates = {name: groups[name].rate for name in state.params}
    optimizer = optax.chain(
        optax.clip_by_global_norm(hparams.clip_norm),
        optax.scale_by_adam(),
        optax.add_decayed_weights(hparams.weight_decay, {name: groups[name].decays for name in state.params}),
        optax.partition(
            {rate: optax.scale(-share * getattr(hparams, rate)) for rate in sorted(set(rates.values()))},
            rates,
        ),
    )
    clipping, _, *rest = jax.eval_shape(optimizer.init, state.params)  # Adam alone has a state
    moments = optax.ScaleByAdamState(state.step, state.first_moment, state.second_moment)
    updates, (_, moments, *_) = optimizer.update(gradients, (clipping, moments, *rest), state.params)
    params = optax.apply_updates(state.params, updates)
    if state.decay is not None and groups[WORDS].decays:
        state = state._replace(
            decay=state.decay - state.decay * share * hparams.learning_rate * hparams.weight_decay
        )
    return state._replace(
        step=moments.count, params=params, first_moment=moments.mu, second_moment=moments.nu
    )
