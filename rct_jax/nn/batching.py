"""Tokenised rows as the arrays that the model takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from rct_jax.nn.buckets import Bucket, Lengths, PackingSpec, Rows, bucket_for
from rct_jax.nn.forest import Forest, depth_of, grow
from rct_jax.nn.packing import Tokens, pack_tokens, padded, stacked, starts_of

Ids = Int[np.ndarray, "_tokens"]
Marks = Bool[np.ndarray, "_tokens categories"]
NO_IDS = np.zeros(0, np.int32)


class Features(NamedTuple):
    """The output of the embeddings and the lowest `layers` layers, for a whole table."""

    read: Callable[[int, int], Float[np.ndarray, "_tokens width"]]
    """From one token up to another. They lie row by row, the text's and then the knowledge's."""
    compute: Callable[[], object]
    """Does now what the first `read` would."""
    width: int
    layers: int


class Tokenized(NamedTuple):
    texts: list[Ids]
    knowledge: list[Ids]
    """Empty for a row without knowledge."""
    truncated: Bool[np.ndarray, "rows"]
    """Whether the text or its knowledge was cut."""
    marks: list[Marks] | None = None
    """The lexicon categories of the texts' tokens."""
    segments: list[Ids] | None = None
    """Where a text is a pair, as with knowledge joined to it: 0 at each token of the first, and then 1."""

    @classmethod
    def of_texts(cls, texts: list[Ids]) -> "Tokenized":
        return cls(texts, [NO_IDS] * len(texts), np.zeros(len(texts), bool))

    @classmethod
    def joined(cls, tables: list["Tokenized"]) -> "Tokenized":
        """The lines of tables that one tokenizer made."""
        lists: dict[str, Any] = {
            name: own and [line for table in tables for line in getattr(table, name) or ()]
            for name, own in tables[0]._asdict().items()
            if name != "truncated"
        }
        return cls(**lists, truncated=np.concatenate([table.truncated for table in tables]))

    def take(self, lines: list[int]) -> "Tokenized":
        lists = {
            name: own and [own[at] for at in lines]
            for name, own in self._asdict().items()
            if name != "truncated"
        }
        return Tokenized(**lists, truncated=self.truncated[lines])

    def first_segments(self) -> "Tokenized":
        """Return a table of pairs with the first part of each alone."""
        assert self.segments is not None
        segments = [types[types == 0] for types in self.segments]
        texts = [ids[: len(types)] for ids, types in zip(self.texts, segments, strict=True)]
        return self._replace(texts=texts, segments=segments)

    @property
    def has_knowledge(self) -> list[bool]:
        if self.segments is not None:
            return [bool(own[-1]) for own in self.segments]
        return [len(ids) > 0 for ids in self.knowledge]

    @property
    def lengths(self) -> Lengths:
        return np.array([list(map(len, self.texts)), list(map(len, self.knowledge))], int).T


class GatherIndices(NamedTuple):
    """Where things lie in the encoder's output, which holds all texts and then all knowledge."""

    task_tokens: Int[Any, "*packs size tasks"]
    leaves: tuple[Int[Any, "*packs _leaves"], ...]
    """The token under each leaf, for each forest."""
    leaf_of: tuple[Int[Any, "*packs tokens"], ...]
    """The inverse of `leaves`."""


class TreeDepths(NamedTuple):
    depths: Int[Any, "*packs sides size"]
    """The levels of each row's trees: 0 where it has no knowledge, and for a spare place."""
    stream: UInt32[Any, "*packs size"]
    """Names each row for dropout."""


class Pooling(NamedTuple):
    """Which places of a pack hold the windows of each row. Row i has its first window at place i."""

    members: Bool[Any, "*packs rows size"]
    long_text: Bool[Any, "*packs rows"]
    """Whether the row's text has several windows, and not only its knowledge."""


class Batch(NamedTuple):
    tokens: Tokens
    anchors: GatherIndices
    forests: tuple[Forest, ...]
    extent: TreeDepths
    features: Float[Any, "*packs tokens width"] | None = None
    texts: Tokens | None = None
    """The texts alone, where they pass more layers than their knowledge."""
    pooling: Pooling | None = None
    """None where each place holds a row of its own."""


class Batcher:
    """Builds packs from a table of tokenised rows. A device takes one pack at a time."""

    def __init__(self, table: Tokenized, geometry: PackingSpec, features: Features | None = None) -> None:
        self.table = table
        self.geometry = geometry
        self.features = features
        self.lengths = np.r_[table.lengths, [[0, 0]]]  # the added last row serves the index -1
        self._places = starts_of(self.lengths.ravel()).reshape(-1, 2)

    def bucket(self, rows: Rows) -> Bucket:
        """The smallest that holds each of these packs."""
        return bucket_for(self.lengths[rows], self.geometry)

    def build(self, rows: Rows, bucket: Bucket) -> Batch:
        """The arrays of these packs, with the leading axes of `rows`."""
        if rows.ndim > 1:
            return stacked([self.build(part, bucket) for part in rows])
        geometry = self.geometry
        columns = (self.table.texts, self.table.knowledge)[: bucket.sides]
        ids = [column[row] if row >= 0 else NO_IDS for column in columns for row in rows]
        lengths = self.lengths[rows].T[: bucket.sides].ravel()
        names = np.concatenate([2 * rows + side for side in range(bucket.sides)])
        starts = starts_of(lengths)
        size = len(rows)

        first_task = lengths - 1 - geometry.tasks if geometry.task_tokens else np.zeros_like(lengths)
        positions = first_task[:, None] + np.arange(geometry.tasks if geometry.task_tokens else 1)
        selected = positions if geometry.selects else None
        places = starts[:, None] + positions if selected is None else np.arange(positions.size)
        task_tokens = np.broadcast_to(places.reshape(positions.shape)[:size], (size, geometry.tasks))
        forests = []
        leaves = []
        leaf_of = []
        parts = np.split(np.arange(len(lengths)), len(bucket.forests)) if bucket.forests else []
        for part, capacity in zip(parts, bucket.forests, strict=True):
            forests.append(grow(lengths[part], names[part], capacity, geometry.longest, geometry.tree_width))
            first = starts[part[0]]
            count = lengths[part].sum()
            leaves.append(padded(first + np.arange(count), capacity.tokens))
            leaf_of.append(padded(np.r_[np.full(first, -1), np.arange(count)], bucket.encoder.tokens))
        segments = self.table.segments and [self.table.segments[row] for row in rows[rows >= 0]]
        tokens = pack_tokens(ids, bucket.encoder, segments or None, names, selected)
        features = None
        if geometry.categories:
            marks = np.zeros((bucket.encoder.tokens, geometry.categories), bool)
            for row, start in zip(rows[rows >= 0], starts[:size][rows >= 0], strict=True):
                marks[start : start + self.lengths[row, 0]] = (
                    self.table.marks[row] if self.table.marks else False
                )
            tokens = tokens._replace(marks=marks)
        if self.features is not None:
            features = np.zeros((bucket.encoder.tokens, self.features.width), np.float32)
            for start, place, count in zip(starts, self._places[rows].T.ravel(), lengths, strict=False):
                if count:
                    features[start : start + count] = self.features.read(place, place + count)
        return Batch(
            tokens=tokens,
            features=features,
            texts=bucket.texts and pack_tokens(ids[:size], bucket.texts, names=names[:size]),
            anchors=GatherIndices(
                np.where(rows[:, None] >= 0, task_tokens, 0).astype(np.int32), tuple(leaves), tuple(leaf_of)
            ),
            forests=tuple(forests),
            extent=TreeDepths(depth_of(lengths).reshape(bucket.sides, size), rows.astype(np.uint32)),
        )
