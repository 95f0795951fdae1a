"""The detector. Its stages are methods, so that prediction can compile each for its own shapes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from rct_jax.encoders.bert import BertEncoder
from rct_jax.model.heads import Heads, level_mean
from rct_jax.model.query import TaskQuery, Tree
from rct_jax.model.spec import ModelSpec
from rct_jax.model.transport import Solution, Transport
from rct_jax.nn.batching import Anchors, Batch, Extent
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import QUIET, Noise
from rct_jax.nn.gather import move, take
from rct_jax.nn.layers import Dense

TREES = ("text_tree", "knowledge_tree")
"""The tree that reads each of a batch's forests. A shared tree reads one forest of both sides."""


class Encoded(NamedTuple):
    query: Float[Array, "rows tasks width"]
    leaves: tuple[Float[Array, "_leaves width"], ...]
    queries: tuple[Float[Array, "_trees tasks width"], ...]
    """The query of each tree in each forest."""
    means: tuple[Float[Array, "_trees 1 1 width"], ...]
    """Each sequence's mean token, which stands in for the levels where there is no tree."""


class Output(NamedTuple):
    logits: Float[Array, "rows labels"]
    knowledge_logits: Float[Array, "rows labels"] | None
    """The same heads on the knowledge alone."""
    transport: Solution | None
    text_logits: Float[Array, "rows labels"] | None = None
    """The same heads on the text alone, where there is knowledge to leave out."""


def sequence_means(
    x: Float[Array, "tokens width"], owner: Int[Array, " tokens"], count: int
) -> Float[Array, "count width"]:
    lengths = jax.ops.segment_sum(jnp.ones(len(x)), owner, count)
    return jax.ops.segment_sum(x, owner, count) / jnp.maximum(lengths, 1)[:, None]


class RCT(nnx.Module):
    def __init__(self, spec: ModelSpec, compute: Compute) -> None:
        self.spec = spec
        config = spec.config
        self.encoder = BertEncoder(spec.encoder, compute, len(spec.lexicon))
        self.heads = Heads(spec.tasks, spec.width, config.head_width)
        if config.has_queries:
            self.query = TaskQuery(len(spec.tasks), spec.encoder.width)
        if spec.width != spec.encoder.width:
            self.projection = Dense(spec.encoder.width, spec.width, compute)
        if config.has_tree:
            self.text_tree = Tree(spec, compute)
            if spec.knowledge and not config.share_tree:
                self.knowledge_tree = Tree(spec, compute)
        if spec.knowledge and config.variant == "rct":
            self.transport = Transport(spec, compute)

    def __call__(self, batch: Batch, noise: Noise = QUIET, frozen: int | None = None) -> Output:
        hidden = self.encoder(batch.tokens, noise.at(0), frozen, batch.features)
        encoded = self.gather(hidden, batch.tokens.layout.owner, batch.anchors, batch.extent)
        features = tuple(
            getattr(self, name)(leaves, query, forest, noise.at(1))
            for name, leaves, query, forest in zip(
                TREES, encoded.leaves, encoded.queries, batch.forests, strict=False
            )
        )
        return self.decide(encoded.query, features or encoded.means, batch.extent, noise.at(2))

    def gather(
        self,
        hidden: Float[Array, "outputs encoder_width"],
        owner: Int[Array, " tokens"],
        anchors: Anchors,
        extent: Extent,
    ) -> Encoded:
        """Pick the queries and leaves out of the encoder's output."""
        if self.spec.config.variant == "pair":
            means = sequence_means(hidden, owner, extent.depths.size)
            return Encoded(jnp.repeat(means[:, None], len(self.spec.tasks), 1), (), (), ())
        query = take(hidden, anchors.task_tokens)
        if hasattr(self, "query"):
            query = self.query(query)
        if self.spec.config.variant == "no_tree":
            return Encoded(query, (), (), (sequence_means(hidden, owner, extent.depths.size)[:, None, None],))
        if hasattr(self, "projection"):
            hidden, query = self.projection(hidden), self.projection(query)
        leaves = tuple(move(hidden, *pair) for pair in zip(anchors.leaves, anchors.leaf_of, strict=True))
        queries = tuple(jnp.tile(query, (len(extent.depths) // len(leaves), 1, 1)) for _ in leaves)
        return Encoded(query, leaves, queries, ())

    def decide(
        self,
        query: Float[Array, "rows tasks width"],
        features: tuple[Float[Array, "..."], ...],
        extent: Extent,
        noise: Noise = QUIET,
    ) -> Output:
        """Join the two sides' level features and classify them."""
        config, query = self.spec.config, query[:, :, None]
        if not features:
            return Output(self.heads(query, None, extent.stream, noise), None, None)
        sides = jnp.split(jnp.concatenate(features), len(extent.depths))
        # A missing tree counts as one level of zeros, which keeps all values finite. They go unused.
        real = jnp.arange(sides[0].shape[2]) < jnp.maximum(extent.depths, 1)[..., None]
        by_level = config.readout == "levels" and config.variant in ("rct", "no_knowledge")

        def classify(levels: Array, side: int) -> Float[Array, "rows labels"]:
            if by_level:
                return self.heads(levels + query, real[side], extent.stream, noise.at(side))
            return self.heads(level_mean(levels, real[side]) + query, None, extent.stream, noise.at(side))

        if len(sides) == 1:
            return Output(classify(sides[0], 0), None, None)
        text, knowledge = sides
        if config.variant == "rct":
            implanted, solution = self.transport(text, knowledge, real[0], real[1], noise.active)
        else:
            implanted, solution = text + level_mean(knowledge, real[1]), None
        use = extent.depths[1] > 0
        if noise.active:
            use &= noise.at(2).keeps("knowledge", extent.stream, jnp.zeros((), jnp.int32))
        return Output(
            classify(jnp.where(use[:, None, None, None], implanted, text), 0),
            classify(knowledge, 1),
            solution,
            classify(text, 0),
        )
