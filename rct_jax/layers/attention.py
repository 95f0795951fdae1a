"""Attention within packed sequences."""

from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rct_jax.layers.noise import QUIET, Noise
from rct_jax.packing import POSITIONS, Layout

Kernel = Literal["plain", "fused", "cudnn"]
MASKED = -1e30


def take(x: Array, index: Int[Array, "..."]) -> Array:
    """x[index] without bounds checks. The index -1 reads the first entry."""
    return x.at[jnp.maximum(index, 0)].get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.custom_vjp
def move(x: Float[Array, "n *f"], index: Int[Array, " m"], inverse: Int[Array, " n"]) -> Float[Array, "m *f"]:
    """x[index] for an index without repeats, with zeros for -1. Its gradient is a gather too."""
    return jnp.where((index >= 0).reshape(-1, *[1] * (x.ndim - 1)), take(x, index), 0)


move.defvjp(
    lambda x, index, inverse: (move(x, index, inverse), (index, inverse)),
    lambda saved, gradient: (move(gradient, saved[1], saved[0]), None, None),
)


def to_grid(x: Float[Array, "tokens *f"], layout: Layout) -> Float[Array, "rows width *f"]:
    return move(x, layout.cell.ravel(), layout.slot).reshape(*layout.cell.shape, *x.shape[1:])


def from_grid(x: Float[Array, "rows width *f"], layout: Layout) -> Float[Array, "tokens *f"]:
    return move(x.reshape(-1, *x.shape[2:]), layout.slot, layout.cell.ravel())


def attend(
    query: Float[Array, "queries heads depth"],
    key: Float[Array, "keys heads depth"],
    value: Float[Array, "keys heads depth"],
    queries: Layout,
    keys: Layout,
    kernel: Kernel,
    noise: Noise = QUIET,
) -> Float[Array, "queries heads depth"]:
    """Each query attends to the keys of its own sequence. One that has none gets a finite, unused value."""
    q, k, v = to_grid(query, queries), to_grid(key, keys), to_grid(value, keys)
    same = (queries.cell_owner[:, :, None] == keys.cell_owner[:, None, :])[:, None]
    # The fused kernels have no dropout on the weights.
    if kernel != "plain" and not noise.active:
        # cuDNN takes only even lengths and heads in multiples of 8, which the trees' top levels lack.
        fits = q.shape[1] % 2 == 0 and k.shape[1] % 2 == 0 and q.shape[-1] % 8 == 0
        implementation: Literal["cudnn", "xla"] = "cudnn" if kernel == "cudnn" and fits else "xla"
        mask = same | ~same.any(-1, keepdims=True)
        return from_grid(
            jax.nn.dot_product_attention(q, k, v, mask=mask, implementation=implementation), queries
        )

    scores = jnp.einsum("rqhd,rkhd->rhqk", q * q.shape[-1] ** -0.5, k, preferred_element_type=jnp.float32)
    weights = jax.nn.softmax(jnp.where(same, scores, MASKED), -1)
    if noise.active:
        stream = take(queries.stream, queries.cell)[:, None, :, None]
        feature = take(keys.position, keys.cell)[:, None, None, :]
        feature = feature + POSITIONS * jnp.arange(q.shape[2])[:, None, None]
        weights = noise.mask(weights, "attention", stream, feature)
    return from_grid(jnp.einsum("rhqk,rkhd->rqhd", weights.astype(v.dtype), v), queries)
