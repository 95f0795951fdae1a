"""Dense layers and norms under one choice of precision."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.nn.compute import Compute
from rct_jax.nn.matmul import matmul

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 2**-0.5)),
    "gelu_new": partial(jax.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(jax.nn.gelu, approximate=True),
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
    "swish": jax.nn.silu,
}


def blank(*shape: int, dtype: str = "float32") -> nnx.Param:
    """A parameter that is only a shape as yet. `Blueprint.bind` supplies its value.

    `dtype` is the type in which it is used. It is always trained and stored in float32.
    """
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.dtype(dtype)))


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int, compute: Compute) -> None:
        self.kernel, self.bias = blank(inputs, outputs, dtype=compute.operands), blank(outputs)
        self.compute = compute

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        y = matmul(x.reshape(-1, x.shape[-1]), self.kernel[...], self.compute) + self.bias[...]
        return y.reshape(*x.shape[:-1], -1)


class Norm(nnx.Module):
    """LayerNorm, always in float32."""

    def __init__(self, width: int, epsilon: float) -> None:
        self.scale, self.bias = blank(width), blank(width)
        self.epsilon = epsilon

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        x = x.astype(jnp.float32)
        centred = x - x.mean(-1, keepdims=True)
        variance = jnp.square(centred).mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + self.epsilon) * self.scale[...] + self.bias[...]
