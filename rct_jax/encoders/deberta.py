"""DeBERTa v1 to v3: BERT's layers, with attention that also weighs the distance between two tokens."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from rct_jax.encoders.bert import NAMES, BertLayer, BertSpec, Heads
from rct_jax.encoders.family import Embeddings, Head, Hidden, Layer
from rct_jax.encoders.names import Names
from rct_jax.encoders.tensors import Tensors, split_fused
from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.gather import take
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout, Selection
from rct_jax.nn.params import param

Grid = Float[Array, "rows heads cells depth"]

_OUTER = {"shared.table": "encoder.rel_embeddings", "shared.norm": "encoder.LayerNorm"}
_LAYER = {part: f"attention.self.{part}_proj" for part in ("query", "key", "value")} | {
    "distance_query": "attention.self.pos_query_proj",
    "distance_key": "attention.self.pos_key_proj",
    "conv": "conv.conv",
    "conv.norm": "conv.LayerNorm",
}
_V1_LAYER = {
    "query.bias": "attention.self.q_bias",
    "value.bias": "attention.self.v_bias",
    "distance_query": "attention.self.pos_q_proj",
    "distance_key": "attention.self.pos_proj",
}
# Published checkpoints keep tables that their config does not use.
_UNUSED = "lm_predictions.", "mask_predictions.", "embeddings.position_embeddings."


@dataclass(frozen=True)
class DebertaSpec(BertSpec):
    absolute: bool
    """Whether the embeddings hold positions too."""
    terms: tuple[str, ...]
    """The distance terms of attention: c2p matches a query against the distance, and p2c a key."""
    scale: int
    """Scores are divided by the root of this times a head's depth."""
    reach: int
    buckets: int
    """The number of position buckets. If it is positive, distances beyond half of it share entries, on a log
    scale up to `reach`."""
    shared_projections: bool
    distance_norm: bool
    conv_width: int
    conv_activation: str
    head_activation: str

    @property
    def span(self) -> int:
        """Half the number of rows of the distance table."""
        return self.buckets if self.buckets > 0 else self.reach

    def entries(self, distance: Int[np.ndarray, "*shape"]) -> Int[np.ndarray, "*shape"]:
        """Return the row of the distance table for each query position minus key position."""
        if self.buckets > 0:
            half = self.buckets // 2
            ratio = np.maximum(np.abs(distance), half).astype(np.float32) / half
            far = np.ceil(np.log(ratio) / np.log(np.float32((self.reach - 1) / half)) * (half - 1)) + half
            distance = np.where(np.abs(distance) <= half, distance, np.sign(distance) * far.astype(int))
        return np.clip(distance + self.span, 0, 2 * self.span - 1)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], **fields: Any) -> Self:
        is_v1 = config["model_type"] == "deberta"
        v2_config = {} if is_v1 else config
        listed_terms = config["pos_att_type"] or []
        terms = tuple(term for term in ("c2p", "p2c") if term in listed_terms)
        return super().from_config(
            config,
            absolute=config["position_biased_input"],
            terms=terms if config["relative_attention"] else (),
            scale=1 + len(listed_terms if is_v1 else terms),
            reach=max(config["max_relative_positions"], 0) or config["max_position_embeddings"],
            buckets=v2_config.get("position_buckets", -1),
            shared_projections=v2_config.get("share_att_key", False),
            distance_norm="layer_norm" in v2_config.get("norm_rel_ebd", "none").lower(),
            conv_width=v2_config.get("conv_kernel_size", 0),
            conv_activation=v2_config.get("conv_act", "tanh"),
            head_activation=config["pooler_hidden_act"],
            **fields,
        )

    @classmethod
    def unsupported(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        v2_config = {} if config["model_type"] == "deberta" else config
        width = config["hidden_size"]
        depth = width // config["num_attention_heads"]
        return super().unsupported(config) | {
            "talking_head": config.get("talking_head"),
            "embedding_size": config.get("embedding_size", width) != width,
            "attention_head_size": v2_config.get("attention_head_size", depth) != depth,
            "conv_groups": v2_config.get("conv_groups", 1) != 1,
            "conv_act": v2_config.get("conv_act", "tanh") not in ACTIVATIONS,
            "pooler_hidden_act": config["pooler_hidden_act"] not in ACTIVATIONS,
        }

    def names(self) -> Names:
        unused = _UNUSED + (() if self.terms else tuple(f"{theirs}." for theirs in _OUTER.values()))
        return NAMES.but("deberta.", _OUTER, _LAYER | (_V1_LAYER if self.family == "deberta" else {}), unused)

    def adapt(self, tensors: Tensors) -> None:
        # v1 keeps one matrix for queries, keys and values, in turns head by head.
        split_fused(tensors, "in_proj", ("query_proj", "key_proj", "value_proj"), self.heads)
        for name in [name for name in tensors if name.startswith("encoder.conv.")]:
            tensors[name.replace("encoder.", "encoder.layer.0.")] = tensors.pop(name)

    def make_embeddings(self, compute: Compute) -> Embeddings:
        return Embeddings(self, compute, absolute=self.absolute)

    def make_layer(self, index: int, compute: Compute) -> Layer:
        return DebertaLayer(self, compute, convolves=index == 0 and self.conv_width > 0)

    def make_shared(self) -> nnx.Module | None:
        return Distances(self) if self.terms else None

    def make_head(self, labels: int) -> Head:
        return Head(self.width, labels, self.head_activation)


class Distances(nnx.Module):
    """The table of relative position embeddings, which all layers share."""

    def __init__(self, spec: DebertaSpec) -> None:
        self.table = param(2 * spec.span, spec.width)
        self.norm = LayerNorm(spec.width, spec.norm_epsilon) if spec.distance_norm else None

    def __call__(self, first: int, last: int) -> Float[Array, "entries width"]:
        """Return the table's rows from `first` to `last`, both included."""
        table = jnp.asarray(self.table[...])[first : last + 1]
        return table if self.norm is None else self.norm(table)


class Convolution(nnx.Module):
    """The convolution of the embeddings that the largest v2 models add to their first layer's output."""

    def __init__(self, spec: DebertaSpec) -> None:
        self.kernel = param(spec.conv_width, spec.width, spec.width)
        self.bias = param(spec.width)
        self.norm = LayerNorm(spec.width, spec.norm_epsilon)
        self.activation = spec.conv_activation

    def __call__(
        self, x: Float[Array, "tokens width"], output: Float[Array, "tokens width"], layout: Layout
    ) -> Float[Array, "tokens width"]:
        kernel = self.kernel[...]
        total = self.bias[...]
        for tap in range(len(kernel)):
            shift = len(kernel) // 2 - tap
            same_sequence = (jnp.roll(layout.owner, shift) == layout.owner) & (
                jnp.roll(layout.position, shift) == layout.position - shift
            )
            total = total + jnp.where(same_sequence[:, None], jnp.roll(x, shift, 0), 0) @ kernel[tap]
        return self.norm(output + ACTIVATIONS[self.activation](total))


class DebertaLayer(BertLayer):
    """DeBERTa's layer, with BERT's dropout. transformers also drops entries of the distance table."""

    def __init__(self, spec: DebertaSpec, compute: Compute, convolves: bool) -> None:
        after_v1 = spec.family != "deberta"
        super().__init__(spec, compute, key_bias=after_v1)
        self.spec = spec
        self.conv = Convolution(spec) if convolves else None
        unshared_terms = () if spec.shared_projections else spec.terms
        self.distance_key = (
            Dense(spec.width, spec.width, compute, after_v1) if "c2p" in unshared_terms else None
        )
        self.distance_query = Dense(spec.width, spec.width, compute) if "p2c" in unshared_terms else None

    def __call__(self, x: Hidden, layout: Layout, dropout: Dropout, *shared: Distances) -> Hidden:
        output = self.finish(x, self._mix(x, layout, dropout, *shared), layout, dropout)
        return output if self.conv is None else self.conv(x, output, layout)

    def selected(
        self, selection: Selection, x: Hidden, layout: Layout, dropout: Dropout, *shared: Distances
    ) -> Float[Array, "selected width"]:
        if self.conv is not None:
            return Layer.selected(self, selection, x, layout, dropout, *shared)
        context = take(self._mix(x, layout, dropout, *shared), selection.tokens)
        return self.finish(take(x, selection.tokens), context, selection.layout, dropout)

    def _mix(self, x: Hidden, layout: Layout, dropout: Dropout, distances: Distances | None = None) -> Heads:
        bias = None if distances is None else partial(self._distance_scores, distances)
        scale = (self.spec.scale * self.spec.width // self.heads) ** -0.5
        return attend(
            *self.project(x, x), layout, layout, self.compute, dropout.at(0), bias=bias, scale=scale
        )

    def _distance_scores(
        self, distances: Distances, query: Grid, key: Grid
    ) -> Float[Array, "rows heads cells cells"]:
        # A sequence lies unbroken in its row of the grid, so distances are known when compiling, and
        # only the entries that a row can reach are projected.
        cells = np.arange(query.shape[2])
        entries = self.spec.entries(cells[:, None] - cells)
        table = distances(entries.min(), entries.max())
        entries = entries - entries.min()

        def against(tokens: Grid, dense: Dense) -> Float[Array, "rows heads cells entries"]:
            return jnp.einsum(
                "rhtd,ehd->rhte",
                tokens,
                dense(table).reshape(len(table), self.heads, -1).astype(tokens.dtype),
                precision=self.compute.precision,
                preferred_element_type=jnp.float32,
            )

        terms = []
        if "c2p" in self.spec.terms:
            terms.append(against(query, self.distance_key or self.key)[..., cells[:, None], entries])
        if "p2c" in self.spec.terms:
            terms.append(against(key, self.distance_query or self.query)[..., cells, entries])
        return sum(terms[1:], terms[0])
