"""Attention within packed sequences."""

from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import NO_DROPOUT, Dropout
from rct_jax.nn.gather import from_grid, from_heads, take, to_grid, to_heads
from rct_jax.nn.matmul import matmul
from rct_jax.nn.packing import POSITIONS, Layout

MASKED = -1e30
"""A finite stand-in for minus infinity, as the logit of an entry that must get no weight."""
_CUDNN_MULTIPLE = 8
"""The multiple to which head depths and sequence lengths are padded for cuDNN."""
_CUDNN_DEPTH = 128
"""The greatest depth of a head that cuDNN takes."""


def attend(
    query: Float[Array, "queries heads depth"],
    key: Float[Array, "keys heads depth"],
    value: Float[Array, "keys heads depth"],
    queries: Layout,
    keys: Layout,
    compute: Compute,
    dropout: Dropout = NO_DROPOUT,
    *,
    window: int | None = None,
    bias: Callable[[Array, Array], Array] | None = None,
    scale: float | None = None,
) -> Float[Array, "queries heads depth"]:
    """Let each query attend to its own sequence's keys. A query without keys gets a finite, unused value.

    Args:
        query: The queries of all sequences, end to end.
        key: The keys, likewise.
        value: The values, likewise.
        queries: The layout of the queries.
        keys: The layout of the keys and values. In self-attention it is the same.
        compute: The precision and the kernel.
        dropout: Applied to the attention weights.
        window: Attend only to keys at most this many positions away.
        bias: Takes queries and keys as `[rows, heads, cells, depth]`, and gives a term to add to their
            scores before scaling. A sequence lies unbroken in its row.
        scale: Multiplies the scores. By default one over the root of the depth.
    """
    visible = (queries.grid_owner[:, :, None] == keys.grid_owner[:, None, :])[:, None]
    if window is not None:
        query_position, key_position = (
            take(layout.position, layout.token_index) for layout in (queries, keys)
        )
        visible &= jnp.abs(query_position[:, None, :, None] - key_position[:, None, None, :]) <= window
    scale = scale or query.shape[-1] ** -0.5
    if bias is None:  # XLA would store the scale at the scores' full size
        query = query * scale
        scale = 1.0
    query, key, value = (x.astype(compute.operands) for x in (query, key, value))
    # The fused kernels have no dropout on the weights.
    if compute.attention != "plain" and not dropout.drops("attention") and bias is None:
        grids = to_grid(query, queries), to_grid(key, keys), to_grid(value, keys)
        return from_grid(_fused(*grids, visible, scale, compute), queries)

    q = to_heads(query, queries)
    k = to_heads(key, keys)
    v = to_heads(value, keys)
    # XLA's CPU backend makes one tiled kernel of all this, if the mask is added and not selected. The barrier
    # keeps it from storing the mask at the scores' full size, for all layers to share.
    mask, _ = jax.lax.optimization_barrier((jnp.where(visible, 0, MASKED), jax.lax.stop_gradient(q)))
    scores = matmul(q, k, compute.accumulating(), transposed=True)
    scores = (scores if bias is None else (scores + bias(q, k)) * scale) + mask
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    total = weights.sum(-1, keepdims=True)
    if dropout.drops("attention"):
        stream = take(queries.stream, queries.token_index)[:, None, :, None]
        feature = take(keys.position, keys.token_index)[:, None, None, :]
        feature = feature + POSITIONS * jnp.arange(q.shape[1])[:, None, None]
        weights = dropout.mask(weights, "attention", stream, feature)
    # Softmax's division waits until after the matmul, where the array is smaller.
    return from_heads((matmul(weights, v, compute) / total).astype(compute.operands), queries)


def _fused(
    query: Float[Array, "rows queries heads depth"],
    key: Float[Array, "rows keys heads depth"],
    value: Float[Array, "rows keys heads depth"],
    visible: Bool[Array, "rows 1 queries keys"],
    scale: float,
    compute: Compute,
) -> Float[Array, "rows queries heads depth"]:
    """Return attention on the grid by JAX's fused kernel, which is cuDNN's if that is chosen and fits."""
    _, length, _, depth = query.shape
    implementation: Literal["cudnn", "xla"] = "xla"
    if compute.attention == "cudnn" and depth <= _CUDNN_DEPTH:
        implementation = "cudnn"
        visible = _aligned(visible, (2, 3))
        query, key, value = (_aligned(x, (1, 3)) for x in (query, key, value))
    mask = visible | ~visible.any(-1, keepdims=True)
    with jax.default_matmul_precision(compute.precision):
        context = jax.nn.dot_product_attention(
            query, key, value, mask=mask, scale=scale, implementation=implementation
        )
    return context[:, :length, :, :depth]


def _aligned(x: Array, axes: tuple[int, ...]) -> Array:
    """Return `x` with these axes padded to a multiple that cuDNN takes."""
    return jnp.pad(x, [(0, -size % _CUDNN_MULTIPLE * (axis in axes)) for axis, size in enumerate(x.shape)])
