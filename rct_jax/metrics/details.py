"""What `evaluate --details` adds to the scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from rct_jax.data.splits import text_key
from rct_jax.io.cells import find_column
from rct_jax.metrics.groups import error_rates, groups_of, scores_by
from rct_jax.metrics.quality import task_details
from rct_jax.metrics.scored import Scored
from rct_jax.schema import Example


def details_of(
    scored: Scored, rows: Sequence[Example], trained_on: Sequence[Example] | None
) -> dict[str, Any]:
    """`trained_on` is None where the detector's training and dev rows are not known."""
    has_targets = any(find_column(row.cells, "target") for row in rows)
    overlap = None
    if trained_on is not None:
        seen = also_in(rows, trained_on)
        overlap = {"rows": int(seen.sum()), "tasks_without": scored.subset(~seen).summary()}
    return {
        "details": {own.task.name: task_details(own) for own in scored.by_task.values()},
        **error_rates(scored),
        "groups": scores_by(scored, groups_of(rows, "target", scored.tasks)) if has_targets else {},
        "overlap": overlap,
    }


def also_in(rows: Sequence[Example], others: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
    """Which rows have a text of the others, apart from case and outer white space."""
    texts = {text_key(row.text) for row in others}
    return np.array([text_key(row.text) in texts for row in rows], bool)
