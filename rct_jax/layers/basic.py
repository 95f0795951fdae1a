"""Dense layers and norms under one choice of precision."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.config import RuntimeConfig
from rct_jax.errors import UserError
from rct_jax.layers.attention import Kernel

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 2**-0.5)),
    "gelu_new": partial(jax.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(jax.nn.gelu, approximate=True),
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
    "swish": jax.nn.silu,
}


@dataclass(frozen=True)
class Compute:
    """How a module computes, as opposed to what."""

    dtype: str = "float32"
    attention: Kernel = "plain"
    remat: bool = False

    @classmethod
    def of(cls, runtime: RuntimeConfig) -> "Compute":
        attention = runtime.attention
        if attention == "auto":
            attention = "plain" if jax.default_backend() == "cpu" else "fused"
        if attention == "cudnn" and (jax.default_backend() != "gpu" or runtime.dtype != "bfloat16"):
            raise UserError("runtime.attention cudnn needs an NVIDIA GPU and runtime.dtype bfloat16.")
        return cls(runtime.dtype, attention, runtime.remat)

    def run(self, function: Callable[..., Array], *inputs: Any) -> Array:
        """Call a layer, which the backward pass recomputes if `remat` is set."""
        return (jax.checkpoint(function) if self.remat else function)(*inputs)


def blank(*shape: int) -> nnx.Param:
    """A parameter that is only a shape as yet. `Blueprint.bind` supplies its value."""
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.float32))


class Dense(nnx.Module):
    def __init__(self, inputs: int, outputs: int, compute: Compute) -> None:
        self.kernel, self.bias = blank(inputs, outputs), blank(outputs)
        self.dtype = compute.dtype

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        flat = x.reshape(-1, x.shape[-1]).astype(self.dtype)
        y = flat @ self.kernel[...].astype(self.dtype) + self.bias[...].astype(self.dtype)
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
