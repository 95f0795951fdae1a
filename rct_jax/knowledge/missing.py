"""Filters refuse toxic rows more often, so the mere absence of knowledge can tell a model the label."""

import logging
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from rct_jax.config import Config
from rct_jax.data.formats.cells import is_blank
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.schema import Example, Labels, Task, label_slices

log = logging.getLogger(__name__)

Mask = Bool[np.ndarray, " rows"]
_LISTED_LABELS = 20
"""The most labels of a task that the log lists."""
_FAINT = 0.1
"""A label among many is evened out only until it has this share of the rows that lack knowledge.
Were a rare one evened out in full, nearly all knowledge might go for its sake."""
_LABEL_THRESHOLD = 0.5
"""A row has a label if the label's value is above this threshold."""
_ROUNDING_MARGIN = 1e-9
"""A margin that keeps a floating-point error from rounding a whole number of rows up."""
_LARGE_GAP = 0.1
"""The gap between two missing shares that matters whatever their ratio is."""
_SMALL_GAP = 0.01
"""The smallest gap that can matter, which it does if the shares' ratio reaches `_LARGE_RATIO`."""
_LARGE_RATIO = 1.5
"""The ratio of two missing shares from which a gap below `_LARGE_GAP` matters."""
_PLAIN_GAP = 0.25
"""The gap that needs no test, if one side lacks nothing and the other lacks `_PLAIN_ROWS` rows."""
_PLAIN_ROWS = 3
"""The fewest rows without knowledge that can make a gap count without a test."""
_SIGNIFICANCE = 0.05
"""The level of Fisher's exact test, before it is divided by the number of comparisons."""


def report_missing(examples: Sequence[Example], tasks: Sequence[Task]) -> dict[str, dict[str, float]]:
    """Log and return the share of rows without knowledge, by task and label.

    Rows without a text, and labels without a row, are left out.
    """
    rows = [example for example in examples if not is_blank(example.text)]
    missing = np.array([row.knowledge is None for row in rows], bool)
    partly_missing = 0 < missing.sum() < len(rows)
    ending = ". Those are read by their text alone. Their share of each label is:" if partly_missing else "."
    log.info("Knowledge is missing in %d of %d rows%s", missing.sum(), len(rows), ending)
    shares: dict[str, dict[str, float]] = {}
    for task in tasks:
        labels = encode_labels(rows, [task])
        lacking = missing[labels.known[:, 0]]
        members = labels.values[labels.known[:, 0]] > _LABEL_THRESHOLD
        label_masks = {label: mask for label, mask in zip(task.labels, members.T, strict=True) if mask.any()}
        label_shares = shares[task.name] = {
            label: float(lacking[mask].mean()) for label, mask in label_masks.items()
        }
        if not (partly_missing and label_shares):
            continue
        worst_first = sorted(label_shares, key=lambda label: -label_shares[label])
        listed = (f"{label} {label_shares[label]:.1%} of {label_masks[label].sum()}" for label in worst_first)
        log.info("  %s: %s", task.name, ", ".join(list(listed)[:_LISTED_LABELS]))
    return shares


def balance_missing(examples: Sequence[Example], tasks: Sequence[Task], labels: Labels) -> list[Example]:
    """Return the rows, with knowledge hidden until no class lacks it notably more often than the others.

    The rows are drawn by their texts, so that all seeds and row orders hide the same knowledge.
    """
    missing = np.array([row.knowledge is None for row in examples], bool)
    order = np.argsort([zlib.crc32(row.text.encode("utf-8", "replace")) for row in examples], kind="stable")
    comparisons = []
    for task, label_slice, known in zip(tasks, label_slices(tuple(tasks)), labels.known.T, strict=True):
        binary = len(task.labels) == 2 and not task.multi_label
        for column in labels.values[:, label_slice].T[binary:]:
            with_label = (column > _LABEL_THRESHOLD) & known
            without_label = (column <= _LABEL_THRESHOLD) & known
            if with_label.any() and without_label.any():
                comparisons.append((with_label, without_label, binary))
    missing_before = missing.sum()

    def to_hide(with_label: Mask, without_label: Mask, binary: bool) -> Int[np.ndarray, " some"]:
        """Return the indices of the rows whose knowledge must be hidden to even out one label."""
        if not _lopsided(missing[with_label], missing[without_label], len(comparisons)):
            return order[:0]
        low, high = sorted((with_label, without_label), key=lambda side: missing[side].mean())
        wanted = missing[high].mean() * low.sum()
        if high is with_label and not binary:
            wanted = min(wanted, missing[with_label].sum() * (1 / _FAINT - 1))
        count = max(0, math.ceil(wanted - _ROUNDING_MARGIN) - missing[low].sum())
        return order[(low & ~missing)[order]][:count]

    while (rows := next(filter(len, (to_hide(*comparison) for comparison in comparisons)), None)) is not None:
        missing[rows] = True
    if hidden := missing.sum() - missing_before:
        log.info(
            f"Knowledge is hidden in {hidden} more rows, so that its absence says nothing of their labels."
        )
    return [
        replace(row, knowledge=None) if lacks else row for row, lacks in zip(examples, missing, strict=True)
    ]


def report_if_labelled(examples: Sequence[Example], config: Config) -> dict[str, dict[str, float]]:
    """Return the result of `report_missing`, or an empty dict if the labels cannot be read.

    The labels serve only this report, so rows may lack them, and a faulty label stops nothing.
    """
    try:
        tasks = resolve_tasks(config, examples)
    except UserError:
        return {}
    try:
        return report_missing(examples, tasks)
    except UserError as error:
        log.warning("The share of rows without knowledge cannot be given by label. %s", error)
        return {}


def _lopsided(
    missing: Bool[np.ndarray, " some"], other_missing: Bool[np.ndarray, " rest"], comparisons: int
) -> bool:
    """Return whether the gap between two missing shares is large enough to matter and unlikely by chance."""
    low, high = sorted((missing, other_missing), key=np.mean)
    gap = high.mean() - low.mean()
    if gap < _LARGE_GAP and (gap < _SMALL_GAP or high.mean() < _LARGE_RATIO * low.mean()):
        return False
    # No test can speak for a few rows, but a model can still learn from a pattern this plain.
    if gap >= _PLAIN_GAP and high.sum() >= _PLAIN_ROWS and not low.any():
        return True
    with FIRST_USE:
        from scipy.stats import fisher_exact

    table = [[side.sum(), (~side).sum()] for side in (high, low)]
    return bool(fisher_exact(table).pvalue < _SIGNIFICANCE / comparisons)
