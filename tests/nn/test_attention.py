"""Each attention kernel on packed sequences, against PyTorch on one sequence at a time."""

from functools import partial

import jax
import numpy as np
import pytest
import torch

from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Capacity, lay_out

QUERIES = np.array([3, 0, 2, 5, 1])
KEYS = np.array([6, 0, 3, 9, 1])
ROWS = np.array([0, 0, 0, 1, 1])


@pytest.mark.parametrize("kernel", ["plain", "fused", "cudnn"])
def test_values_and_gradients_match_pytorch_at_odd_sizes(kernel, monkeypatch):
    """XLA's kernel stands in for cuDNN's, on the padded arrays that cuDNN would get."""
    real = jax.nn.dot_product_attention
    monkeypatch.setattr(jax.nn, "dot_product_attention", lambda *x, implementation, **kw: real(*x, **kw))
    layouts = [
        lay_out(lengths, ROWS, np.arange(5), Capacity(tokens, 3, width, 3))
        for lengths, tokens, width in ((QUERIES, 13, 7), (KEYS, 22, 11))
    ]
    random = np.random.default_rng(0)
    *inputs, upstream = (random.normal(size=(count, 2, 5)).astype(np.float32) for count in (13, 22, 22, 13))
    upstream[QUERIES.sum() :] = 0

    @jax.jit
    def both(inputs, queries, keys):
        call = partial(attend, queries=queries, keys=keys, compute=Compute(attention=kernel))
        result, backward = jax.vjp(call, *inputs)
        return result, backward(upstream)

    result, gradients = both(inputs, *layouts)
    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    parts = [
        x[: lengths.sum()].transpose(0, 1).split(lengths.tolist(), 1)
        for x, lengths in zip(tensors, (QUERIES, KEYS, KEYS), strict=True)
    ]
    mixed = [torch.nn.functional.scaled_dot_product_attention(*qkv) for qkv in zip(*parts, strict=True)]
    expected = torch.cat(mixed, 1).transpose(0, 1)
    expected.backward(torch.tensor(upstream[: QUERIES.sum()]))
    np.testing.assert_allclose(result[: QUERIES.sum()], expected.detach(), atol=1e-5)
    for gradient, tensor in zip(gradients, tensors, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-5)
