"""Batches in which a long row has all of its windows.

A label says that some window of a text is offensive, and not which. So the windows of a row form a bag, as in
multiple-instance learning: they lie in one pack, and the model gives one output for them all.
"""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from rct_jax.nn.batching import Batch, Batcher, Pooling
from rct_jax.nn.buckets import Bucket, Rows
from rct_jax.nn.packing import starts_of

_PLACES_STEP = 4
"""The places for further windows are a multiple of this, so that runs with other seeds share a program."""


class Bags(NamedTuple):
    """Runs of neighbouring lines that cover a table. A row has one bag, or several if it is very long."""

    rows: Int[np.ndarray, " bags"]
    sizes: Int[np.ndarray, " bags"]
    """The number of lines in each bag."""
    long_text: Bool[np.ndarray, " bags"]
    """Whether the row's text has several windows. If not, any further lines are for its knowledge."""

    @classmethod
    def of_single_lines(cls, count: int) -> "Bags":
        return cls(np.arange(count), np.ones(count, int), np.zeros(count, bool))

    def at_most(self, limit: int) -> "Bags":
        """Return the same lines, with each bag of over `limit` lines divided evenly."""
        parts = -(-self.sizes // limit)
        source = np.repeat(np.arange(len(parts)), parts)
        index = np.arange(len(source)) - starts_of(parts)[source]
        sizes = (self.sizes[source] + index) // parts[source]
        return Bags(self.rows[source], sizes, self.long_text[source])

    @property
    def weights(self) -> Float[np.ndarray, " bags"]:
        """Each bag's share of its row."""
        return 1 / np.bincount(self.rows)[self.rows]


class BagBatcher:
    """Builds packs of bags. Each bag's first line takes its place, and all further lines follow those."""

    def __init__(self, batcher: Batcher, bags: Bags | None = None) -> None:
        """Group the batcher's lines into `bags`. Without `bags`, each line is a row.

        The table may hold its lines a second time, without their knowledge. The index of a bag plus `count`
        then stands for that copy.
        """
        lines = len(batcher.table.texts)
        self.batcher = batcher
        self.bags = bags = Bags.of_single_lines(lines) if bags is None else bags
        self.count = len(bags.rows)
        self.copies = lines // bags.sizes.sum()
        sizes = np.tile(bags.sizes, self.copies)
        # In each of these, the added last entry serves the index -1.
        self._starts = np.r_[starts_of(sizes), -1]
        self._sizes = np.r_[sizes, 1]
        self._long_text = np.r_[np.tile(bags.long_text, self.copies), False]
        self.lengths = np.add.reduceat(batcher.lengths, self._starts % (lines + 1))
        """The tokens of all texts and of all knowledge in each bag."""

    def bucket(self, bags: Rows) -> Bucket:
        """Return the smallest bucket that holds each of these packs."""
        further = -(-self._further_lines(bags) // _PLACES_STEP) * _PLACES_STEP
        return self.batcher.bucket(self._lines(bags, bags.shape[-1] + further)[0])

    def fits(self, bags: Rows, bucket: Bucket) -> bool:
        """Return whether the bucket holds each of these packs."""
        if bags.shape[-1] + self._further_lines(bags) > bucket.size:
            return False
        lines = self._lines(bags, bucket.size)[0].reshape(-1, bucket.size)
        return all(map(bucket.holds, self.batcher.lengths[lines]))

    def build(self, bags: Rows, bucket: Bucket) -> Batch:
        """Return the arrays of these packs, with the leading axes of `bags`."""
        lines, owners = self._lines(bags, bucket.size)
        batch = self.batcher.build(lines, bucket)
        if bucket.size == bags.shape[-1]:
            return batch
        members = owners[..., None, :] == np.arange(bags.shape[-1])[:, None]
        return batch._replace(pooling=Pooling(members, self._long_text[bags]))

    def _further_lines(self, bags: Rows) -> int:
        """Return the most lines that a pack has beyond one for each bag."""
        return int((self._sizes[bags] - 1).sum(-1).max())

    def _lines(self, bags: Rows, places: int) -> tuple[Rows, Rows]:
        """Return the line at each place of the packs, and the index in its pack of that line's bag."""
        size = bags.shape[-1]
        packs = bags.reshape(-1, size)
        lines, owners = np.full((2, len(packs), places), -1)
        lines[:, :size] = self._starts[packs]
        owners[:, :size] = np.arange(size)
        further = self._sizes[packs] - 1
        # One entry for each further line: its bag among those of all packs, and its pack.
        bag = np.repeat(np.arange(further.size), further.ravel())
        pack = bag // size
        place = size + np.arange(len(bag)) - starts_of(further.sum(1))[pack]
        within_bag = 1 + np.arange(len(bag)) - starts_of(further.ravel())[bag]
        lines[pack, place] = self._starts[packs.ravel()[bag]] + within_bag
        owners[pack, place] = bag % size
        return jax.tree.map(lambda array: array.reshape(*bags.shape[:-1], places), (lines, owners))
