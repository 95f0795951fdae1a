"""Moving tokens between the flat array, the attention grid and their sequences."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rct_jax.nn.packing import Layout


def take(x: Array | np.ndarray, index: Int[Array, "..."]) -> Array:
    """Return `x[index]` without bounds checks. The index -1 reads the first entry."""
    return jnp.asarray(x).at[jnp.maximum(index, 0)].get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.custom_vjp
def move(x: Float[Array, "n *f"], index: Int[Array, " m"], inverse: Int[Array, " n"]) -> Float[Array, "m *f"]:
    """Return `x[index]` for an index without repeats, with zeros for -1. The gradient is a gather too."""
    return jnp.where((index >= 0).reshape(-1, *[1] * (x.ndim - 1)), take(x, index), 0)


move.defvjp(
    lambda x, index, inverse: (move(x, index, inverse), (index, inverse)),
    lambda saved, gradient: (move(gradient, saved[1], saved[0]), None, None),
)


def to_grid(x: Float[Array, "tokens *f"], layout: Layout) -> Float[Array, "rows width *f"]:
    return move(x, layout.token_index.ravel(), layout.grid_index).reshape(
        *layout.token_index.shape, *x.shape[1:]
    )


def from_grid(x: Float[Array, "rows width *f"], layout: Layout) -> Float[Array, "tokens *f"]:
    return move(x.reshape(-1, *x.shape[2:]), layout.grid_index, layout.token_index.ravel())


def _by_head(layout: Layout, heads: int) -> tuple[Int[Array, " cells"], Int[Array, " vectors"]]:
    """Return a layout's `token_index` and `grid_index`, with an entry for each head's vector.

    The grid's axes are in the order rows, heads, width.
    """
    width = layout.token_index.shape[1]
    head = jnp.arange(heads)
    token_index = layout.token_index[:, None]
    grid_index = layout.grid_index[:, None]
    vector_of_cell = jnp.where(token_index >= 0, token_index * heads + head[:, None], -1)
    cell_of_vector = jnp.where(
        grid_index >= 0, (jax.lax.div(grid_index, width) * (heads - 1) + head) * width + grid_index, -1
    )
    # Or XLA works an index out again for every number that it copies.
    return jax.lax.optimization_barrier((vector_of_cell.ravel(), cell_of_vector.ravel()))


def to_heads(x: Float[Array, "tokens heads depth"], layout: Layout) -> Float[Array, "rows heads width depth"]:
    """Do `to_grid` and a transpose in one gather, which on a CPU takes a third of the time of the two."""
    (rows, width) = layout.token_index.shape
    (_, heads, depth) = x.shape
    return move(x.reshape(-1, depth), *_by_head(layout, heads)).reshape(rows, heads, width, depth)


def from_heads(
    x: Float[Array, "rows heads width depth"], layout: Layout
) -> Float[Array, "tokens heads depth"]:
    """Undo `to_heads`, and return the tokens end to end."""
    _, heads, _, depth = x.shape
    return move(x.reshape(-1, depth), *_by_head(layout, heads)[::-1]).reshape(-1, heads, depth)


def sequence_means(
    x: Float[Array, "tokens width"], layout: Layout, count: int
) -> Float[Array, "count width"]:
    """Return the mean token of each of the first `count` sequences."""
    lengths = jax.ops.segment_sum(jnp.ones(len(x)), layout.owner, count)
    return jax.ops.segment_sum(x, layout.owner, count) / jnp.maximum(lengths, 1)[:, None]
