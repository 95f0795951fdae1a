"""A module apart from its weights.

Weights travel as a flat dict by dotted name. That is cheap to pass to a compiled program, and it keeps
stored runs independent of Flax's own containers.
"""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from flax import nnx, traverse_util

Module = TypeVar("Module", bound=nnx.Module)
Params = dict[str, Any]


class Blueprint(Generic[Module]):
    def __init__(self, module: Module) -> None:
        self._graph, state = nnx.split(module)
        flat = traverse_util.flatten_dict(nnx.to_pure_dict(state))
        self._paths = {".".join(map(str, path)): path for path in flat}
        self.shapes: dict[str, tuple[int, ...]] = {
            name: flat[path].shape for name, path in self._paths.items()
        }
        self._dtypes = {name: flat[path].dtype for name, path in self._paths.items()}

    def rounded(self, params: Mapping[str, Any]) -> Params:
        """Each weight in the type in which it is used, so that prediction need not round it at every call."""
        return {
            name: value if value.dtype == self._dtypes[name] else value.astype(self._dtypes[name])
            for name, value in params.items()
        }

    def bind(self, params: Mapping[str, Any]) -> Module:
        """Weights of parts that will not run may be left out."""
        flat = {path: params.get(name) for name, path in self._paths.items()}
        return nnx.merge(self._graph, traverse_util.unflatten_dict(flat))


def under(params: Mapping[str, Any], prefix: str) -> Params:
    """The weights of one part, by their names within it."""
    return {name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)}
