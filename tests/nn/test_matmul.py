"""The matmul and its own backward pass, against NumPy in float64."""

import re

import jax
import numpy as np
import pytest

from rct_jax.nn.compute import Compute
from rct_jax.nn.matmul import matmul
from rct_jax.runtime.precision import is_native


@pytest.mark.parametrize("compute", [Compute(), Compute("bfloat16"), Compute("bfloat16", accelerator=True)])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("batch", "inner", "columns"), [((), 3, 11), ((2, 3), 30, 2)])
def test_values_and_gradients_are_those_of_the_rounded_operands(compute, transposed, batch, inner, columns):
    random = np.random.default_rng(0)
    shapes = (9, inner), (columns, inner) if transposed else (inner, columns), (9, columns)
    left, right, upstream = (random.normal(size=batch + shape).astype(np.float32) for shape in shapes)

    @jax.jit
    def both(left, right, upstream):
        result, backward = jax.vjp(lambda *pair: matmul(*pair, compute, transposed), left, right)
        return result, *backward(upstream.astype(result.dtype))

    a, b, g = (x.astype(compute.operands).astype(np.float64) for x in (left, right, upstream))
    expected = (a @ b.mT, g @ b, g.mT @ a) if transposed else (a @ b, g @ b.mT, a.mT @ g)
    results = both(left, right, upstream)
    assert [x.dtype for x in results] == [compute.results, "float32", "float32"]
    for result, wanted in zip(results, expected, strict=True):
        relative = 2**-8 if compute.results == "bfloat16" else 1e-5
        np.testing.assert_allclose(np.asarray(result, float), wanted, rtol=relative, atol=1e-5)


@pytest.mark.skipif(not is_native("bfloat16"), reason="this processor has no bfloat16 instructions")
@pytest.mark.parametrize(("inner", "columns"), [(64, 256), (256, 64)])
def test_the_compiled_backward_pass_widens_no_operand_to_float32(inner, columns):
    """XLA does that silently, for a matmul that its bfloat16 kernels do not take."""

    def backward(left, right, upstream):
        return jax.vjp(lambda *pair: matmul(*pair, Compute("bfloat16")), left, right)[1](upstream)

    arrays = (np.ones(shape, np.float32) for shape in ((512, inner), (inner, columns), (512, columns)))
    text = jax.jit(backward).lower(*arrays).compile().as_text()
    types = dict(re.findall(r"(%\S+) = (\w+)\[", text))
    operands = [types[name] for pair in re.findall(r" dot\((%\S+), (%\S+)\)", text) for name in pair]
    assert operands == ["bf16"] * 4
