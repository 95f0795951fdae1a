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

CPU_SIZE = (4096, 18)
"""The rows of the plain matmul on a CPU, and how often it is repeated."""
ACCELERATOR_SIZE = (32768, 200)
"""The rows of the plain matmul on an accelerator, and how often it is repeated."""
_WIDTH = 768
"""BERT-base's hidden size."""
_INNER_WIDTH = 3072
"""The hidden size of BERT-base's feed-forward block."""


def useful_flops(spec: ModelSpec, lengths: Int[np.ndarray, "rows 2"]) -> float:
    """Return the FLOPs in the matmuls of the encoder and the trees, on real tokens and nodes alone.

    A multiply-add counts as two. What all tasks share counts once. The heads, the transport and every
    operation that is no matmul count nothing.
    """
    encoder = spec.encoder
    width = spec.width
    tasks = len(spec.tasks)
    blocks = spec.config.blocks
    total = 0
    for row, side in np.argwhere(lengths).tolist():
        nodes = int(lengths[row, side])
        layers = (side and spec.knowledge_layers) or encoder.layers
        hidden = encoder.width
        total += layers * (
            nodes * (4 * hidden * hidden + 2 * hidden * encoder.inner_width) + 2 * nodes * nodes * hidden
        )
        total += nodes * hidden * width * (hidden != width)
        while nodes > 1:
            parents = (nodes + 1) // 2
            block = 2 * (nodes + parents) * width * width + 2 * nodes * parents * width
            # The convolutions and the upward pass.
            total += 3 * (nodes + parents) * width * width + blocks * block
            # The downward pass and the gates.
            total += (
                tasks * (blocks * block + nodes * width * width // 2) - (tasks - 1) * nodes * width * width
            )
            nodes = parents
    return 2.0 * total


def product(compute: Compute) -> tuple[Callable[[], Pass], float]:
    """Return a pass of plain matmuls of BERT-base's feed-forward size on one device, and its FLOPs."""
    rows, repeats = ACCELERATOR_SIZE if compute.accelerator else CPU_SIZE
    shapes = ((rows, _WIDTH), (_WIDTH, _INNER_WIDTH))
    random = np.random.default_rng(0)
    x, y = (jnp.asarray(random.random(shape, np.float32), compute.operands) for shape in shapes)
    multiply = jax.jit(lambda x, y: matmul(x, y, compute))
    multiply(x, y).block_until_ready()

    def work() -> Pass:
        for done in range(1, repeats + 1):
            multiply(x, y).block_until_ready()
            yield done / repeats

    return work, 2.0 * rows * _WIDTH * _INNER_WIDTH * repeats
