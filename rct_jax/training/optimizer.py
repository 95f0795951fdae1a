"""AdamW with clipping, warm-up and decay. Every number is an input, so a new one needs no new program."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, UInt32

from rct_jax.config import Config
from rct_jax.encoders.bert import BertSpec
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Rates
from rct_jax.nn.params import Params
from rct_jax.training.loss import LossSettings

_SCHEDULES = ("linear", "cosine", "constant")
_SPARED = (".bias", ".scale", ".question", ".definition", ".alpha", ".log_epsilon")


class Hyper(NamedTuple):
    learning_rate: Float[Any, ""]
    head_learning_rate: Float[Any, ""]
    tree_learning_rate: Float[Any, ""]
    weight_decay: Float[Any, ""]
    clip_norm: Float[Any, ""]
    loss: LossSettings
    warmup_steps: Int[Any, ""]
    total_steps: Int[Any, ""]
    schedule: Int[Any, ""]
    seed: UInt32[Any, ""]
    rates: Rates

    @classmethod
    def of(cls, config: Config, encoder: BertSpec, total_steps: int) -> "Hyper":
        train, model = config.train, config.model
        dropouts = (encoder.hidden_dropout, encoder.attention_dropout)
        if model.encoder_dropout is not None:
            dropouts = (model.encoder_dropout, model.encoder_dropout)
        rates = (*dropouts, model.tree_dropout, model.conv_dropout, model.head_dropout, train.hide_knowledge)
        dropout = Rates(*np.array(rates, np.float32))
        if not dropout.attention and Compute.of(config.runtime).attention != "plain":
            dropout = dropout._replace(attention=None)
        return cls(
            learning_rate=np.float32(train.learning_rate),
            head_learning_rate=np.float32(train.head_learning_rate or train.learning_rate),
            tree_learning_rate=np.float32(train.tree_learning_rate),
            weight_decay=np.float32(train.weight_decay),
            clip_norm=np.float32(train.clip_norm),
            loss=LossSettings(
                *np.array([train.knowledge_weight, train.text_weight, train.focal_gamma], np.float32)
            ),
            warmup_steps=np.int32(round(train.warmup * total_steps)),
            total_steps=np.int32(total_steps),
            schedule=np.int32(_SCHEDULES.index(train.schedule)),
            seed=np.uint32(train.seed),
            rates=dropout,
        )


class State(NamedTuple):
    """What a step changes. Frozen weights are no part of it."""

    step: Int[Any, ""]
    params: Params
    first_moment: Params
    second_moment: Params

    @classmethod
    def start(cls, params: Params) -> "State":
        zeros = {name: np.zeros(value.shape, np.float32) for name, value in params.items()}
        return cls(np.int32(0), params, zeros, {name: value.copy() for name, value in zeros.items()})


def trainable(names: Iterable[str], frozen_layers: int | None, encoder: BertSpec) -> list[str]:
    if frozen_layers is None:
        return list(names)
    if frozen_layers > encoder.layers:
        raise UserError(
            f"train.frozen_layers is {frozen_layers}, but the encoder has {encoder.layers} layers."
        )
    frozen = ("encoder.embeddings.", *(f"encoder.layers.{index}." for index in range(frozen_layers)))
    return [name for name in names if not name.startswith(frozen)]


def schedule(step: Int[Array, ""], hyper: Hyper) -> Float[Array, ""]:
    """The share of the peak rate at a step counted from 0. Neither the first step nor the last has none."""
    done = (step - hyper.warmup_steps) / jnp.maximum(hyper.total_steps - hyper.warmup_steps, 1)
    falling = jnp.stack([1 - done, (1 + jnp.cos(jnp.pi * done)) / 2, jnp.ones(())])[hyper.schedule]
    return jnp.where(step < hyper.warmup_steps, (step + 1) / jnp.maximum(hyper.warmup_steps, 1), falling)


def update(state: State, gradients: Params, hyper: Hyper) -> tuple[State, Float[Array, ""]]:
    """The next state, and the gradients' norm before clipping."""
    norm = optax.tree.norm(gradients)
    gradients = optax.tree.scale(jnp.minimum(1, hyper.clip_norm / norm), gradients)
    moments = optax.ScaleByAdamState(state.step, state.first_moment, state.second_moment)
    directions, moments = optax.scale_by_adam().update(gradients, moments)
    share, params = schedule(state.step, hyper), {}
    own_rates = {"encoder": hyper.learning_rate, "heads": hyper.head_learning_rate}
    for name, value in state.params.items():
        rate = own_rates.get(name.partition(".")[0], hyper.tree_learning_rate)
        decay = 0 if name.endswith(_SPARED) else hyper.weight_decay * value
        params[name] = value - share * rate * (directions[name] + decay)
    return State(moments.count, params, moments.mu, moments.nu), norm
