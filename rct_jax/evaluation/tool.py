"""An off-the-shelf Hugging Face classifier as the detector: the paper's "tool" rows."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rct_jax.chains.offence import OffenceDetector, load_detector
from rct_jax.config import Config, RuntimeConfig, apply_overrides
from rct_jax.data import offence
from rct_jax.data.labels import positive_label
from rct_jax.data.tasks import TOXIC
from rct_jax.encoders.classifier import read_spec
from rct_jax.inference.classifier import as_toxic, read_export
from rct_jax.inference.detector import open_detector
from rct_jax.inference.evaluation import Names, as_names, held_out_rows, labels_of, report, write_mistakes
from rct_jax.inference.supply import check_reads_knowledge
from rct_jax.io.guard import guarding
from rct_jax.io.output import check_output
from rct_jax.io.tables import Source
from rct_jax.metrics.details import details_of
from rct_jax.metrics.groups import groups_of, scores_by
from rct_jax.metrics.scored import Scored
from rct_jax.metrics.scores import THRESHOLD, decide
from rct_jax.runs.locate import find_run
from rct_jax.runtime.precision import resolve_and_log_dtype
from rct_jax.schema import Example, label_columns

log = logging.getLogger(__name__)

_MARGIN = 1e-6
"""A distance from the threshold that float32 keeps."""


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
    """Score a Hugging Face classifier on the task `toxic`, and return what `evaluate` does.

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
    check_reads_knowledge(os.fspath(name), settings or {})
    rows = held_out_rows(data, config.data)
    groups = {column: groups_of(rows, column, [TOXIC]) for column in as_names(by)}
    check_output(errors)
    scored = score_tool(name, rows, offensive_labels, config.runtime, data)
    write_mistakes(errors, scored, rows)
    result = report(scored) | (details_of(scored, rows, None) if details else {})
    if groups:
        result["by"] = {column: scores_by(scored, column_groups) for column, column_groups in groups.items()}
    return result


def score_tool(
    name: str | os.PathLike[str],
    rows: list[Example],
    offensive_labels: str | Sequence[str] | None,
    runtime: RuntimeConfig,
    data: Source | None = None,
) -> Scored:
    """Return a tool's scores on the task `toxic`. A row is toxic where it is given an offensive label."""
    labels = labels_of(rows, (TOXIC,), data)
    tool = _open_tool(name, offensive_labels, resolve_and_log_dtype(runtime))
    task = tool.task
    detector = tool.detector
    offensive = [task.labels.index(label) for label in tool.labels]
    texts = [Example(row.id, row.text) for row in rows]
    scores = detector.scores(texts)[:, label_columns(detector.tasks, (task,))].astype(float)
    toxic = scores[:, offensive].max(1) if task.multi_label else np.minimum(scores[:, offensive].sum(1), 1)
    toxic_task = as_toxic(task, offensive)
    if task.thresholds and not toxic_task.thresholds:
        # No one threshold on `toxic` decides as these do, so a score on the wrong side moves just across.
        flagged = decide(task, scores)[:, offensive].any(1)
        toxic = np.where(
            flagged, np.maximum(toxic, THRESHOLD + _MARGIN), np.minimum(toxic, THRESHOLD - _MARGIN)
        )
    return Scored.of((toxic_task,), rows, labels, np.stack([1 - toxic, toxic], 1))


def _open_tool(name: str | os.PathLike[str], labels: Names | None, runtime: RuntimeConfig) -> OffenceDetector:
    """Return the model with its offensive labels. Those of an export are labels of its run's task."""
    folder = os.path.expanduser(name)
    exported = None if find_run(name) else read_export(folder, read_spec(folder))
    if exported is None:
        return load_detector(name, labels, runtime)
    task = exported.task
    if labels is None and len(task.labels) == 2 and not task.multi_label:
        offensive = [positive_label(task)]
    else:
        offensive = offence.offensive_labels(task.labels, labels, task.multi_label, folder)
    return OffenceDetector(open_detector(folder, runtime), task, [task.labels[index] for index in offensive])
