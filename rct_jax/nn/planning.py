"""Which rows train together. Batches are made equally long, so that one bucket holds them all."""

import numpy as np
from jaxtyping import Int

_ROUNDS = 12
"""How many times the groups are paired to trade rows."""
_CANDIDATES = 32
"""The most rows of a group that one round considers for a trade. The next round takes the next rows."""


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
        member_lengths = np.where(members[..., None] >= 0, lengths[members], 0).astype(np.float32)
        totals = member_lengths.sum(1)
        order = np.argsort(totals[:, round_ % lengths.shape[1]], kind="stable")
        light = order[:half]
        heavy = order[::-1][:half]
        candidates = (np.arange(min(size, _CANDIDATES)) + round_ * _CANDIDATES) % size
        gap = totals[heavy] - totals[light]
        moved = member_lengths[heavy][:, candidates, None] - member_lengths[light][:, None, candidates]
        gap_after = np.square(gap[:, None, None] - 2 * moved).sum(-1)
        gap_after[(members[heavy][:, candidates, None] < 0) | (members[light][:, None, candidates] < 0)] = (
            np.inf
        )
        best_trade = gap_after.reshape(half, -1).argmin(1)
        helps = gap_after.reshape(half, -1)[pairs, best_trade] < np.square(gap).sum(-1)
        from_heavy = heavy[helps], candidates[best_trade[helps] // len(candidates)]
        from_light = light[helps], candidates[best_trade[helps] % len(candidates)]
        members[from_heavy], members[from_light] = members[from_light], members[from_heavy]
    return members


def plan_batches(
    order: Int[np.ndarray, "n"], lengths: Int[np.ndarray, "all sides"], batch_size: int, packs: int
) -> Int[np.ndarray, "batches packs size"]:
    """Return batches of at most `batch_size` rows, each cut into packs. Every row of `order` is there once.

    Which batch a row is in does not depend on `packs`, and so not on the number of devices.
    """
    batches = balance(order, lengths, -(-len(order) // batch_size), batch_size)
    size = -(-batch_size // packs)
    return np.stack([balance(batch[batch >= 0], lengths, packs, size) for batch in batches])
