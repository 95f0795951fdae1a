"""The shape of a pack's trees: how many nodes each level has (Eq. 3), and where they lie."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from rct_jax.nn.packing import POSITIONS, Capacity, Indices, Ints, Layout, grid_rows, offsets_in, starts_of

Index = int | Int[Array, ""]

_WASTE = 1500 * 128**2
"""The most padding nodes that the loop may add, times the square of their width. Past that, the arithmetic
costs more than compiling a further level does."""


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
    """All levels of all trees, from the leaves up, joined along the last axis to save transfers.

    The widest levels each have a size of their own. All others share one, so that a loop can pass over them.
    """

    joined: Level
    upper: Layout
    """All nodes but the leaves, where each level of each tree is a sequence."""
    lower: Layout
    """All nodes but the top level's, likewise. Each sequence is named as the one above it is in `upper`."""
    sizes: tuple[tuple[int, int], ...] = field(metadata={"static": True})
    """The nodes and the grid width of each level."""
    wide: int = field(metadata={"static": True})
    """How many levels lie below those of the loop."""

    def level(self, index: Index) -> Level:
        """Within the loop, its number may be an array."""
        first = min(index, self.wide) if isinstance(index, int) else self.wide
        before = np.array(self.sizes[:first], int).reshape(-1, 2).sum(0).tolist()

        def own(joined: Indices) -> Indices:
            axis = joined.ndim - 1  # of the nodes, or of the grid's columns
            size = self.sizes[first][axis]
            return jax.lax.dynamic_slice_in_dim(
                joined, before[axis] + (index - first) * size, size, axis, allow_negative_indices=False
            )

        return jax.tree.map(own, self.joined)

    def split(self, nodes: Array) -> list[Array]:
        """Into each wide level, those of the loop on a first axis, and the top one."""
        starts = starts_of(np.array(self.sizes)[:, 0])
        ends = [*starts[1 : self.wide + 1], starts[-1]]
        *wide, narrow, top = jnp.split(nodes, ends)
        return [*wide, narrow.reshape(-1, *top.shape), top]


def _most_nodes(tokens: int, trees: int, level: int) -> int:
    """Halving rounds up, once per tree; and no tree has more for its tokens than two nodes over span + 1."""
    span = 1 << level
    return min((tokens + trees * (span - 1)) // span, 2 * tokens // (span + 1))


@cache
def _sizes(capacity: Capacity, trees: int, max_length: int, width: int) -> tuple[Ints, Ints, int]:
    """The most nodes of each level, in all and in a row of the grid, and how many stay out of the loop."""
    height = int(depth_of(np.array([min(capacity.width, max_length)]))[0])
    nodes, widths = (
        np.array([_most_nodes(*room, level) for level in range(height)])
        for room in ((capacity.tokens, trees), (capacity.width, capacity.per_row))
    )
    waste = ((nodes[level] - nodes[level:]).sum() * width**2 for level in range(height - 2))
    return nodes, widths, next((level for level, own in enumerate(waste) if own <= _WASTE), height - 2)


def grow(lengths: Ints, names: Ints, capacity: Capacity, max_length: int, width: int) -> Forest:
    """The forest over sequences of these lengths, for nodes of this width. A tree keeps its grid row."""
    rows = grid_rows(lengths, capacity.width, capacity.per_row)
    depths = depth_of(lengths)
    nodes, tight, wide = _sizes(capacity, len(lengths), max_length, width)
    height = len(nodes)
    level = np.arange(len(nodes))
    nodes = nodes[np.minimum(level, wide)]
    widths = tight[np.minimum(level, wide)]
    # All levels are laid out at once, since for a single row NumPy's calls cost more than their work.
    counts = np.where(depths > level[:, None], -(-lengths >> level[:, None]), 0)
    starts = np.cumsum(counts, 1) - counts
    level, owner = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(lengths))
    position = np.arange(len(owner)) - starts_of(counts.ravel()).reshape(counts.shape)[level, owner]
    node = starts[level, owner] + position
    column = offsets_in(rows, counts)[level, owner] + position
    above = depths[owner] - 1 - level
    child = starts[level - 1, owner] + 2 * position
    parent = starts[np.minimum(level + 1, height - 1), owner] + position // 2
    place = starts_of(nodes)[level] + node
    stream = names[owner] * POSITIONS + position

    def flat(values: Indices, fill: int = -1) -> Indices:
        result = np.full(nodes.sum(), fill, np.int32)
        result[place] = values
        return result

    def across(first: int) -> Layout:
        """All levels but one, from `first`. The widest has its own grid rows, and the rest share theirs."""
        own = slice(nodes[:first].sum(), nodes[: first + height - 1].sum())
        lowest = level - first
        real = (lowest >= 0) & (lowest < height - 1)
        shared = tight[first + 1 : first + height - 1]
        grid_width = max(tight[first], shared.sum())
        offset = np.r_[0, starts_of(shared), 0][lowest]
        slot = (rows[owner] + capacity.rows * (lowest > 0)) * grid_width + offset + column
        grids = np.full((2, 2 * capacity.rows * grid_width), -1, np.int32)
        sequence = owner * height + lowest
        grids[:, slot[real]] = place[real] - own.start, sequence[real]
        # A level's number goes into the stream's top bits, as positions repeat from level to level.
        streams = flat(stream + (lowest << 28), 0)[own].view(np.uint32)
        return Layout(
            flat(sequence)[own],
            layout.position[own],
            flat(slot)[own],
            streams,
            *grids.reshape(2, -1, grid_width),
        )

    grids = np.full((2, capacity.rows, widths.sum()), -1, np.int32)
    grids[:, rows[owner], starts_of(widths)[level] + column] = node, owner
    slots = flat(rows[owner] * widths[level] + column)
    layout = Layout(flat(owner), flat(position, 0), slots, flat(stream, 0).view(np.uint32), *grids)
    links = np.where(level > 0, child, -1), np.where((position % 2 == 0) & (above > 0), parent, -1)
    sizes = tuple(zip(nodes.tolist(), widths.tolist(), strict=True))
    return Forest(Level(layout, flat(above), *map(flat, links)), across(1), across(0), sizes, wide)
