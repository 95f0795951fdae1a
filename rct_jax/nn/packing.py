"""Sequences of any lengths in arrays of fixed size, with next to no padding.

Tokens lie end to end in one flat array, where all dense layers run. Only attention needs to know the
sequences: for it they are placed in the rows of a grid, several to a row. A `Layout` holds the indices
between the two forms. The index -1 means "nothing here" throughout.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int, UInt32

Ints = Int[np.ndarray, "sequences"]
Indices = Int[Any, "..."]  # NumPy on the host, JAX in a program

POSITIONS = 4096
"""Spaces the sequences' dropout streams apart."""


class Capacity(NamedTuple):
    """The static sizes of a layout. Each distinct one costs a compilation."""

    tokens: int
    rows: int
    width: int
    per_row: int
    """The most sequences in a row of the grid."""


class Layout(NamedTuple):
    """Where packed tokens lie. `owner` is each token's sequence, or -1, and `position` its place in that."""

    owner: Int[Any, "*packs tokens"]
    position: Int[Any, "*packs tokens"]
    grid_index: Int[Any, "*packs tokens"]
    """Each token's place in the flattened grid."""
    stream: UInt32[Any, "*packs tokens"]
    """Names a token by its data row and position, so that dropout does not depend on the packing."""
    token_index: Int[Any, "*packs rows width"]
    """The token at each place of the grid."""
    grid_owner: Int[Any, "*packs rows width"]


class Selection(NamedTuple):
    """The tokens that a head reads. The last layer is computed for these alone."""

    tokens: Int[Any, "*packs selected"]
    layout: Layout
    """On the same grid rows as their sequences."""


class Tokens(NamedTuple):
    """An encoder's input."""

    ids: Int[Any, "*packs tokens"]
    types: Int[Any, "*packs tokens"]
    layout: Layout
    marks: Bool[Any, "*packs tokens categories"] | None = None
    """The lexicon categories of each token, for a model that has a lexicon."""
    selection: Selection | None = None


def stacked(trees: Sequence[Any], axis: int = 0) -> Any:
    """Like records of arrays as one record, on the host."""
    return jax.tree.map(lambda *leaves: np.stack(leaves, axis), *trees)


def grid_rows(lengths: Ints, width: int, per_row: int) -> Ints:
    """The grid row of each sequence: the longest first, each into the first row with room."""
    rows = np.zeros(len(lengths), np.int32)
    held: list[int] = []
    room: dict[int, int] = {}
    # Rows with room for the present size, lowest first, and the others by how much they have.
    ready: list[int] = []
    waiting: list[tuple[int, int]] = []
    sizes = lengths.tolist()
    for index in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist():
        size = sizes[index]
        while waiting and -waiting[0][0] >= size:
            heappush(ready, heappop(waiting)[1])
        row = rows[index] = heappop(ready) if ready else len(held)
        if row == len(held):
            held.append(0)
        held[row] += 1
        room[row] = room.get(row, width) - size
        if held[row] < per_row:
            heappush(waiting, (-room[row], row))
    return rows


def holds(capacity: Capacity, lengths: Ints) -> bool:
    if lengths.sum() > capacity.tokens or lengths.max() > capacity.width:
        return False
    return bool(grid_rows(lengths, capacity.width, capacity.per_row).max() < capacity.rows)


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def padded(values: Indices, size: int, fill: int = -1) -> Indices:
    result = np.full(size, fill, np.int32)
    result[: len(values)] = values
    return result


def offsets_in(
    rows: Ints, lengths: Int[np.ndarray, "*levels sequences"]
) -> Int[np.ndarray, "*levels sequences"]:
    """Where each sequence starts in its row of the grid."""
    order = np.argsort(rows, kind="stable")
    before = np.cumsum(lengths[..., order], -1) - lengths[..., order]
    offsets = np.empty_like(before)
    offsets[..., order] = before - before[..., np.searchsorted(rows[order], rows[order])]
    return offsets


def lay_out(lengths: Ints, rows: Ints, names: Ints, capacity: Capacity) -> Layout:
    """The layout of sequences placed in `rows`. `names` tells their dropout streams apart."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(owner)) - starts_of(lengths)[owner]
    slot = (rows * capacity.width + offsets_in(rows, lengths))[owner] + position
    cell, grid_owner = np.full((2, capacity.rows * capacity.width), -1, np.int32)
    cell[slot] = np.arange(len(owner))
    grid_owner[slot] = owner
    return Layout(
        owner=padded(owner, capacity.tokens),
        position=padded(position, capacity.tokens, 0),
        grid_index=padded(slot, capacity.tokens),
        stream=padded(names[owner] * POSITIONS + position, capacity.tokens, 0).view(np.uint32),
        token_index=cell.reshape(capacity.rows, capacity.width),
        grid_owner=grid_owner.reshape(capacity.rows, capacity.width),
    )


def pack_tokens(
    ids: Sequence[Indices],
    capacity: Capacity,
    types: Sequence[Indices] | None = None,
    names: Ints | None = None,
    selected: Int[np.ndarray, "sequences each"] | None = None,
) -> Tokens:
    """Pack sequences of token ids, of which some may be empty. `selected` are positions in each."""
    lengths = np.array([len(sequence) for sequence in ids])
    rows = grid_rows(lengths, capacity.width, capacity.per_row)
    layout = lay_out(lengths, rows, np.arange(len(ids)) if names is None else names, capacity)
    return Tokens(
        ids=padded(np.concatenate(ids), capacity.tokens, 0),
        types=padded(np.concatenate(types) if types is not None else np.zeros(0, int), capacity.tokens, 0),
        layout=layout,
        selection=None if selected is None else _select(selected, lengths, rows, layout, capacity),
    )


def _select(
    positions: Int[np.ndarray, "sequences each"], lengths: Ints, rows: Ints, whole: Layout, capacity: Capacity
) -> Selection:
    """Every sequence keeps its places in the result. Those of an empty one are off the grid."""
    count, each = positions.shape
    real = np.repeat(lengths > 0, each)
    tokens = np.where(real, (starts_of(lengths)[:, None] + positions).ravel(), -1).astype(np.int32)
    narrow = capacity._replace(tokens=count * each, width=capacity.per_row * each)
    dense = lay_out(each * (lengths > 0), rows, np.arange(count), narrow)
    places = padded(np.flatnonzero(real), len(real) + 1)
    slot = np.full(len(real), -1, np.int32)
    slot[real] = dense.grid_index[: real.sum()]
    owner = np.where(real, whole.owner[tokens], -1)
    layout = Layout(
        owner, whole.position[tokens], slot, whole.stream[tokens], places[dense.token_index], dense.grid_owner
    )
    return Selection(tokens, layout)
