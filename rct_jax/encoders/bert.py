"""BERT. RoBERTa and XLM-RoBERTa are the same network with positions that start after the padding id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax
from jaxtyping import Array, Float

from rct_jax.encoders.family import EncoderSpec, Hidden, Layer
from rct_jax.encoders.names import Names
from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.gather import take
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout, Selection

Heads = Float[Array, "_tokens heads depth"]

NAMES = Names(
    "bert.",
    {
        "embeddings.words": "embeddings.word_embeddings",
        "embeddings.positions": "embeddings.position_embeddings",
        "embeddings.types": "embeddings.token_type_embeddings",
        "embeddings.norm": "embeddings.LayerNorm",
        "head.pool": "pooler.dense",
        "head.output": "classifier",
    },
    {
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
        "output_norm": "output.LayerNorm",
    },
    unused=(
        *("cls.predictions.", "cls.seq_relationship.", "lm_head.", "pooler."),
        *("embeddings.position_ids", "embeddings.token_type_ids"),
    ),
)


@dataclass(frozen=True)
class BertSpec(EncoderSpec):
    """The family `bert`, and the base of those that have its layers under its config keys."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], **fields: Any) -> Self:
        """Read a `config.json`. `fields` holds a subclass's own values, and any that it reads otherwise."""
        keys = {
            "family": "model_type",
            "vocabulary": "vocab_size",
            "positions": "max_position_embeddings",
            "types": "type_vocab_size",
            "width": "hidden_size",
            "layers": "num_hidden_layers",
            "heads": "num_attention_heads",
            "inner_width": "intermediate_size",
            "activation": "hidden_act",
            "norm_epsilon": "layer_norm_eps",
            "hidden_dropout": "hidden_dropout_prob",
            "attention_dropout": "attention_probs_dropout_prob",
        }
        from_keys = {field: config[key] for field, key in keys.items() if field not in fields}
        return cls(**{"first_position": 0, **from_keys, **fields})

    @classmethod
    def unsupported(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "position_embedding_type": config.get("position_embedding_type") not in (None, "absolute"),
            "is_decoder": config.get("is_decoder"),
            "hidden_act": config["hidden_act"] not in ACTIVATIONS,
        }

    def names(self) -> Names:
        return NAMES

    def make_layer(self, index: int, compute: Compute) -> Layer:
        return BertLayer(self, compute)


@dataclass(frozen=True)
class RobertaSpec(BertSpec):
    @classmethod
    def from_config(cls, config: Mapping[str, Any], **fields: Any) -> Self:
        return super().from_config(config, first_position=config["pad_token_id"] + 1, **fields)

    def names(self) -> Names:
        return NAMES.but("roberta.", {"head.pool": "classifier.dense", "head.output": "classifier.out_proj"})


class BertLayer(Layer):
    def __init__(self, spec: EncoderSpec, compute: Compute, key_bias: bool = True) -> None:
        self.heads = spec.heads
        self.activation = spec.activation
        self.compute = compute
        self.query, self.value, self.output = (Dense(spec.width, spec.width, compute) for _ in range(3))
        self.key = Dense(spec.width, spec.width, compute, key_bias)
        self.attention_norm = LayerNorm(spec.width, spec.norm_epsilon)
        self.expand = Dense(spec.width, spec.inner_width, compute)
        self.contract = Dense(spec.inner_width, spec.width, compute)
        self.output_norm = LayerNorm(spec.width, spec.norm_epsilon)

    def __call__(self, x: Hidden, layout: Layout, dropout: Dropout, *shared: Any) -> Hidden:
        context = attend(*self.project(x, x), layout, layout, self.compute, dropout.at(0))
        return self.finish(x, context, layout, dropout)

    def selected(
        self, selection: Selection, x: Hidden, layout: Layout, dropout: Dropout, *shared: Any
    ) -> Float[Array, "selected width"]:
        queries = take(x, selection.tokens)
        context = attend(*self.project(queries, x), selection.layout, layout, self.compute, dropout.at(0))
        return self.finish(queries, context, selection.layout, dropout)

    def project(self, queries: Float[Array, "outputs width"], x: Hidden) -> tuple[Heads, Heads, Heads]:
        """Return the projected `queries`, and the keys and values of `x`, each split into heads."""
        q = self.query(queries)
        k = self.key(x)
        v = self.value(x)
        shape = (-1, self.heads, x.shape[1] // self.heads)
        return q.reshape(shape), k.reshape(shape), v.reshape(shape)

    def finish(self, x: Hidden, context: Heads, layout: Layout, dropout: Dropout) -> Hidden:
        """Return the layer's output from its input and attention's `context`.

        This half takes each token alone, and has three quarters of the arithmetic.
        """
        context = self.output(context.reshape(x.shape))
        x = self.attention_norm(x + dropout.at(1).drop(context, "hidden", layout.stream))
        # The backward pass computes the activation again. Stored, it is a quarter of a layer's memory.
        contract = jax.checkpoint(lambda inner: self.contract(ACTIVATIONS[self.activation](inner)))
        return self.output_norm(x + dropout.at(2).drop(contract(self.expand(x)), "hidden", layout.stream))
