"""Filters refuse toxic rows more often, so the mere absence of knowledge can tell a model the label."""

import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from rct_jax.config import Config
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError
from rct_jax.io.cells import is_blank
from rct_jax.schema import Example, Task

log = logging.getLogger(__name__)

_LISTED_LABELS = 20


def report_missing(examples: Sequence[Example], tasks: Sequence[Task]) -> dict[str, dict[str, float]]:
    """The share of rows without knowledge, by task and label. Logs them, and warns where they are lopsided.

    Rows without a text, and labels without a row, are left out.
    """
    rows = [example for example in examples if not is_blank(example.text)]
    missing = np.array([row.knowledge is None for row in rows], bool)
    mixed = 0 < missing.sum() < len(rows)
    log.info("Knowledge is missing in %d of %d rows%s", missing.sum(), len(rows), ":" if mixed else ".")
    shares: dict[str, dict[str, float]] = {}
    warnings = []
    for task in tasks:
        labels = encode_labels(rows, [task])
        lacking, members = missing[labels.known[:, 0]], labels.values[labels.known[:, 0]] > 0.5
        held = {label: mask for label, mask in zip(task.labels, members.T, strict=True) if mask.any()}
        share = shares[task.name] = {label: float(lacking[mask].mean()) for label, mask in held.items()}
        if not (mixed and share):
            continue
        worst_first = sorted(share, key=lambda label: -share[label])
        listed = (f"{label} {share[label]:.1%} of {held[label].sum()}" for label in worst_first)
        log.info("  %s: %s", task.name, ", ".join(list(listed)[:_LISTED_LABELS]))
        comparisons = 1 if len(held) == 2 and not task.multi_label else len(held)
        for label in worst_first:
            inside, outside = lacking[held[label]], lacking[~held[label]]
            if len(outside) and _lopsided(inside, outside, comparisons):
                warnings.append(
                    f"{inside.mean():.1%} of the rows whose {task.name} is '{label}', "
                    f"against {outside.mean():.1%} of the others"
                )
                break
    if warnings:
        log.warning(
            "Missing knowledge is lopsided: %s. Its absence can leak the label and flatter the scores. "
            "Fetch all of it from a model that refuses less.",
            "; ".join(warnings),
        )
    return shares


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
    from scipy.stats import fisher_exact

    table = [[side.sum(), (~side).sum()] for side in (high, low)]
    return bool(fisher_exact(table).pvalue < 0.05 / comparisons)
