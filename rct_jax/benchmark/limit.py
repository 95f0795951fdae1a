"""The least time that a prediction could take: its useful arithmetic, at the rate of a plain product."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from rct_jax.benchmark.timing import Pass
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.matmul import matmul

CPU_SIZE, ACCELERATOR_SIZE = (4096, 18), (32768, 200)
"""The rows of a plain matmul, and how often it is repeated."""


def useful_flops(spec: ModelSpec, lengths: Int[np.ndarray, "rows 2"]) -> float:
    """Two for each multiply-add in the products of encoder and trees, on real tokens and nodes alone.

    What all tasks share counts once. Heads and transport, and all that is no product, count nothing.
    """
    encoder = spec.encoder
    w = spec.width
    tasks = len(spec.tasks)
    blocks = spec.config.blocks
    total = 0
    for row, side in np.argwhere(lengths).tolist():
        n = int(lengths[row, side])
        layers = (side and spec.knowledge_layers) or encoder.layers
        e = encoder.width
        total += layers * (n * (4 * e * e + 2 * e * encoder.inner_width) + 2 * n * n * e)
        total += n * e * w * (e != w)
        while n > 1:
            up = (n + 1) // 2
            block = 2 * (n + up) * w * w + 2 * n * up * w
            total += 3 * (n + up) * w * w + blocks * block  # convolutions and the upward pass
            total += tasks * (blocks * block + n * w * w // 2) - (tasks - 1) * n * w * w  # downward, gates
            n = up
    return 2.0 * total


def product(compute: Compute) -> tuple[Callable[[], Pass], float]:
    """Plain matmuls of BERT-base's feed-forward size on one device, and their FLOPs."""
    rows, repeats = ACCELERATOR_SIZE if compute.accelerator else CPU_SIZE
    shapes = ((rows, 768), (768, 3072))
    random = np.random.default_rng(0)
    x, y = (jnp.asarray(random.random(shape, np.float32), compute.operands) for shape in shapes)
    multiply = jax.jit(lambda x, y: matmul(x, y, compute))
    multiply(x, y).block_until_ready()

    def work() -> Pass:
        for done in range(1, repeats + 1):
            multiply(x, y).block_until_ready()
            yield done / repeats

    return work, 2.0 * rows * 768 * 3072 * repeats
