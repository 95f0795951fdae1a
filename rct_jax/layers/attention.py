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

    q, k, v = (x.swapaxes(1, 2) for x in (q * q.shape[-1] ** -0.5, k, v))
    scores = jnp.where(same, jnp.einsum("rhqd,rhkd->rhqk", q, k, preferred_element_type=jnp.float32), MASKED)
    # Softmax's division waits until after the product, where the array is smaller. The barriers keep
    # XLA from folding softmax and transposes into the products, which halves their speed on a CPU.
    apart = jax.lax.optimization_barrier
    weights = apart(jnp.exp(scores - apart(jax.lax.stop_gradient(scores.max(-1, keepdims=True)))))
    total = weights.sum(-1, keepdims=True)
    if noise.active:
        stream = take(queries.stream, queries.cell)[:, None, :, None]
        feature = take(keys.position, keys.cell)[:, None, None, :]
        feature = feature + POSITIONS * jnp.arange(q.shape[1])[:, None, None]
        weights = noise.mask(weights, "attention", stream, feature)
    mixed = apart(weights.astype(v.dtype) @ v) / total
    return from_grid(mixed.astype(v.dtype).swapaxes(1, 2), queries)
