"""Building the reading-comprehension tree (Eq. 2-5). A level is a flat array of all trees' nodes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.forest import Forest, Index
from rct_jax.nn.gather import move
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout

NORM_EPSILON = 1e-5
"""The epsilon of the trees' LayerNorms."""
_KERNEL_SIZE = 3
"""The nodes that a convolution reads: each node and its two neighbours, as `_windows` joins them."""
Nodes = Float[Array, "_nodes width"]


class AttentionBlock(nnx.Module):
    """Cross-attention, output projection, dropout, residual and LayerNorm."""

    def __init__(self, width: int, heads: int, compute: Compute, rngs: nnx.Rngs | None) -> None:
        self.heads = heads
        self.compute = compute
        self.query, self.key, self.value, self.output = (
            Dense(width, width, compute, rngs=rngs) for _ in range(4)
        )
        self.norm = LayerNorm(width, NORM_EPSILON)

    def __call__(
        self,
        x: Float[Array, "nodes #tasks width"],
        memory: Float[Array, "others tasks width"],
        layout: Layout,
        memory_layout: Layout,
        dropout: Dropout,
    ) -> Float[Array, "nodes tasks width"]:
        """Let each sequence in `x` attend to the same sequence in `memory`. Tasks are just further heads.

        An `x` that all tasks share has a task axis of one, and is projected once.
        """
        _, tasks, width = memory.shape
        shape = (len(x), tasks, width)
        projected = (jnp.broadcast_to(self.query(x), shape), self.key(memory), self.value(memory))
        q, k, v = (array.reshape(len(array), tasks * self.heads, -1) for array in projected)
        context = attend(q, k, v, layout, memory_layout, self.compute).reshape(shape)
        return self.norm(x + dropout.drop(self.output(context), "tree", layout.stream))


class AttentionStack(nnx.Module):
    def __init__(self, width: int, heads: int, blocks: int, compute: Compute, rngs: nnx.Rngs | None) -> None:
        self.compute = compute
        self.blocks = nnx.List([AttentionBlock(width, heads, compute, rngs) for _ in range(blocks)])

    def __call__(
        self,
        x: Float[Array, "nodes 1 width"],
        memory: Float[Array, "others tasks width"],
        layout: Layout,
        memory_layout: Layout,
        dropout: Dropout,
    ) -> Float[Array, "nodes tasks width"]:
        for index, block in enumerate(self.blocks):
            call = partial(block, layout=layout, memory_layout=memory_layout, dropout=dropout.at(index))
            x = self.compute.run(call, x, memory)
        return x


def _windows(x: Float[Array, "nodes width"], layout: Layout) -> Float[Array, "nodes 3*width"]:
    """Return each node between its neighbours, with zeros beyond the ends of its own sequence."""
    has_previous = (layout.position > 0)[:, None]
    before = jnp.where(has_previous, jnp.pad(x[:-1], ((1, 0), (0, 0))), 0)
    after = jnp.pad(jnp.where(has_previous, x, 0)[1:], ((0, 1), (0, 0)))
    return jnp.concatenate([before, x, after], -1)


class TreeBuilder(nnx.Module):
    def __init__(self, width: int, upward: AttentionStack, gain: float, rngs: nnx.Rngs | None) -> None:
        # A convolution is a dense layer on windows.
        self.scan, self.merge = (
            Dense(_KERNEL_SIZE * width, width, upward.compute, rngs=rngs, gain=gain) for _ in range(2)
        )
        self.upward = upward

    def __call__(self, leaves: Nodes, forest: Forest, dropout: Dropout) -> Nodes:
        """Build the trees over the leaves, and return all nodes in the forest's order."""

        def halve(nodes: Nodes, index: Index) -> Nodes:
            below = forest.level(index)
            level = forest.level(index + 1)
            scanned = ACTIVATIONS["gelu"](self.scan(_windows(nodes, below.layout)))
            scanned = dropout.at(1).at(index).drop(scanned, "conv", below.layout.stream)
            return self.merge(move(_windows(scanned, below.layout), level.child, below.parent))

        levels = [leaves]
        for index in range(forest.wide):
            levels.append(halve(levels[-1], index))
        _, narrow = over_levels(
            lambda *arguments: (halve(*arguments),) * 2, levels[-1], forest, self.upward.compute
        )
        nodes = jnp.concatenate([*levels, narrow.reshape(-1, leaves.shape[1])])[:, None]
        upper = nodes[len(leaves) :]
        lower = nodes[: len(forest.lower.owner)]
        # Levels do not wait for each other here, so one attention serves them all.
        summarised = self.upward(upper, lower, forest.upper, forest.lower, dropout.at(0))
        return jnp.concatenate([leaves, summarised[:, 0]])


def over_levels(
    step: Callable[..., tuple[Array, Array]],
    start: Array,
    forest: Forest,
    compute: Compute,
    *inputs: Array,
    downward: bool = False,
) -> tuple[Array, Array]:
    """Scan `step(carried, index, *inputs)` over the narrow levels but the top one, and return as a scan does.

    The step is traced once, however tall the trees are. A GPU gets it unrolled: a CUDA graph holds no loop.
    """
    per_level = np.arange(forest.wide, len(forest.sizes) - 1, dtype=np.int32), *inputs

    def body(carried: Array, level_inputs: tuple[Any, ...]) -> tuple[Array, Array]:
        return step(carried, *level_inputs)

    if compute.accelerator:
        return jax.lax.scan(body, start, per_level, reverse=downward, unroll=True)
    # Each array that the backward pass kept would take three kernels, to clear, write and read it.
    return jax.lax.scan(jax.checkpoint(body, prevent_cse=False), start, per_level, reverse=downward)
