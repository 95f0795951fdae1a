"""The one policy for shapes. A bucket is the static shape of a pack, and each costs a compilation.

Scoring may put any rows together, so it fills a short fixed list of buckets: small ones keep one text quick,
and a large input fills the largest. Training must keep its batches, so it takes the one bucket that holds
them all. Both follow from the sequences' lengths alone, by `_capacity`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rct_jax.nn.packing import Capacity, Ints, grid_rows, holds, padded

Rows = Int[np.ndarray, "*packs size"]
"""Row numbers, with -1 for a spare place."""
Lengths = Int[np.ndarray, "rows 2"]
"""The tokens of each row's text and knowledge."""

_ONE_ROW = 256
"""Up to so many tokens, the attention grid is a single row."""
_SMALLEST, _STEPS = 16, 16
"""A bucket's tokens are a multiple of the first, and have the second number of values in each doubling."""
_CALL = 48
"""What a call costs beyond its tokens, in tokens: every weight must be read once."""
_WORTH_COMPILING = 1.25
"""A call's last pack takes a further bucket only if that makes it so much cheaper."""


class PackingSpec(NamedTuple):
    """What a model asks of its packs."""

    longest: int
    """The most tokens of a sequence."""
    sides: int = 1
    """2 where knowledge is a sequence of its own."""
    trees: int = 0
    """None, one for all sides, or one for each."""
    tasks: int = 1
    task_tokens: bool = False
    """Whether a text ends in a token for each task. If not, its first token stands for them all."""
    selects: bool = False
    """Whether the heads read only those tokens, so that the last layer is computed there alone."""
    categories: int = 0
    """Those of the lexicon, which mark the tokens."""
    texts_apart: bool = False
    """Whether texts pass the upper layers without their knowledge."""
    tree_width: int = 0


class Bucket(NamedTuple):
    size: int
    """Places for rows."""
    sides: int
    encoder: Capacity
    forests: tuple[Capacity, ...]
    """One for each tree that runs."""
    texts: Capacity | None = None
    """For the layers that knowledge does not pass."""

    def holds(self, lengths: Lengths) -> bool:
        joint = lengths.T[: self.sides].ravel()
        trees = lengths.T if len(self.forests) == 2 else [joint] * len(self.forests)
        rooms = [*zip((self.encoder, *self.forests), (joint, *trees), strict=True)]
        rooms += [(self.texts, lengths[:, 0])] if self.texts else []
        return not lengths[:, self.sides :].any() and all(holds(*room) for room in rooms)

    @property
    def cost(self) -> float:
        """Roughly its time, in tokens."""
        trees = sum(forest.tokens for forest in self.forests)
        halves = self.encoder, self.texts or self.encoder
        return _CALL + sum(own.tokens * (1 + own.width / 1500) for own in halves) / 2 + trees / 4 + self.size


def _capacity(tokens: int, longest: int, sequences: int) -> Capacity:
    if tokens <= max(_ONE_ROW, longest):
        return Capacity(tokens, 1, tokens, sequences)
    width = -(-longest // 32) * 32
    return Capacity(tokens, -(-tokens // width) + 1, width, min(sequences, max(4, width // 12)))


def _rounded(tokens: int) -> int:
    step = max(_SMALLEST, (1 << (max(tokens, 1).bit_length() - 1)) // _STEPS)
    return max(1, -(-tokens // step)) * step


def capacity_for(packs: Sequence[Ints]) -> Capacity:
    """The smallest that holds each of these packs of lengths."""
    tokens, longest = (max(int(reduce(pack)) for pack in packs) for reduce in (np.sum, np.max))
    room = _capacity(_rounded(tokens), longest, len(packs[0]))
    needed = max(int(grid_rows(pack, room.width, room.per_row).max()) + 1 for pack in packs)
    while room.rows < needed:  # in steps, or the grid's rows would multiply the programs
        room = room._replace(rows=room.rows - (-room.rows // 12))
    return room


def bucket_for(lengths: Int[np.ndarray, "*packs size 2"], geometry: PackingSpec) -> Bucket:
    """The smallest that holds each of these packs."""
    packs = lengths.reshape(-1, *lengths.shape[-2:]).transpose(0, 2, 1)
    size = packs.shape[2]
    sides = 2 if packs[:, 1].any() else 1
    joint = capacity_for([pack[:sides].ravel() for pack in packs])
    return _bucket(size, joint, [capacity_for(list(packs[:, side])) for side in range(sides)], geometry)


def _bucket(size: int, joint: Capacity, sides: Sequence[Capacity], geometry: PackingSpec) -> Bucket:
    if len(sides) == 1:
        return Bucket(size, 1, joint, (joint,) * min(geometry.trees, 1))
    forests = tuple(sides) if geometry.trees == 2 else (joint,) * geometry.trees
    return Bucket(size, 2, joint, forests, sides[0] if geometry.texts_apart else None)


@cache
def scoring_buckets(geometry: PackingSpec, texts: int, rows: int) -> tuple[Bucket, ...]:
    """The largest holds so many tokens: of `texts` alone, or of `rows` with knowledge."""
    longest = geometry.longest
    sides = geometry.sides
    trees = geometry.trees
    whole = -(-longest * sides // 32) * 32  # holds any one row
    top = _rounded(rows if sides == 2 else texts)
    shares = (5 / 16, 9 / 16)

    def bucket(tokens: int, per_row: int, sides: int, width: int = longest, text: float = 5 / 16) -> Bucket:
        """Where the sides part, the texts have room for the share `text` of the tokens."""
        size = max(1, tokens // per_row)
        joint = _capacity(tokens, width, size * sides)
        if tokens < min(top, whole) and trees < 2:  # a long text can take a larger bucket
            part = _capacity(_rounded(tokens * 2 // 5), min(width, tokens * 2 // 5), size)
            return _bucket(size, joint, [part] * sides, geometry)
        rooms = (min(tokens, max(width, int(tokens * share))) for share in (text, 9 / 8 - text)[:sides])
        return _bucket(size, joint, [_capacity(room, width, size) for room in rooms], geometry)

    if trees:  # they compile slowly, so they get few buckets
        middle = sorted({160, max(whole, 384), *[2048] * (top > 2048)})
        buckets = [bucket(32, 32, 1), bucket(64, 32, 1), *(bucket(tokens, 32, sides) for tokens in middle)]
        buckets.append(bucket(_rounded(max(texts, longest)), 26, 1))
        buckets += [bucket(max(top, whole), 64, 2, text=share) for share in shares if sides == 2]
        return tuple(dict.fromkeys(buckets))
    sizes = (16, 32, 48, 64, 96, 128, 256, 512, 2048, 8192, 32768)
    buckets = [bucket(tokens, 16, sides, min(longest, 160)) for tokens in sizes if tokens < top]
    # Attention is as wide as the longest sequence that a pack may hold, so long ones have their own buckets.
    for width in sorted({min(longest, limit) for limit in (64, 160, 512, 2048, longest)}):
        tokens = max(top, whole if width == longest else width)
        buckets += [bucket(tokens, min(16 + width // 64, width), sides, width, share) for share in shares]
        if geometry.texts_apart:
            buckets.append(bucket(tokens, min(16 + width // 64, width), 1, width))
    return tuple(dict.fromkeys(buckets))


def fill_buckets(lengths: Lengths, buckets: Sequence[Bucket], devices: int) -> Iterator[tuple[Rows, Bucket]]:
    """Batches of a pack for each device, in which every row is once. Each takes the best filled bucket."""
    rest = np.arange(len(lengths))
    used = list[Bucket]()

    def filled(bucket: Bucket) -> Rows:
        packs = []
        free = rest
        for _ in range(devices):
            packs.append(padded(free[_fill(lengths[free], bucket)], bucket.size))
            free = np.setdiff1d(free, packs[-1], assume_unique=True) if devices > 1 else free
        return np.stack(packs)

    while len(rest):
        total = lengths[rest].sum()
        best = 0.0
        bucket = buckets[0]
        rows = rest
        # The best that each could do comes first, so that most need not be tried.
        hopes = {own: min(total, devices * own.encoder.tokens) / own.cost for own in buckets}
        for candidate in sorted(buckets, key=hopes.__getitem__, reverse=True):
            if hopes[candidate] <= best:
                break
            packs = filled(candidate)
            if (value := lengths[packs[packs >= 0]].sum() / candidate.cost) > best:
                best = value
                bucket = candidate
                rows = packs
        assert best > 0, "some bucket holds any one row"
        if used and bucket not in used and used[-1].cost < _WORTH_COMPILING * bucket.cost:
            packs = filled(used[-1])
            bucket, rows = (used[-1], packs) if (packs >= 0).sum() == len(rest) else (bucket, rows)
        yield rows, bucket
        used.append(bucket)
        rest = np.setdiff1d(rest, rows[rows >= 0], assume_unique=True)


def _fill(lengths: Lengths, bucket: Bucket) -> list[int]:
    """The first rows that fit, and then the largest that still do."""
    tokens = bucket.encoder.tokens
    apart = [forest.tokens for forest in bucket.forests] if len(bucket.forests) == 2 else [tokens, tokens]
    room = np.array(
        [tokens, min(apart[0], (bucket.texts or bucket.encoder).tokens), apart[1] * (bucket.sides == 2)]
    )
    needs = np.column_stack([lengths.sum(1), lengths])
    fitting = np.flatnonzero((needs <= room).all(1) & (lengths.max(1, initial=0) <= bucket.encoder.width))
    first = int((np.cumsum(needs[fitting[: bucket.size]], 0) <= room).all(1).sum())
    chosen = fitting[:first].tolist()
    fitting = fitting[first:]
    while len(fitting) and len(chosen) < bucket.size:
        fitting = fitting[(needs[fitting] <= room - needs[chosen].sum(0)).all(1)]
        if len(fitting):
            chosen.append(int(fitting[needs[fitting, 0].argmax()]))
            fitting = fitting[fitting != chosen[-1]]
    while len(chosen) > 1 and not bucket.holds(lengths[chosen]):  # the grid may lack room all the same
        chosen.pop()
    return chosen
