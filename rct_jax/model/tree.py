"""Building the reading-comprehension tree (Eq. 2-5). A level is a flat array of all trees' nodes."""

from collections.abc import Sequence
from functools import partial

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.forest import Level
from rct_jax.nn.gather import move
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout

NORM_EPSILON = 1e-5
Nodes = Float[Array, "_nodes width"]


def _cut(x: Array, layouts: Sequence[Layout]) -> list[Array]:
    return jnp.split(x, np.cumsum([len(layout.owner) for layout in layouts])[:-1])


class AttentionBlock(nnx.Module):
    """Cross-attention, output projection, dropout, residual and LayerNorm."""

    def __init__(self, width: int, heads: int, compute: Compute, rngs: nnx.Rngs | None) -> None:
        self.heads, self.compute = heads, compute
        self.query, self.key, self.value, self.output = (
            Dense(width, width, compute, rngs=rngs) for _ in range(4)
        )
        self.norm = LayerNorm(width, NORM_EPSILON)

    def __call__(
        self,
        x: Float[Array, "nodes #tasks width"],
        memory: Float[Array, "others tasks width"],
        layouts: Sequence[Layout],
        memory_layouts: Sequence[Layout],
        dropout: Dropout,
    ) -> Float[Array, "nodes tasks width"]:
        """Each level in `x` attends to its level in `memory`. Tasks are just further heads.

        An `x` that all tasks share has a task axis of one, and is projected once.
        """
        _, tasks, width = memory.shape
        shape = (len(x), tasks, width)
        projected = (jnp.broadcast_to(self.query(x), shape), self.key(memory), self.value(memory))
        q, k, v = (array.reshape(len(array), tasks * self.heads, -1) for array in projected)
        parts = zip(
            _cut(q, layouts),
            _cut(k, memory_layouts),
            _cut(v, memory_layouts),
            layouts,
            memory_layouts,
            strict=True,
        )
        mixed = jnp.concatenate([attend(*part, self.compute) for part in parts])
        # A level's number goes into the stream's top bits, as positions repeat from level to level.
        stream = jnp.concatenate([layout.stream + np.uint32(i << 28) for i, layout in enumerate(layouts)])
        return self.norm(x + dropout.drop(self.output(mixed.reshape(shape)), "tree", stream))


class AttentionStack(nnx.Module):
    def __init__(self, width: int, heads: int, blocks: int, compute: Compute, rngs: nnx.Rngs | None) -> None:
        self.compute = compute
        self.blocks = nnx.List([AttentionBlock(width, heads, compute, rngs) for _ in range(blocks)])

    def __call__(
        self,
        x: Float[Array, "nodes 1 width"],
        memory: Float[Array, "others tasks width"],
        layouts: Sequence[Layout],
        memory_layouts: Sequence[Layout],
        dropout: Dropout,
    ) -> Float[Array, "nodes tasks width"]:
        for index, block in enumerate(self.blocks):
            call = partial(block, layouts=layouts, memory_layouts=memory_layouts, dropout=dropout.at(index))
            x = self.compute.run(call, x, memory)
        return x


def _windows(x: Float[Array, "nodes width"], layout: Layout) -> Float[Array, "nodes 3*width"]:
    """Each node between its neighbours, with zeros beyond the ends of its own sequence."""
    joined = (layout.position > 0)[:, None]
    before = jnp.where(joined, jnp.pad(x[:-1], ((1, 0), (0, 0))), 0)
    after = jnp.pad(jnp.where(joined, x, 0)[1:], ((0, 1), (0, 0)))
    return jnp.concatenate([before, x, after], -1)


class TreeBuilder(nnx.Module):
    def __init__(self, width: int, upward: AttentionStack, gain: float, rngs: nnx.Rngs | None) -> None:
        # A convolution of kernel 3 is a dense layer on windows.
        self.scan, self.merge = (
            Dense(3 * width, width, upward.compute, rngs=rngs, gain=gain) for _ in range(2)
        )
        self.upward = upward

    def __call__(self, leaves: Nodes, levels: Sequence[Level], dropout: Dropout) -> list[Nodes]:
        """Every level's nodes, from the leaves up."""
        layouts = [level.layout for level in levels]
        nodes = [leaves]
        for index, (below, level) in enumerate(zip(levels, levels[1:], strict=False)):  # noqa: RUF007
            scanned = ACTIVATIONS["gelu"](self.scan(_windows(nodes[-1], below.layout)))
            scanned = dropout.at(1).at(index).drop(scanned, "conv", below.layout.stream)
            nodes.append(self.merge(move(_windows(scanned, below.layout), level.child, below.parent)))
        upper, lower = jnp.concatenate(nodes[1:])[:, None], jnp.concatenate(nodes[:-1])[:, None]
        summarised = self.upward(upper, lower, layouts[1:], layouts[:-1], dropout.at(0))
        return [leaves, *_cut(summarised[:, 0], layouts[1:])]
