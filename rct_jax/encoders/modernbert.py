"""ModernBERT: rotary positions, mostly local attention, norms first, and a gated feed-forward block."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rct_jax.encoders.family import Embeddings, EncoderSpec, Head, Hidden, Layer
from rct_jax.encoders.names import Names
from rct_jax.nn import ACTIVATIONS, Compute, Dense, Dropout, LayerNorm, Layout, attend

_NAMES = Names(
    "model.",
    {
        "embeddings.words": "embeddings.tok_embeddings",
        "embeddings.norm": "embeddings.norm",
        "norm": "final_norm",
        "head.pool": "head.dense",
        "head.norm": "head.norm",
        "head.output": "classifier",
    },
    {
        "attention_norm": "attn_norm",
        "project": "attn.Wqkv",
        "output": "attn.Wo",
        "inner_norm": "mlp_norm",
        "expand": "mlp.Wi",
        "contract": "mlp.Wo",
    },
    "layers.{}.".format,
    ("decoder.",),
)


@dataclass(frozen=True)
class ModernBertSpec(EncoderSpec):
    windows: tuple[int | None, ...]
    """For each layer, how far a token sees to either side. None is the whole text."""
    rotary_bases: tuple[float, ...]
    biases: tuple[str, ...]
    """The parts that have a bias, out of norm, attention, mlp and classifier."""
    head_activation: str
    head_averages: bool

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        kinds = config["layer_types"]
        return cls(
            family=config["model_type"],
            vocabulary=config["vocab_size"],
            positions=config["max_position_embeddings"],
            first_position=0,
            types=0,
            width=config["hidden_size"],
            layers=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            inner_width=config["intermediate_size"],
            activation=config["hidden_activation"],
            norm_epsilon=config["norm_eps"],
            hidden_dropout=config["mlp_dropout"],
            attention_dropout=config["attention_dropout"],
            windows=tuple(
                None if kind == "full_attention" else config["local_attention"] // 2 for kind in kinds
            ),
            rotary_bases=tuple(float(config["rope_parameters"][kind]["rope_theta"]) for kind in kinds),
            biases=tuple(
                part for part in ("norm", "attention", "mlp", "classifier") if config[f"{part}_bias"]
            ),
            head_activation=config["classifier_activation"],
            head_averages=config["classifier_pooling"] == "mean",
        )

    @classmethod
    def unsupported(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        rotary = [config["rope_parameters"][kind] for kind in config["layer_types"]]
        return {
            key: config[key] not in ACTIVATIONS for key in ("hidden_activation", "classifier_activation")
        } | {"rope_parameters": any(rope.get("rope_type", "default") != "default" for rope in rotary)}

    def names(self) -> Names:
        return _NAMES

    def make_embeddings(self, compute: Compute) -> Embeddings:
        return Embeddings(self, compute, absolute=False, bias="norm" in self.biases)

    def make_layer(self, index: int, compute: Compute) -> Layer:
        return ModernBertLayer(self, index, compute)

    def make_norm(self) -> LayerNorm:
        return LayerNorm(self.width, self.norm_epsilon, "norm" in self.biases)

    def make_head(self, labels: int) -> Head:
        bias = "classifier" in self.biases
        return Head(self.width, labels, self.head_activation, self.make_norm(), bias, self.head_averages)


class ModernBertLayer(Layer):
    def __init__(self, spec: ModernBertSpec, index: int, compute: Compute) -> None:
        self.heads = spec.heads
        self.activation = spec.activation
        self.compute = compute
        self.window = spec.windows[index]
        self.rotary_base = spec.rotary_bases[index]
        self.attention_norm = spec.make_norm() if index else None  # the embeddings end in a norm
        self.project = Dense(spec.width, 3 * spec.width, compute, "attention" in spec.biases)
        self.output = Dense(spec.width, spec.width, compute, "attention" in spec.biases)
        self.inner_norm = spec.make_norm()
        self.expand = Dense(spec.width, 2 * spec.inner_width, compute, "mlp" in spec.biases)
        self.contract = Dense(spec.inner_width, spec.width, compute, "mlp" in spec.biases)

    def __call__(self, x: Hidden, layout: Layout, dropout: Dropout, *shared: Any) -> Hidden:
        normed = x if self.attention_norm is None else self.attention_norm(x)
        query, key, value = (
            part.reshape(len(x), self.heads, -1) for part in jnp.split(self.project(normed), 3, 1)
        )
        query = self._rotated(query, layout)
        key = self._rotated(key, layout)
        context = attend(query, key, value, layout, layout, self.compute, dropout.at(0), window=self.window)
        x += dropout.at(1).drop(self.output(context.reshape(x.shape)), "hidden", layout.stream)
        inner, gate = jnp.split(self.expand(self.inner_norm(x)), 2, 1)
        inner = dropout.at(2).drop(ACTIVATIONS[self.activation](inner) * gate, "hidden", layout.stream)
        return x + self.contract(inner)

    def _rotated(
        self, x: Float[Array, "tokens heads depth"], layout: Layout
    ) -> Float[Array, "tokens heads depth"]:
        """Return queries or keys with their rotary positions applied."""
        depth = x.shape[-1]
        frequencies = (self.rotary_base ** (-np.arange(0, depth, 2) / depth)).astype(np.float32)
        angles = layout.position[:, None, None] * frequencies
        first, second = jnp.split(x, 2, -1)
        cos = jnp.cos(angles)
        sin = jnp.sin(angles)
        return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
