"""BERT. RoBERTa and XLM-RoBERTa are the same network with positions that start after the padding id."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.errors import UserError
from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import QUIET, Noise
from rct_jax.nn.gather import take
from rct_jax.nn.layers import ACTIVATIONS, Dense, Norm, blank
from rct_jax.nn.packing import Layout, Selection, Tokens

FAMILIES = ("bert", "roberta", "xlm-roberta")
Heads = Float[Array, "_tokens heads depth"]


@dataclass(frozen=True)
class BertSpec:
    family: str
    vocabulary: int
    positions: int
    first_position: int
    types: int
    width: int
    layers: int
    heads: int
    inner_width: int
    activation: str
    norm_epsilon: float
    hidden_dropout: float
    attention_dropout: float

    @property
    def max_length(self) -> int:
        return self.positions - self.first_position

    @classmethod
    def from_hugging_face(cls, config: Mapping[str, Any], name: str) -> "BertSpec":
        """From a config that transformers has filled in with its defaults."""
        unsupported = {
            "position_embedding_type": config.get("position_embedding_type") not in (None, "absolute"),
            "is_decoder": config.get("is_decoder"),
            "hidden_act": config["hidden_act"] not in ACTIVATIONS,
        }
        for key in filter(unsupported.get, unsupported):
            raise UserError(f"{name} has {key} = {config[key]}, which is not supported.")
        return cls(
            family=config["model_type"],
            vocabulary=config["vocab_size"],
            positions=config["max_position_embeddings"],
            first_position=0 if config["model_type"] == "bert" else config["pad_token_id"] + 1,
            types=config["type_vocab_size"],
            width=config["hidden_size"],
            layers=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            inner_width=config["intermediate_size"],
            activation=config["hidden_act"],
            norm_epsilon=config["layer_norm_eps"],
            hidden_dropout=config["hidden_dropout_prob"],
            attention_dropout=config["attention_probs_dropout_prob"],
        )


class BertLayer(nnx.Module):
    def __init__(self, spec: BertSpec, compute: Compute) -> None:
        self.spec, self.compute = spec, compute
        self.query, self.key, self.value, self.output = (
            Dense(spec.width, spec.width, compute) for _ in range(4)
        )
        self.attention_norm = Norm(spec.width, spec.norm_epsilon)
        self.expand = Dense(spec.width, spec.inner_width, compute)
        self.contract = Dense(spec.inner_width, spec.width, compute)
        self.output_norm = Norm(spec.width, spec.norm_epsilon)

    def __call__(
        self,
        x: Float[Array, "tokens width"],
        layout: Layout,
        noise: Noise = QUIET,
        selection: Selection | None = None,
    ) -> Float[Array, "outputs width"]:
        """The output at every token, or at the selected ones."""
        own, queries = (x, layout) if selection is None else (take(x, selection.tokens), selection.layout)
        mixed = attend(*self.project(own, x), queries, layout, self.compute, noise.at(0))
        return self.finish(own, mixed.reshape(own.shape), queries, noise)

    def project(
        self, queries: Float[Array, "outputs width"], x: Float[Array, "tokens width"]
    ) -> tuple[Heads, Heads, Heads]:
        q, k, v = self.query(queries), self.key(x), self.value(x)
        shape = (-1, self.spec.heads, self.spec.width // self.spec.heads)
        return q.reshape(shape), k.reshape(shape), v.reshape(shape)

    def finish(
        self, x: Float[Array, "n width"], mixed: Float[Array, "n width"], layout: Layout, noise: Noise
    ) -> Float[Array, "n width"]:
        """The half that takes each token alone, and three quarters of the arithmetic."""
        x = self.attention_norm(x + noise.at(1).drop(self.output(mixed), "hidden", layout.stream))
        # The backward pass computes the activation again. Stored, it is a quarter of a layer's memory.
        contract = jax.checkpoint(lambda inner: self.contract(ACTIVATIONS[self.spec.activation](inner)))
        return self.output_norm(x + noise.at(2).drop(contract(self.expand(x)), "hidden", layout.stream))


class BertEmbeddings(nnx.Module):
    def __init__(self, spec: BertSpec) -> None:
        self.words = blank(spec.vocabulary, spec.width)
        self.positions = blank(spec.positions, spec.width)
        self.types = blank(spec.types, spec.width)
        self.norm = Norm(spec.width, spec.norm_epsilon)
        self.first_position = spec.first_position

    def __call__(
        self, tokens: Tokens, noise: Noise = QUIET, added: Float[Array, "tokens width"] | None = None
    ) -> Float[Array, "tokens width"]:
        types = jnp.minimum(tokens.types, len(self.types[...]) - 1)  # RoBERTa has one type for both segments
        x = take(self.words[...], tokens.ids) + take(self.types[...], types)
        x = x + take(self.positions[...], tokens.layout.position + self.first_position)
        x = x if added is None else x + added
        return noise.drop(self.norm(x), "hidden", tokens.layout.stream)


class BertEncoder(nnx.Module):
    def __init__(self, spec: BertSpec, compute: Compute, categories: int = 0) -> None:
        """With lexicon `categories`, each has a vector that is added to the tokens that it marks."""
        self.compute = compute
        self.embeddings = BertEmbeddings(spec)
        if categories:
            self.lexicon = blank(categories, spec.width)
        self.layers = nnx.List([BertLayer(spec, compute) for _ in range(spec.layers)])

    def __call__(
        self,
        tokens: Tokens,
        noise: Noise = QUIET,
        frozen: int | None = None,
        features: Float[Array, "tokens width"] | None = None,
    ) -> Float[Array, "outputs width"]:
        """The embeddings and the lowest `frozen` layers, if that is given, run without dropout.

        `features` is their output, where that is known already. If the tokens have a selection, the
        result is that of the selected ones.
        """
        added = None if tokens.marks is None else tokens.marks @ self.lexicon[...]
        x = (
            self.embeddings(tokens, noise.at(0) if frozen is None else QUIET, added)
            if features is None
            else features
        )
        first = 0 if features is None else frozen or 0
        if first == len(self.layers) and tokens.selection is not None:
            return take(x, tokens.selection.tokens)
        for index in range(first, len(self.layers)):
            own = noise.at(index + 1) if index >= (frozen or 0) else QUIET
            selection = tokens.selection if index == len(self.layers) - 1 else None
            layer = partial(self.layers[index], layout=tokens.layout, noise=own, selection=selection)
            x = self.compute.run(layer, x)
        return x
