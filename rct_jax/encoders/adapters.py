"""Low-rank adapters (LoRA; Hu et al., 2022) on the dense layers of an encoder of any family.

They exist only in a training step and its checkpoints. All else gets them merged into the kernels.
"""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.encoders.encoder import Encoder
from rct_jax.errors import UserError
from rct_jax.nn.layers import Dense
from rct_jax.nn.matmul import matmul
from rct_jax.nn.params import Params, kernel, param

ALPHA = 256
"""LoRA's alpha: an adapter's output is scaled by this over its rank. It is large, so that the learning rate
of a full fine-tune suits adapters too."""
_DOWN = ".adapter_down"
_UP = ".adapter_up"


class Adapted(Dense):
    """A dense layer with an adapter.

    The kernel is applied apart from the adapter, so the kernel needs no gradient, and trials can share it.
    """

    def __init__(self, dense: Dense, rank: int, rngs: nnx.Rngs | None) -> None:
        self.kernel = dense.kernel
        self.bias = dense.bias
        self.compute = dense.compute
        inputs, outputs = dense.kernel.shape
        self.adapter_down = kernel(inputs, rank, rngs=rngs)
        self.adapter_up = param(rank, outputs)

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        down = jnp.asarray(self.adapter_down[...])
        up = jnp.asarray(self.adapter_up[...])
        narrow = matmul(x.reshape(-1, x.shape[-1]), down, self.compute) * (ALPHA / len(up))
        return super().__call__(x) + matmul(narrow, up, self.compute).reshape(*x.shape[:-1], -1)


def adapt(encoder: Encoder, rank: int, frozen: int | None, rngs: nnx.Rngs | None = None) -> None:
    """Give an adapter to each dense layer above the `frozen` layers. A new adapter changes no output."""
    layers = [encoder.layers[index] for index in sorted(set(encoder.order[frozen:]))]
    modules = [node for layer in layers for _, node in nnx.iter_graph(layer) if isinstance(node, nnx.Module)]
    targets = [
        (parent, name) for parent in modules for name, child in vars(parent).items() if type(child) is Dense
    ]
    if not targets:
        raise UserError("model.adapter_rank is set, but train.frozen_layers leaves no dense layer to adapt.")
    if rank > (widest := max(min(getattr(*target).kernel.shape) for target in targets)):
        raise UserError(f"model.adapter_rank is {rank}, but the encoder's layers are only {widest} wide.")
    for module, name in targets:
        setattr(module, name, Adapted(getattr(module, name), rank, rngs))


def is_adapter(name: str) -> bool:
    return name.endswith((_DOWN, _UP))


def merged(params: Params) -> Params:
    """Return the weights of a model without adapters that computes the same."""
    plain = {name: weight for name, weight in params.items() if not is_adapter(name)}
    for dense in (name.removesuffix(_UP) for name in params if name.endswith(_UP)):
        base, down, up = (np.asarray(params[dense + part]) for part in (".kernel", _DOWN, _UP))
        plain[f"{dense}.kernel"] = base + down @ (up * np.float32(ALPHA / len(up)))
    return plain


def unmerged(params: Params) -> Params:
    """Return the weights that `merged` loses: the adapters, and the kernels under them."""
    kernels = {name.replace(_UP, ".kernel") for name in params if name.endswith(_UP)}
    return {name: weight for name, weight in params.items() if is_adapter(name) or name in kernels}
