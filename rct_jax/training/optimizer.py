"""AdamW with clipping, warm-up and decay. Every number is an input, so a new one needs no new program."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, UInt32

from rct_jax.config import Config
from rct_jax.encoders.encoder import frozen_prefixes
from rct_jax.encoders.family import EncoderSpec
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Rates
from rct_jax.nn.params import Params

_SCHEDULES = ("linear", "cosine", "constant")
_SPARED = (".bias", ".scale", ".question", ".definition", ".alpha", ".log_epsilon")


class Hyper(NamedTuple):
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
    def of(cls, config: Config, spec: ModelSpec, total_steps: int) -> "Hyper":
        train = config.train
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
            rates=spec.dropout_rates(train.hide_knowledge, Compute.of(config.runtime)),
        )


class TrainState(NamedTuple):
    """What a step changes. Frozen weights are no part of it."""

    step: Int[Any, ""]
    params: Params
    first_moment: Params
    second_moment: Params

    @classmethod
    def start(cls, params: Params) -> "TrainState":
        zeros = {name: np.zeros(value.shape, np.float32) for name, value in params.items()}
        return cls(np.int32(0), params, zeros, {name: value.copy() for name, value in zeros.items()})


def trainable(names: Iterable[str], frozen_layers: int | None, encoder: EncoderSpec) -> list[str]:
    frozen = tuple(f"encoder.{prefix}" for prefix in frozen_prefixes(encoder, frozen_layers))
    return [name for name in names if not name.startswith(frozen)]


def schedule(step: Int[Array, ""], hyper: Hyper) -> Float[Array, ""]:
    """The share of the peak rate at a step counted from 0. Neither the first step nor the last has none."""
    done = (step - hyper.warmup_steps) / jnp.maximum(hyper.total_steps - hyper.warmup_steps, 1)
    falling = jnp.stack([1 - done, (1 + jnp.cos(jnp.pi * done)) / 2, jnp.ones(())])[hyper.schedule]
    return jnp.where(step < hyper.warmup_steps, (step + 1) / jnp.maximum(hyper.warmup_steps, 1), falling)


def adamw(names: Iterable[str], hyper: Hyper, share: Float[Array, ""]) -> optax.GradientTransformation:
    """At this share of the peak rates. Encoder and heads have a rate each, and all else has the trees'."""
    rates = {
        "encoder": hyper.learning_rate,
        "heads": hyper.head_learning_rate,
        "tree": hyper.tree_learning_rate,
    }
    groups = {name: part if (part := name.partition(".")[0]) in rates else "tree" for name in names}
    return optax.chain(
        optax.clip_by_global_norm(hyper.clip_norm),
        optax.scale_by_adam(),
        optax.add_decayed_weights(hyper.weight_decay, {name: not name.endswith(_SPARED) for name in groups}),
        optax.partition({group: optax.scale(-share * rate) for group, rate in rates.items()}, groups),
    )


def update(state: TrainState, gradients: Params, hyper: Hyper) -> TrainState:
    optimizer = adamw(state.params, hyper, schedule(state.step, hyper))
    clipping, _, *rest = jax.eval_shape(optimizer.init, state.params)  # Adam alone has a state
    moments = optax.ScaleByAdamState(state.step, state.first_moment, state.second_moment)
    updates, (_, moments, *_) = optimizer.update(gradients, (clipping, moments, *rest), state.params)
    return TrainState(moments.count, optax.apply_updates(state.params, updates), moments.mu, moments.nu)
