"""A module's weights as a flat dict by dotted name, which is how runs store them and steps update them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx

Module = TypeVar("Module", bound=nnx.Module)
Params = dict[str, Any]


class Undecayed(nnx.Param):
    """A parameter that weight decay spares, such as a bias or a norm's scale."""


def param(*shape: int, fill: float = 0, decay: bool | None = None) -> nnx.Param:
    """Return a constant float32 parameter, which takes no memory until a checkpoint's value replaces it.

    Args:
        shape: Its shape.
        fill: Its value.
        decay: Whether weight decay applies to it. By default to all but vectors.
    """
    kind = nnx.Param if (len(shape) > 1 if decay is None else decay) else Undecayed
    return kind(np.broadcast_to(np.float32(fill), shape))


def kernel(*shape: int, rngs: nnx.Rngs | None, gain: float = 1) -> nnx.Param:
    """Return a kernel that is uniform within `gain` over the root of its inputs, the last axis but one.

    Without `rngs` it is zeros, for a checkpoint to replace. The draw is on the host, so it compiles nothing.
    """
    if rngs is None:
        return param(*shape)
    random = np.random.default_rng(jax.random.key_data(rngs.params()).tolist())
    return nnx.Param((2 * random.random(shape, np.float32) - 1) * (gain * shape[-2] ** -0.5))


def variables_of(module: nnx.Module) -> dict[str, nnx.Param]:
    """Return the module's `nnx.Param` variables by dotted name."""
    nodes = nnx.iter_graph(module)
    return {".".join(map(str, path)): node for path, node in nodes if isinstance(node, nnx.Param)}


def params_of(module: nnx.Module) -> Params:
    """Return the module's weights, as arrays, by dotted name."""
    return {name: variable.get_value() for name, variable in variables_of(module).items()}


def shapes_of(module: nnx.Module) -> dict[str, tuple[int, ...]]:
    return {name: weight.shape for name, weight in params_of(module).items()}


def assign(module: Module, params: Mapping[str, Any]) -> Module:
    """Replace every weight of the module in place, and return the module."""
    for name, variable in variables_of(module).items():
        variable.set_value(params[name])
    return module


def under(params: Mapping[str, Any], prefix: str) -> Params:
    """Return the weights whose names start with `prefix`, by their names without it."""
    return {name.removeprefix(prefix): weight for name, weight in params.items() if name.startswith(prefix)}
