"""`rct_jax.calibrate`, which the command of that name calls too."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from rct_jax.errors import UserError
from rct_jax.inference.evaluation import dev_scores, labels_of, own_splits, score_rows, with_text
from rct_jax.inference.inputs import OpenRun
from rct_jax.io.cells import listing
from rct_jax.io.tables import Source
from rct_jax.metrics.thresholds import labels_named, threshold_for
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.thresholds import Calibration, read_thresholds, write_thresholds

log = logging.getLogger(__name__)


def calibrate(
    run: str | os.PathLike[str],
    task: str | None = None,
    *,
    precision: float | None = None,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    data: Source | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Calibration:
    """Choose thresholds and store them in the run. Without an aim, each gives its label the best F1.

    It returns, by task and label, the `threshold` and its rates with their 95% intervals.

    Args:
        run: A run or export folder.
        task: A task, or `TASK.LABEL` for one label. By default `toxic`, or the run's only task.
        precision: Find as many as possible at this precision or more.
        recall: Raise as few false alarms as possible at this recall or more.
        false_positive_rate: Find as many as possible at this rate or less.
        data: Labelled rows to choose on: a file, dicts or a data frame. By default the run's dev rows.
        settings: Settings by dotted name, as for `evaluate`.
    """
    given = {"precision": precision, "recall": recall, "false_positive_rate": false_positive_rate}
    (aim, value), *further = [item for item in given.items() if item[1] is not None] or [("f1", None)]
    if further:
        raise UserError("Give only one of --precision, --recall and --false-positive-rate.")
    if value is not None and not 0 <= value <= 1:
        raise UserError(f"--{aim.replace('_', '-')} must be a fraction from 0 to 1, not {value:g}.")
    opened = OpenRun(RunFolder(run), settings or {})
    tasks, stored = opened.manifest.tasks, read_thresholds(opened.folder)
    own, labels = labels_named(tasks, task or (tasks[0].name if len(tasks) == 1 else "toxic"))
    if data is None:
        splits = own_splits(opened, needed=True, advice=" Give labelled rows with --data.")
        assert splits is not None
        scored = dev_scores(opened, splits, (own,), None)
    else:
        rows = with_text(opened.read(data))
        truth = labels_of(rows, (own,), data)
        scored = score_rows(opened, list(opened.with_knowledge(rows)), (own,), truth)
    if own.name not in scored.by_task:
        raise UserError(f"No dev row has a label for {own.name}. Give labelled rows with --data.")
    rows_of_task = scored.by_task[own.name]
    held = rows_of_task.names(rows_of_task.truth.sum(0) > 0)
    if len(labels) > 1 and held and (lacking := [label for label in labels if label not in held]):
        log.warning(f"No row has the {own.name} {listing(lacking)}, so their thresholds stay as they are.")
        labels = tuple(held)
    chosen = {label: threshold_for(rows_of_task, label, aim, value) for label in labels}
    kept = stored.get(own.name, {}) if own.multi_label else {}
    write_thresholds(opened.folder, stored | {own.name: kept | chosen})
    return {own.name: chosen}
