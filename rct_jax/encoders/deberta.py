"""DeBERTa v1 to v3: BERT's layers, with attention that also weighs the distance between two tokens."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from rct_jax.encoders.bert import BertLayer, BertSpec
from rct_jax.errors import UserError
from rct_jax.nn.attention import MASKED
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import QUIET, Noise
from rct_jax.nn.gather import from_heads, take, to_heads
from rct_jax.nn.layers import ACTIVATIONS, Dense, Norm, blank
from rct_jax.nn.matmul import matmul
from rct_jax.nn.packing import Layout, Selection

HEAD_ACTIVATIONS = {**ACTIVATIONS, "tanh": jnp.tanh}


@dataclass(frozen=True)
class DebertaSpec(BertSpec):
    absolute: bool
    """Whether the embeddings hold positions too."""
    segments: bool
    """Whether they tell the two texts of a pair apart."""
    terms: tuple[str, ...]
    """c2p matches a query against the distance, and p2c a key."""
    scale: int
    """Scores are divided by the root of this times a head's depth."""
    reach: int
    buckets: int
    """If positive, distances beyond half of this share entries, on a log scale up to `reach`."""
    shared_projections: bool
    distance_norm: bool
    conv_width: int
    conv_activation: str

    @property
    def span(self) -> int:
        return self.buckets if self.buckets > 0 else self.reach

    def entries(self, distance: Int[np.ndarray, "*shape"]) -> Int[np.ndarray, "*shape"]:
        """The row of the distance table for each query position minus key position."""
        if self.buckets > 0:
            half = self.buckets // 2
            ratio = np.maximum(np.abs(distance), half).astype(np.float32) / half
            far = np.ceil(np.log(ratio) / np.log(np.float32((self.reach - 1) / half)) * (half - 1)) + half
            distance = np.where(np.abs(distance) <= half, distance, np.sign(distance) * far.astype(int))
        return np.clip(distance + self.span, 0, 2 * self.span - 1)

    @classmethod
    def from_hugging_face(cls, config: Mapping[str, Any], name: str) -> "DebertaSpec":
        common = BertSpec.from_hugging_face({**config, "model_type": "bert"}, name)
        first = config["model_type"] == "deberta"
        later = {} if first else config
        depth = common.width // common.heads
        unsupported = {
            "talking_head": config.get("talking_head"),
            "embedding_size": config.get("embedding_size", common.width) != common.width,
            "attention_head_size": later.get("attention_head_size", depth) != depth,
            "conv_groups": later.get("conv_groups", 1) != 1,
            "conv_act": later.get("conv_act", "tanh") not in HEAD_ACTIVATIONS,
            "pooler_hidden_act": config["pooler_hidden_act"] not in HEAD_ACTIVATIONS,
        }
        for key in filter(unsupported.get, unsupported):
            raise UserError(f"{name} has {key} = {config[key]}, which is not supported.")
        listed = config["pos_att_type"] or []
        terms = tuple(term for term in ("c2p", "p2c") if term in listed)
        return cls(
            **asdict(replace(common, family=config["model_type"], types=max(common.types, 1))),
            absolute=config["position_biased_input"],
            segments=common.types > 0,
            terms=terms if config["relative_attention"] else (),
            scale=1 + len(listed if first else terms),
            reach=max(config["max_relative_positions"], 0) or common.positions,
            buckets=later.get("position_buckets", -1),
            shared_projections=later.get("share_att_key", False),
            distance_norm="layer_norm" in later.get("norm_rel_ebd", "none").lower(),
            conv_width=later.get("conv_kernel_size", 0),
            conv_activation=later.get("conv_act", "tanh"),
        )


class Convolution(nnx.Module):
    """The largest v2 models add a convolution of the embeddings to their first layer's output."""

    def __init__(self, spec: DebertaSpec) -> None:
        self.kernel, self.bias = blank(spec.conv_width, spec.width, spec.width), blank(spec.width)
        self.norm = Norm(spec.width, spec.norm_epsilon)
        self.activation = spec.conv_activation

    def __call__(
        self, x: Float[Array, "tokens width"], output: Float[Array, "tokens width"], layout: Layout
    ) -> Float[Array, "tokens width"]:
        kernel, total = self.kernel[...], self.bias[...]
        for tap in range(len(kernel)):
            shift = len(kernel) // 2 - tap
            within = (jnp.roll(layout.owner, shift) == layout.owner) & (
                jnp.roll(layout.position, shift) == layout.position - shift
            )
            total = total + jnp.where(within[:, None], jnp.roll(x, shift, 0), 0) @ kernel[tap]
        return self.norm(output + HEAD_ACTIVATIONS[self.activation](total))


class DebertaLayer(BertLayer):
    spec: DebertaSpec

    def __init__(self, spec: DebertaSpec, compute: Compute, first: bool) -> None:
        super().__init__(spec, compute)
        self.convolves = first and spec.conv_width > 0
        if self.convolves:
            self.conv = Convolution(spec)
        if spec.terms:
            self.distances = blank(2 * spec.span, spec.width)
            if spec.distance_norm:
                self.distance_norm = Norm(spec.width, spec.norm_epsilon)
        if "c2p" in spec.terms and not spec.shared_projections:
            self.distance_key = Dense(spec.width, spec.width, compute)
        if "p2c" in spec.terms and not spec.shared_projections:
            self.distance_query = Dense(spec.width, spec.width, compute)

    def __call__(
        self,
        x: Float[Array, "tokens width"],
        layout: Layout,
        noise: Noise = QUIET,
        selection: Selection | None = None,
    ) -> Float[Array, "outputs width"]:
        """For inference: it has no dropout."""
        mixed = self.mix(x, layout)
        if selection is not None and not self.convolves:
            chosen = selection.tokens
            return self.finish(take(x, chosen), take(mixed, chosen), selection.layout, QUIET)
        output = self.finish(x, mixed, layout, QUIET)
        output = self.conv(x, output, layout) if self.convolves else output
        return output if selection is None else take(output, selection.tokens)

    def mix(self, x: Float[Array, "tokens width"], layout: Layout) -> Float[Array, "tokens width"]:
        query, key, value = (to_heads(part, layout) for part in self.project(x, x))
        scores = matmul(query, key, self.compute.accumulating(), transposed=True)
        if self.spec.terms:
            scores = scores + self._distance_scores(query, key)
        scores = scores * (self.spec.scale * query.shape[-1]) ** -0.5
        same = layout.cell_owner[:, None, :, None] == layout.cell_owner[:, None, None, :]
        weights = jax.nn.softmax(scores + jnp.where(same, 0, MASKED))
        return from_heads(matmul(weights, value, self.compute), layout).reshape(x.shape)

    def _distance_scores(
        self, query: Float[Array, "rows heads cells depth"], key: Float[Array, "rows heads cells depth"]
    ) -> Float[Array, "rows heads cells cells"]:
        # A sequence lies unbroken in its row of the grid, so distances are known when compiling, and
        # only the entries that a row can reach are projected.
        cells = np.arange(query.shape[2])
        entries = self.spec.entries(cells[:, None] - cells)
        table = self.distances[...][entries.min() : entries.max() + 1]
        table = self.distance_norm(table) if self.spec.distance_norm else table
        entries = entries - entries.min()

        def against(tokens: Array, dense: Dense) -> Float[Array, "rows heads cells entries"]:
            pair = tokens, dense(table).reshape(len(table), self.spec.heads, -1)
            return jnp.einsum(
                "rhtd,ehd->rhte",
                *(part.astype(self.compute.operands) for part in pair),
                precision=self.compute.precision,
                preferred_element_type=jnp.float32,
            )

        shared, terms = self.spec.shared_projections, []
        if "c2p" in self.spec.terms:
            terms.append(
                against(query, self.key if shared else self.distance_key)[..., cells[:, None], entries]
            )
        if "p2c" in self.spec.terms:
            terms.append(against(key, self.query if shared else self.distance_query)[..., cells, entries])
        return sum(terms[1:], terms[0])
