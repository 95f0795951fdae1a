"""A module's weights as a flat dict by dotted name, which is how runs store them and steps update them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from flax import nnx

Module = TypeVar("Module", bound=nnx.Module)
Params = dict[str, Any]


def param(*shape: int) -> nnx.Param:
    """A float32 parameter of zeros, which takes no memory until a checkpoint's value replaces it."""
    return nnx.Param(np.broadcast_to(np.float32(0), shape))


def _variables(module: nnx.Module) -> dict[str, nnx.Param]:
    nodes = nnx.iter_graph(module)
    return {".".join(map(str, path)): node for path, node in nodes if isinstance(node, nnx.Param)}


def params_of(module: nnx.Module) -> Params:
    return {name: variable.get_value() for name, variable in _variables(module).items()}


def shapes_of(module: nnx.Module) -> dict[str, tuple[int, ...]]:
    return {name: value.shape for name, value in params_of(module).items()}


def assign(module: Module, params: Mapping[str, Any]) -> Module:
    """Replace every weight of the module, in place."""
    for name, variable in _variables(module).items():
        variable.set_value(params[name])
    return module


def under(params: Mapping[str, Any], prefix: str) -> Params:
    """The weights of one part, by their names within it."""
    return {name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)}
