"""Tokenised rows as the arrays that the model takes."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from rct_jax.config import ModelConfig
from rct_jax.nn.forest import Forest, depth_of, grow
from rct_jax.nn.packing import Capacity, Tokens, capacity_for, holds, pack_tokens, padded, stacked, starts_of

Ids = Int[np.ndarray, "_tokens"]
Marks = Bool[np.ndarray, "_tokens categories"]
NO_IDS = np.zeros(0, np.int32)
Rows = Int[np.ndarray, "*packs size"]
"""Row numbers, with -1 for a spare place."""
Features = Float[np.ndarray, "_tokens width"]
"""The frozen layers' output for a table: row by row, the text's tokens and then the knowledge's."""
FINE, COARSE = 16, 8
"""Rungs per doubling on the ladder of sizes. Many batches of one shape repay a closer fit."""


class Tokenized(NamedTuple):
    texts: list[Ids]
    knowledge: list[Ids]
    """Empty for a row without knowledge."""
    truncated: Bool[np.ndarray, "rows"]
    """Whether the text or its knowledge was cut."""
    marks: list[Marks] | None = None
    """The lexicon categories of the texts' tokens."""
    segments: list[Ids] | None = None
    """Where the knowledge has been joined to the texts: 0 at each token of a text, and 1 from there on."""

    @property
    def has_knowledge(self) -> list[bool]:
        if self.segments is not None:
            return [bool(own[-1]) for own in self.segments]
        return [len(ids) > 0 for ids in self.knowledge]

    @property
    def lengths(self) -> Int[np.ndarray, "rows 2"]:
        return np.array([list(map(len, self.texts)), list(map(len, self.knowledge))]).T


class Shape(NamedTuple):
    """Everything static about a pack."""

    sides: int
    """1 for texts alone, 2 with knowledge."""
    encoder: Capacity
    forests: tuple[Capacity, ...]
    """One for each tree that runs: none, one over all sides, or the text's and the knowledge's."""

    def holds(self, lengths: Int[np.ndarray, "2 size"]) -> bool:
        joint = lengths[: self.sides].ravel()
        trees = zip(self.forests, lengths, strict=True) if len(self.forests) == 2 else ()
        rooms = {self.encoder, *self.forests} if len(self.forests) == 1 else {self.encoder}
        pairs = [*((room, joint) for room in rooms), *trees]
        return not lengths[self.sides :].any() and all(holds(*pair) for pair in pairs)


class Anchors(NamedTuple):
    """Where things lie in the encoder's output, which holds all texts and then all knowledge."""

    task_tokens: Int[Any, "*packs size tasks"]
    leaves: tuple[Int[Any, "*packs _leaves"], ...]
    """The token under each leaf, for each forest."""
    leaf_of: tuple[Int[Any, "*packs tokens"], ...]
    """The inverse of `leaves`."""


class Extent(NamedTuple):
    depths: Int[Any, "*packs sides size"]
    """The levels of each row's trees: 0 where it has no knowledge, and for a spare place."""
    stream: UInt32[Any, "*packs size"]
    """Names each row for dropout."""


class Batch(NamedTuple):
    tokens: Tokens
    anchors: Anchors
    forests: tuple[Forest, ...]
    extent: Extent
    features: Float[Any, "*packs tokens width"] | None = None


class Batcher:
    """Builds packs from a table of tokenised rows. A device takes one pack at a time."""

    def __init__(
        self, table: Tokenized, model: ModelConfig, tasks: int, features: Features | None = None
    ) -> None:
        self.table, self.model, self.tasks, self.features = table, model, tasks, features
        # The added last row serves the index -1.
        self.lengths = np.concatenate([table.lengths, [[0, 0]]]).astype(int)
        self._places = starts_of(self.lengths.ravel()).reshape(-1, 2)

    def shape(self, rows: Rows, steps: int) -> Shape:
        """One shape for all these packs. `steps` is the fineness of the ladder of sizes."""
        lengths = self._by_pack(rows)
        sides = 2 if lengths[:, 1].any() else 1
        joint = capacity_for([pack[:sides].ravel() for pack in lengths], steps)
        if not self.model.has_tree:
            return Shape(sides, joint, ())
        if sides == 1 or self.model.share_tree:
            return Shape(sides, joint, (joint,))
        return Shape(sides, joint, tuple(capacity_for(list(lengths[:, side]), steps) for side in (0, 1)))

    def fits(self, rows: Rows, shape: Shape) -> bool:
        return all(shape.holds(pack) for pack in self._by_pack(rows))

    def _by_pack(self, rows: Rows) -> Int[np.ndarray, "packs 2 size"]:
        return self.lengths[rows.reshape(-1, rows.shape[-1])].transpose(0, 2, 1)

    def build(self, rows: Rows, shape: Shape) -> Batch:
        """The arrays of these packs, with the leading axes of `rows`."""
        if rows.ndim > 1:
            return stacked([self.build(part, shape) for part in rows])
        columns = (self.table.texts, self.table.knowledge)[: shape.sides]
        ids = [column[row] if row >= 0 else NO_IDS for column in columns for row in rows]
        lengths = self.lengths[rows].T[: shape.sides].ravel()
        names = np.concatenate([2 * rows + side for side in range(shape.sides)])
        starts, size = starts_of(lengths), len(rows)

        first_task = lengths - 1 - self.tasks if self.model.has_task_tokens else np.zeros_like(lengths)
        positions = first_task[:, None] + np.arange(self.tasks if self.model.has_task_tokens else 1)
        # Heads that read nothing else get the encoder's output at these tokens alone.
        selected = None if self.model.has_queries or self.model.variant == "pair" else positions
        places = starts[:, None] + positions if selected is None else np.arange(positions.size)
        task_tokens = np.broadcast_to(places.reshape(positions.shape)[:size], (size, self.tasks))
        forests, leaves, leaf_of = [], [], []
        parts = np.split(np.arange(len(lengths)), len(shape.forests)) if shape.forests else []
        for part, capacity in zip(parts, shape.forests, strict=True):
            forests.append(grow(lengths[part], names[part], capacity, self.model.max_length))
            first, count = starts[part[0]], lengths[part].sum()
            leaves.append(padded(first + np.arange(count), capacity.tokens))
            leaf_of.append(padded(np.r_[np.full(first, -1), np.arange(count)], shape.encoder.tokens))
        segments = self.table.segments and [self.table.segments[row] if row >= 0 else NO_IDS for row in rows]
        tokens, features = pack_tokens(ids, shape.encoder, segments, names, selected), None
        if self.table.marks is not None:
            marks = np.zeros((shape.encoder.tokens, self.table.marks[0].shape[1]), bool)
            for row, start in zip(rows[rows >= 0], starts[:size][rows >= 0], strict=True):
                marks[start : start + self.lengths[row, 0]] = self.table.marks[row]
            tokens = tokens._replace(marks=marks)
        if self.features is not None:
            # Padding reads some token or other, which nothing attends to.
            places = self._places[rows].T.ravel()[np.maximum(tokens.layout.owner, 0)] + tokens.layout.position
            features = np.asarray(self.features[np.minimum(places, len(self.features) - 1)])
        return Batch(
            tokens=tokens,
            features=features,
            anchors=Anchors(
                np.where(rows[:, None] >= 0, task_tokens, 0).astype(np.int32), tuple(leaves), tuple(leaf_of)
            ),
            forests=tuple(forests),
            extent=Extent(depth_of(lengths).reshape(shape.sides, size), rows.astype(np.uint32)),
        )
