"""Which rows train together. Batches are made equally long, so that one bucket holds them all."""

import numpy as np
from jaxtyping import Int

_ROUNDS = 12
_CANDIDATES = 32


def balance(
    rows: Int[np.ndarray, "n"], lengths: Int[np.ndarray, "all sides"], groups: int, size: int
) -> Int[np.ndarray, "groups size"]:
    """Divide rows into groups with nearly equal token totals on each side; -1 fills the spare places.

    Rows are handed out in the order given. Then long and short groups are paired, and each pair trades the
    two rows that even it out best. A group changes in a few rows only, so a shuffled order stays a
    random one, unlike the batches of one length that sorting makes.
    """
    members: np.ndarray = np.full(groups * size, -1)
    members[: len(rows)] = rows
    members = members.reshape(size, groups).T.copy()
    if groups < 2 or size < 2:
        return members
    half = groups // 2
    pairs = np.arange(half)
    for round_ in range(_ROUNDS):
        held = np.where(members[..., None] >= 0, lengths[members], 0).astype(np.float32)
        totals = held.sum(1)
        order = np.argsort(totals[:, round_ % lengths.shape[1]], kind="stable")
        light = order[:half]
        heavy = order[::-1][:half]
        places = (np.arange(min(size, _CANDIDATES)) + round_ * _CANDIDATES) % size
        gap = totals[heavy] - totals[light]
        moved = held[heavy][:, places, None] - held[light][:, None, places]
        left = np.square(gap[:, None, None] - 2 * moved).sum(-1)
        left[(members[heavy][:, places, None] < 0) | (members[light][:, None, places] < 0)] = np.inf
        best = left.reshape(half, -1).argmin(1)
        helps = left.reshape(half, -1)[pairs, best] < np.square(gap).sum(-1)
        give = heavy[helps], places[best[helps] // len(places)]
        take = light[helps], places[best[helps] % len(places)]
        members[give], members[take] = members[take], members[give]
    return members


def plan_batches(
    order: Int[np.ndarray, "n"], lengths: Int[np.ndarray, "all sides"], batch_size: int, packs: int
) -> Int[np.ndarray, "batches packs size"]:
    """Batches of at most `batch_size` rows, each cut into packs. Every row of `order` is there once.

    Which batch a row is in does not depend on `packs`, and so not on the number of devices.
    """
    batches = balance(order, lengths, -(-len(order) // batch_size), batch_size)
    size = -(-batch_size // packs)
    return np.stack([balance(batch[batch >= 0], lengths, packs, size) for batch in batches])
