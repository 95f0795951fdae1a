"""An off-the-shelf Hugging Face classifier as the detector: the paper's "tool" rows."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rct_jax.chains.offence import load_detector
from rct_jax.config import Config, RuntimeConfig, apply_overrides
from rct_jax.data.tasks import TOXIC
from rct_jax.inference.evaluation import Names, as_names, held_out_rows, labels_of, report, write_mistakes
from rct_jax.io.guard import guarding
from rct_jax.io.output import check_output
from rct_jax.io.tables import Source
from rct_jax.metrics.details import details_of
from rct_jax.metrics.groups import groups_of, scores_by
from rct_jax.metrics.scored import Scored
from rct_jax.runtime.precision import announced
from rct_jax.schema import Example

log = logging.getLogger(__name__)


@guarding()
def evaluate_tool(
    name: str | os.PathLike[str],
    data: Source,
    *,
    offensive_labels: Names | None = None,
    settings: Mapping[str, Any] | None = None,
    details: bool = False,
    by: Names = (),
    errors: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """As `evaluate`, for a Hugging Face classifier on the task `toxic`.

    Args:
        name: Its name or folder.
        data: Labelled rows, as for `evaluate`.
        offensive_labels: The labels that mean toxic, where their names do not say.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        details: Add intervals and calibration.
        by: Columns by whose values to break the scores down.
        errors: A file to list the mistakes in.
    """
    config = apply_overrides(Config(), settings or {})
    rows = held_out_rows(data, config.data)
    groups = {column: groups_of(rows, column, [TOXIC]) for column in as_names(by)}
    check_output(errors)
    scored = score_tool(name, rows, offensive_labels, config.runtime, data)
    write_mistakes(errors, scored, rows)
    result = report(scored) | (details_of(scored, rows, None) if details else {})
    if groups:
        result["by"] = {column: scores_by(scored, own) for column, own in groups.items()}
    return result


def score_tool(
    name: str | os.PathLike[str],
    rows: list[Example],
    offensive_labels: str | Sequence[str] | None,
    runtime: RuntimeConfig,
    data: Source | None = None,
) -> Scored:
    labels = labels_of(rows, (TOXIC,), data)
    toxic = load_detector(name, offensive_labels, announced(runtime))([row.text for row in rows])
    return Scored.of((TOXIC,), rows, labels, np.stack([1 - toxic, toxic], 1))
