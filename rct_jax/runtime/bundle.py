"""Many small integer arrays as one, since each transfer to a device costs the host the same fixed time."""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Int


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bundle:
    values: Int[Any, "*packs length"]
    structure: Any = field(metadata={"static": True})
    leaves: tuple[tuple[tuple[int, ...], str], ...] = field(metadata={"static": True})
    """The shape and type of each array in one pack."""

    @classmethod
    def of(cls, tree: Any) -> "Bundle":
        """From booleans and 32-bit integers whose first axis is that of the packs."""
        leaves, structure = jax.tree.flatten(tree)
        flat = [leaf.reshape(len(leaf), -1) for leaf in leaves]
        described = tuple((leaf.shape[1:], leaf.dtype.name) for leaf in leaves)
        return cls(np.concatenate(flat, 1, dtype=np.int32, casting="same_kind"), structure, described)

    @property
    def outline(self) -> Any:
        """The record with each array's shape in its place, to see which parts it has."""
        return jax.tree.unflatten(self.structure, self.leaves)

    def opened(self) -> Any:
        leaves, start = [], 0
        for shape, dtype in self.leaves:
            flat = self.values[..., start : (start := start + math.prod(shape))]
            leaves.append(flat.reshape(*flat.shape[:-1], *shape).astype(dtype))
        return jax.tree.unflatten(self.structure, leaves)


def opened(tree: Any) -> Any:
    """With every bundle in it opened, on the host or in a program."""

    def is_bundle(node: Any) -> bool:
        return isinstance(node, Bundle)

    return jax.tree.map(lambda node: node.opened() if is_bundle(node) else node, tree, is_leaf=is_bundle)
