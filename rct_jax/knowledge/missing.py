"""Filters refuse toxic rows more often, so the mere absence of knowledge can tell a model the label."""

import logging
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from rct_jax.config import Config
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.io.cells import is_blank
from rct_jax.schema import Example, Labels, Task, label_slices

log = logging.getLogger(__name__)

Mask = Bool[np.ndarray, " rows"]
_LISTED_LABELS = 20
_FAINT = 0.1
"""A label among many is evened out only until it has this share of the rows that lack knowledge.
Were a rare one evened out in full, nearly all knowledge might go for its sake."""


def report_missing(examples: Sequence[Example], tasks: Sequence[Task]) -> dict[str, dict[str, float]]:
    """The share of rows without knowledge, by task and label. Logs them.

    Rows without a text, and labels without a row, are left out.
    """
    rows = [example for example in examples if not is_blank(example.text)]
    missing = np.array([row.knowledge is None for row in rows], bool)
    mixed = 0 < missing.sum() < len(rows)
    log.info("Knowledge is missing in %d of %d rows%s", missing.sum(), len(rows), ":" if mixed else ".")
    shares: dict[str, dict[str, float]] = {}
    for task in tasks:
        labels = encode_labels(rows, [task])
        lacking = missing[labels.known[:, 0]]
        members = labels.values[labels.known[:, 0]] > 0.5
        held = {label: mask for label, mask in zip(task.labels, members.T, strict=True) if mask.any()}
        share = shares[task.name] = {label: float(lacking[mask].mean()) for label, mask in held.items()}
        if not (mixed and share):
            continue
        worst_first = sorted(share, key=lambda label: -share[label])
        listed = (f"{label} {share[label]:.1%} of {held[label].sum()}" for label in worst_first)
        log.info("  %s: %s", task.name, ", ".join(list(listed)[:_LISTED_LABELS]))
    return shares


def balance_missing(examples: Sequence[Example], tasks: Sequence[Task], labels: Labels) -> list[Example]:
    """The rows, with knowledge hidden until no class lacks it notably more often than the others.

    The rows are drawn by their texts, so that all seeds and row orders hide the same.
    """
    missing = np.array([row.knowledge is None for row in examples], bool)
    order = np.argsort([zlib.crc32(row.text.encode("utf-8", "replace")) for row in examples], kind="stable")
    sides = []
    for task, part, known in zip(tasks, label_slices(tuple(tasks)), labels.known.T, strict=True):
        binary = len(task.labels) == 2 and not task.multi_label
        for column in labels.values[:, part].T[binary:]:
            held = (column > 0.5) & known
            others = (column <= 0.5) & known
            if held.any() and others.any():
                sides.append((held, others, binary))
    before = missing.sum()

    def to_hide(held: Mask, others: Mask, binary: bool) -> Int[np.ndarray, " some"]:
        if not _lopsided(missing[held], missing[others], len(sides)):
            return order[:0]
        low, high = sorted((held, others), key=lambda side: missing[side].mean())
        wanted = missing[high].mean() * low.sum()
        if high is held and not binary:
            wanted = min(wanted, missing[held].sum() * (1 / _FAINT - 1))
        return order[(low & ~missing)[order]][: max(0, math.ceil(wanted - 1e-9) - missing[low].sum())]

    while (rows := next(filter(len, (to_hide(*own) for own in sides)), None)) is not None:
        missing[rows] = True
    if hidden := missing.sum() - before:
        log.info(
            f"Knowledge is hidden in {hidden} more rows, so that its absence says nothing of their labels."
        )
    return [
        replace(row, knowledge=None) if lacks else row for row, lacks in zip(examples, missing, strict=True)
    ]


def report_if_labelled(examples: Sequence[Example], config: Config) -> dict[str, dict[str, float]]:
    """Where labels serve only this report, rows may lack them, and a faulty one stops nothing."""
    try:
        tasks = resolve_tasks(config, examples)
    except UserError:
        return {}
    try:
        return report_missing(examples, tasks)
    except UserError as error:
        log.warning("The missing share per label is not known. %s", error)
        return {}


def _lopsided(one: Bool[np.ndarray, " some"], other: Bool[np.ndarray, " rest"], comparisons: int) -> bool:
    """Whether the gap is both large enough to matter and unlikely to be chance."""
    low, high = sorted((one, other), key=np.mean)
    gap = high.mean() - low.mean()
    if gap < 0.1 and (gap < 0.01 or high.mean() < 1.5 * low.mean()):
        return False
    # No test can speak for a few rows, but a model can still learn from a pattern this plain.
    if gap >= 0.25 and high.sum() >= 3 and not low.any():
        return True
    with FIRST_USE:
        from scipy.stats import fisher_exact

    table = [[side.sum(), (~side).sum()] for side in (high, low)]
    return bool(fisher_exact(table).pvalue < 0.05 / comparisons)
