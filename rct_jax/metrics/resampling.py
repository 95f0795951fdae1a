"""How much of a score, or of a difference, is chance. All draws are seeded, so the answers repeat."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from rct_jax.first_use import FIRST_USE
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.metrics.scores import MEASURES, averages

RESAMPLES = 2000
PERMUTATIONS = 9999
_CELLS = 1 << 22
"""Draws times rows that are held at once."""


def _chunks(draws: int, rows: int) -> Iterator[int]:
    size = max(1, _CELLS // max(rows, 1))
    return (min(size, draws - done) for done in range(0, draws, size))


def intervals(*runs: ScoredTask) -> dict[str, list[float]]:
    """The 95% percentile bootstrap over rows. Rows of one outcome are drawn as one, by their number.

    Several runs on the same rows answer with their mean outcome.
    """
    kinds, sizes = np.unique(np.mean([own.outcomes for own in runs], 0), axis=0, return_counts=True)
    random = np.random.default_rng(0)
    rows = sizes.sum()
    counts = [
        np.tensordot(random.multinomial(rows, sizes / rows, draws), kinds, 1)
        for draws in _chunks(RESAMPLES, len(kinds))
    ]
    drawn = averages(runs[0].task, np.concatenate(counts))
    return {name: np.percentile(drawn[name], [2.5, 97.5]).tolist() for name in MEASURES}


def p_over_rows(ours: Sequence[ScoredTask], theirs: Sequence[ScoredTask]) -> float:
    """A two-sided paired permutation test of F1: the two sides trade their answers to random rows.

    A side of several runs answers with their mean outcome. This holds the runs fixed, and so says nothing
    of other seeds.
    """
    task = ours[0].task
    one, other = (np.mean([own.outcomes for own in side], 0) for side in (ours, theirs))
    totals = (one.sum(0), other.sum(0))
    trades = (other - one)[(one != other).any((1, 2))]

    def gap(moved: Float[np.ndarray, "*draws 3 labels"]) -> Float[np.ndarray, "*draws"]:
        return np.abs(averages(task, totals[0] + moved)["f1"] - averages(task, totals[1] - moved)["f1"])

    seen = gap(np.zeros_like(totals[0]))
    random = np.random.default_rng(0)
    as_large = 0
    for draws in _chunks(PERMUTATIONS, len(trades)):
        moved = np.tensordot(random.integers(2, size=(draws, len(trades))), trades, 1)
        as_large += int((gap(moved) >= seen - 1e-12).sum())
    return (as_large + 1) / (PERMUTATIONS + 1)


def p_over_seeds(ours: Sequence[float], theirs: Sequence[float]) -> float | None:
    """A two-sided paired t-test of the runs' scores. It holds the rows fixed. None under two pairs."""
    with FIRST_USE:
        from scipy.stats import ttest_rel

    differences = np.subtract(ours, theirs)
    if len(differences) < 2:
        return None
    if np.ptp(differences) < 1e-12:  # t is undefined; this is the exact sign test
        return 1.0 if abs(differences[0]) < 1e-12 else 2.0 ** (1 - len(differences))
    return float(ttest_rel(ours, theirs).pvalue)


def rate(count: int, total: int) -> dict[str, object] | None:
    """A share with its 95% Wilson interval; None of nothing."""
    with FIRST_USE:
        from scipy.stats import binomtest

    if not total:
        return None
    interval = binomtest(count, total).proportion_ci(method="wilson")
    return {"rate": count / total, "count": count, "of": total, "interval": list(map(float, interval))}
