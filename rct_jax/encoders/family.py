"""What a family of encoders supplies. RCT, the classifiers and the chain scorer need nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.encoders.names import Names
from rct_jax.encoders.tensors import Tensors
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.gather import take
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout, Selection, Tokens
from rct_jax.nn.params import param

Hidden = Float[Array, "tokens width"]


@dataclass(frozen=True)
class EncoderSpec(ABC):
    """A checkpoint's sizes, and as its class a family. Runs store the fields as JSON.

    A family is a frozen dataclass that derives from this or from `BertSpec`. Its modules are built with
    zeros, which the checkpoint's weights then replace.

    Args:
        family: The `model_type` of its config.
        vocabulary: Rows of the token table.
        positions: The number of positions, counted from 0.
        first_position: The position of a text's first token.
        types: Rows of the segment table, or 0 without one.
        width: The hidden size.
        layers: How many layers a token passes.
        heads: Attention heads.
        inner_width: The hidden size of the feed-forward block.
        activation: A key of `rct_jax.nn.ACTIVATIONS`.
        norm_epsilon: LayerNorm's epsilon.
        hidden_dropout: The rate named `hidden`.
        attention_dropout: The rate named `attention`.
    """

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

    @classmethod
    @abstractmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Read a `config.json` whose defaults transformers has filled in."""

    @classmethod
    def unsupported(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return, for keys of the config, whether their value is one that this code does not implement."""
        return {}

    @abstractmethod
    def names(self) -> Names:
        """Return what the checkpoint calls each weight."""

    def adapt(self, tensors: Tensors) -> None:  # noqa: B027
        """Change the checkpoint's tensors in place before they are read, such as to split a fused one."""

    def make_embeddings(self, compute: Compute) -> "Embeddings":
        """Return the module below the layers."""
        return Embeddings(self, compute)

    @abstractmethod
    def make_layer(self, index: int, compute: Compute) -> "Layer":
        """Return the stored layer of this number."""

    def make_shared(self) -> nnx.Module | None:
        """Return the weights that all layers read, or None. Each layer gets the module as a last argument."""
        return None

    def make_norm(self) -> nnx.Module | None:
        """Return a module to apply after the last layer, or None."""
        return None

    def make_head(self, labels: int) -> "Head":
        """Return the head of the family's sequence classifiers."""
        return Head(self.width, labels, "tanh")

    @property
    def order(self) -> tuple[int, ...]:
        """The stored layer that each step applies."""
        return tuple(range(self.layers))

    @property
    def max_length(self) -> int:
        return self.positions - self.first_position


class Embeddings(nnx.Module):
    """The normalised sum of a token's word, segment and position vectors.

    Args:
        spec: The sizes.
        compute: The precision.
        narrow: The tables' width, if a dense layer named `widen` follows them.
        absolute: Whether there is a table of positions.
        bias: Whether the norm has a bias.
    """

    def __init__(
        self,
        spec: EncoderSpec,
        compute: Compute,
        narrow: int | None = None,
        absolute: bool = True,
        bias: bool = True,
    ) -> None:
        width = narrow or spec.width
        self.first_position = spec.first_position
        self.words = param(spec.vocabulary, width)
        self.positions = param(spec.positions, width) if absolute else None
        self.types = param(spec.types, width) if spec.types else None
        self.norm = LayerNorm(width, spec.norm_epsilon, bias)
        self.widen = Dense(width, spec.width, compute) if narrow else None

    def __call__(self, tokens: Tokens, dropout: Dropout, added: Float[Array, "tokens _"] | None) -> Hidden:
        x = take(self.words[...], tokens.ids)
        if self.types is not None:  # RoBERTa has one type for both segments
            x += take(self.types[...], jnp.minimum(tokens.types, self.types.shape[0] - 1))
        if self.positions is not None:
            x += take(self.positions[...], tokens.layout.position + self.first_position)
        x = dropout.drop(self.norm(x if added is None else x + added), "hidden", tokens.layout.stream)
        return x if self.widen is None else self.widen(x)


class Layer(nnx.Module):
    """A transformer layer on packed tokens: those of all sequences lie end to end, in `[tokens, width]`."""

    def __call__(self, x: Hidden, layout: Layout, dropout: Dropout, *shared: Any) -> Hidden:
        """Return the output at every token."""
        raise NotImplementedError

    def selected(
        self, selection: Selection, x: Hidden, layout: Layout, dropout: Dropout, *shared: Any
    ) -> Float[Array, "selected width"]:
        """Return the output at the few tokens that a head reads. Override it only to save time."""
        return take(self(x, layout, dropout, *shared), selection.tokens)


class Head(nnx.Module):
    """A classifier's head: the dense layer `pool`, an activation, an optional `norm`, and `output`.

    Args:
        width: The hidden size.
        labels: The number of logits.
        activation: A key of `rct_jax.nn.ACTIVATIONS`.
        norm: Applied after the activation.
        bias: Whether `pool` has a bias.
        averages: Read the mean token, and not the first.
    """

    def __init__(
        self,
        width: int,
        labels: int,
        activation: str,
        norm: LayerNorm | None = None,
        bias: bool = True,
        averages: bool = False,
    ) -> None:
        # Always in float32: it costs nothing, and logits in bfloat16 would keep three digits.
        self.pool = Dense(width, width, Compute(), bias)
        self.output = Dense(width, labels, Compute())
        self.activation = activation
        self.norm = norm
        self.averages = averages

    def __call__(self, x: Float[Array, "sequences width"]) -> Float[Array, "sequences labels"]:
        x = ACTIVATIONS[self.activation](self.pool(x))
        return self.output(x if self.norm is None else self.norm(x))
