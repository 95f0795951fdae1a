"""Many small arrays as one, since each transfer to a device costs the host the same fixed time."""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

_TYPES = {np.dtype(name): name for name in ("bool", "int32", "uint32", "float32")} | {
    np.dtype("int64"): "int32"
}
"""The dtype that an array of each dtype has when its bundle is opened."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bundle:
    """A pytree of small arrays, laid end to end in one int32 array for each pack."""

    values: Int[Any, "*packs length"]
    structure: Any = field(metadata={"static": True})
    leaves: tuple[tuple[tuple[int, ...], str], ...] = field(metadata={"static": True})
    """The shape and type of each array in one pack."""

    @classmethod
    def of(cls, tree: Any) -> "Bundle":
        """Bundle a pytree of booleans, integers that fit 32 bits, and float32.

        The first axis of every array is that of the packs.
        """
        leaves, structure = jax.tree.flatten(tree)
        flat = [leaf.reshape(len(leaf), -1) for leaf in leaves]
        flat = [leaf.view(np.int32) if leaf.dtype == np.float32 else leaf for leaf in flat]
        shapes_and_dtypes = tuple((leaf.shape[1:], _TYPES[leaf.dtype]) for leaf in leaves)
        return cls(np.concatenate(flat, 1, dtype=np.int32, casting="same_kind"), structure, shapes_and_dtypes)

    @property
    def outline(self) -> Any:
        """The pytree with each array's shape and dtype in its place, to see which parts it has."""
        return jax.tree.unflatten(self.structure, self.leaves)

    def opened(self) -> Any:
        """Return the pytree of arrays that was bundled."""
        leaves = []
        start = 0
        for shape, dtype in self.leaves:
            flat = self.values[..., start : (start := start + math.prod(shape))]
            flat = flat.view(dtype) if dtype == "float32" else flat.astype(dtype)
            leaves.append(flat.reshape(*flat.shape[:-1], *shape))
        return jax.tree.unflatten(self.structure, leaves)


def opened(tree: Any) -> Any:
    """Return the pytree with every bundle in it opened, on the host or in a compiled program."""

    def is_bundle(node: Any) -> bool:
        return isinstance(node, Bundle)

    return jax.tree.map(lambda node: node.opened() if is_bundle(node) else node, tree, is_leaf=is_bundle)
