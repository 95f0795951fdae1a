"""The shape of a pack's trees: how many nodes each level has (Eq. 3), and where they lie."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from rct_jax.packing import Capacity, Ints, Layout, deal, lay_out, padded, starts_of


def depth_of(lengths: Ints) -> Ints:
    """The levels of a tree over so many tokens, leaves and root included; none over no tokens."""
    return np.where(lengths > 0, np.ceil(np.log2(np.maximum(lengths, 1))) + 1, 0).astype(np.int32)


class Level(NamedTuple):
    layout: Layout
    above: Int[Any, "*packs nodes"]
    """How many levels this node's tree has above it: 0 for a root."""
    child: Int[Any, "*packs nodes"]
    """The node of the level below on which this node's convolution is centred."""
    parent: Int[Any, "*packs nodes"]
    """The inverse of `child`."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Forest:
    """All levels of all trees, from the leaves up, joined along the last axis to save transfers."""

    joined: Level
    sizes: tuple[tuple[int, int], ...] = field(metadata={"static": True})
    """The nodes and the grid width of each level."""

    def levels(self) -> list[Level]:
        levels, node, column = [], 0, 0
        for nodes, width in self.sizes:
            flat, grid = slice(node, node + nodes), slice(column, column + width)
            layout, *links = self.joined
            layout = Layout(*(a[flat] if a.ndim == 1 else a[:, grid] for a in layout))
            levels.append(Level(layout, *(a[flat] for a in links)))
            node, column = node + nodes, column + width
        return levels


def _most_nodes(tokens: int, trees: int, level: int) -> int:
    """Halving rounds up, once per tree; and only a tree of over 2**(level-1) tokens gets this high."""
    span = 1 << level
    return min((tokens + trees * (span - 1)) // span, 2 * tokens // (span + 2) if level > 1 else tokens)


def grow(lengths: Ints, names: Ints, capacity: Capacity, max_length: int) -> Forest:
    """The forest over sequences of these lengths. A tree keeps its grid row at every level."""
    rows = deal(lengths, capacity.width, capacity.per_row)
    depths = depth_of(lengths)
    height = int(depth_of(np.array([min(capacity.width, max_length)]))[0])
    counts = [np.where(depths > level, -(-lengths >> level), 0) for level in range(height + 1)]
    levels, sizes = [], []
    for level in range(height):
        nodes = _most_nodes(capacity.tokens, len(lengths), level)
        width = _most_nodes(capacity.width, capacity.per_row, level)
        layout = lay_out(counts[level], rows, names, capacity._replace(tokens=nodes, width=width))
        real = counts[level].sum()
        owner, position = layout.owner[:real], layout.position[:real]
        above = depths[owner] - 1 - level
        child = starts_of(counts[level - 1])[owner] + 2 * position if level else np.zeros(0, int)
        parent = starts_of(counts[level + 1])[owner] + position // 2
        parent[(position % 2 == 1) | (above == 0)] = -1
        levels.append(Level(layout, padded(above, nodes), padded(child, nodes), padded(parent, nodes)))
        sizes.append((nodes, width))
    return Forest(jax.tree.map(lambda *parts: np.concatenate(parts, -1), *levels), tuple(sizes))
