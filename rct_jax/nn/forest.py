"""The shape of a pack's trees: how many nodes each level has (Eq. 3), and where they lie."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from rct_jax.nn.packing import POSITIONS, Capacity, Indices, Ints, Layout, grid_rows, offsets_in, starts_of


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
    rows = grid_rows(lengths, capacity.width, capacity.per_row)
    depths = depth_of(lengths)
    height = int(depth_of(np.array([min(capacity.width, max_length)]))[0])
    level = np.arange(height)
    nodes, widths = (
        np.array([_most_nodes(*room, index) for index in level.tolist()])
        for room in ((capacity.tokens, len(lengths)), (capacity.width, capacity.per_row))
    )
    # All levels are laid out at once, since for a single row NumPy's calls cost more than their work.
    counts = np.where(depths > level[:, None], -(-lengths >> level[:, None]), 0)
    starts = np.cumsum(counts, 1) - counts
    level, owner = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(lengths))
    position = np.arange(len(owner)) - starts_of(counts.ravel()).reshape(counts.shape)[level, owner]
    node, column = starts[level, owner] + position, offsets_in(rows, counts)[level, owner] + position
    above = depths[owner] - 1 - level
    child = starts[level - 1, owner] + 2 * position
    parent = starts[np.minimum(level + 1, height - 1), owner] + position // 2

    place, cell = starts_of(nodes)[level] + node, (rows[owner], starts_of(widths)[level] + column)

    def flat(values: Indices, fill: int = -1) -> Indices:
        result = np.full(nodes.sum(), fill, np.int32)
        result[place] = values
        return result

    grids = np.full((2, capacity.rows, widths.sum()), -1, np.int32)
    grids[0][cell], grids[1][cell] = node, owner
    layout = Layout(
        flat(owner),
        flat(position, 0),
        flat(rows[owner] * widths[level] + column),
        flat(names[owner] * POSITIONS + position, 0).view(np.uint32),
        *grids,
    )
    links = np.where(level > 0, child, -1), np.where((position % 2 == 0) & (above > 0), parent, -1)
    sizes = tuple(zip(nodes.tolist(), widths.tolist(), strict=True))
    return Forest(Level(layout, flat(above), *map(flat, links)), sizes)
