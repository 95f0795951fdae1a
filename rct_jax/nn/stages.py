"""Running one forward pass either as plain Python, or as a chain of compiled programs.

A model calls `stage(function, modules, *arrays, **static)` for each of its stages. By default that only
calls the function, so the whole pass can lie under one `jit` or `grad`. For prediction each stage is compiled
for its own sizes: text sizes and knowledge sizes then add up to the number of programs and do not multiply,
and modules of one structure share a program. Nothing returns to the host in between.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import jax
from flax import nnx

from rct_jax.nn.layers import Dense
from rct_jax.nn.params import Module
from rct_jax.runtime.compilation import Program
from rct_jax.runtime.devices import Devices

Stage = Callable[..., Any]


def direct(function: Callable[..., Any], modules: tuple[Any, ...], *inputs: Any, **static: Hashable) -> Any:
    # Or a GPU would round the heads and the transport to TF32. Other matmuls name their precision.
    with jax.default_matmul_precision("highest"):
        return function(*modules, *inputs, **static)


class Compiled:
    """A stage runner for modules whose weights no longer change. Arrays have a leading axis of devices."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._bound: dict[Hashable, tuple[Any, ...]] = {}

    def bind(self, function: Callable[..., Any], modules: tuple[Any, ...], **static: Hashable) -> Any:
        """The stage's program, and its first argument."""
        key = function, *map(id, modules), *static.items()
        if key not in self._bound:
            graph, state = nnx.split(modules)
            weights, structure = jax.tree.flatten(state)
            types = tuple((weight.shape, weight.dtype) for weight in weights)
            fixed = tuple(static.items())
            program = _program(function, graph, structure, types, self._devices, fixed, _described(modules))
            self._bound[key] = program, weights, modules  # held, so that their ids stay theirs
        return self._bound[key][:2]

    def __call__(
        self, function: Callable[..., Any], modules: tuple[Any, ...], *inputs: Any, **static: Hashable
    ) -> Any:
        program, weights = self.bind(function, modules, **static)
        return program(weights, *inputs)


def _described(modules: tuple[Any, ...]) -> str | None:
    """The modules' structure as text. None if some of it is a user's code, whose changes we cannot see."""
    parts = []
    for path, node in nnx.iter_graph(modules):
        if isinstance(node, nnx.Module):
            if type(node).__module__.partition(".")[0] not in ("rct_jax", "flax"):
                return None
            own = {k: v for k, v in vars(node).items() if not isinstance(v, nnx.Variable | nnx.Module)}
            parts.append(
                (path, type(node).__name__, [item for item in sorted(own.items()) if "__" not in item[0]])
            )
    return repr(parts)


@lru_cache(maxsize=64)
def _program(
    function: Callable[..., Any],
    graph: Any,
    structure: Any,
    types: tuple[Any, ...],
    devices: Devices,
    static: tuple[Any, ...],
    described: str | None,
) -> Program:
    def run(weights: list[jax.Array], *inputs: Any) -> Any:
        return direct(
            function, nnx.merge(graph, jax.tree.unflatten(structure, weights)), *inputs, **dict(static)
        )

    run.__name__ = function.__name__.strip("_")
    weights = [jax.ShapeDtypeStruct(*own, sharding=devices.whole) for own in types]
    identity = described and f"{function.__module__}.{function.__qualname__} {static} {described}"
    return Program(devices.each(run), weights, devices, identity)


def on_devices(module: Module, devices: Devices) -> Module:
    """Move the weights for prediction, in place, with each kernel rounded to the precision of its matmul."""
    for _, node in nnx.iter_graph(module):
        if isinstance(node, nnx.Module):
            # One by one, so that the host's copy of a weight is freed as the devices' is made.
            for name, weight in vars(node).items():
                if isinstance(weight, nnx.Param):
                    value = weight.get_value()
                    if isinstance(node, Dense) and name == "kernel" and value.dtype != node.compute.operands:
                        value = value.astype(node.compute.operands)
                    weight.set_value(devices.replicate(value))
    return module
