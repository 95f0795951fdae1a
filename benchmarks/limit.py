"""The least time that a prediction could take: its useful arithmetic, at the rate of a plain product."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from benchmarks.timing import Work
from rct_jax.models.spec import ModelSpec


def useful_flops(spec: ModelSpec, lengths: Int[np.ndarray, "rows 2"]) -> float:
    """Two for each multiply-add in the products of encoder and trees, on real tokens and nodes alone.

    What all tasks share counts once. Heads and transport, and all that is no product, count nothing.
    """
    encoder, w, tasks, blocks = spec.encoder, spec.width, len(spec.tasks), spec.config.blocks
    total = 0
    for n in lengths[lengths > 0].tolist():
        e = encoder.width
        total += encoder.layers * (n * (4 * e * e + 2 * e * encoder.inner_width) + 2 * n * n * e)
        total += n * e * w * (e != w)
        while n > 1:
            up = (n + 1) // 2
            block = 2 * (n + up) * w * w + 2 * n * up * w
            total += 3 * (n + up) * w * w + blocks * block  # convolutions and the upward pass
            total += tasks * (blocks * block + n * w * w // 2) - (tasks - 1) * n * w * w  # downward, gates
            n = up
    return 2.0 * total


def product(dtype: str) -> tuple[Work, float]:
    """Plain products of BERT-base's feed-forward size on one device, and their FLOPs."""
    rows, repeats = (4096, 30) if jax.default_backend() == "cpu" else (32768, 200)
    x, y = (jnp.full(shape, 0.01, dtype) for shape in ((rows, 768), (768, 3072)))
    multiply = jax.jit(lambda x, y: jnp.matmul(x, y, precision="highest"))
    multiply(x, y).block_until_ready()

    def work() -> None:
        for _ in range(repeats):
            multiply(x, y).block_until_ready()

    return work, 2.0 * rows * 768 * 3072 * repeats
