"""`rct_jax.calibrate`, which the command of that name calls too."""

import logging
import os
from collections.abc import Mapping
from typing import Any

from rct_jax.errors import UserError
from rct_jax.inference.evaluation import dev_scores, labelled_rows, labels_of, say_left_out, score_rows
from rct_jax.inference.inputs import OpenRun
from rct_jax.io.cells import listing
from rct_jax.io.tables import Source
from rct_jax.metrics.thresholds import labels_named, threshold_for
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.thresholds import Calibration, read_aims, recalibrated, write_thresholds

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
    tasks, (stored, fits) = opened.manifest.tasks, read_aims(opened.folder)
    own, labels = labels_named(tasks, task or (tasks[0].name if len(tasks) == 1 else "toxic"))
    needed = tuple(one for one in tasks if one == own or (one.name in stored and not fits))
    if data is None:
        scored = dev_scores(opened, needed, None, " Give labelled rows with --data.")
    else:
        rows = labelled_rows(data, opened.layout, "dev")
        truth = labels_of(rows, needed, data)
        scored = score_rows(opened, list(opened.with_knowledge(rows)), needed, truth)
    say_left_out(scored)
    if own.name not in scored.by_task:
        reasons = "".join(f" {count} are left out, as {why}." for why, count in scored.reasons().items())
        raise UserError(
            f"No row is left with a label for {own.name}.{reasons} Give other labelled rows with --data."
        )
    stored = stored if fits else recalibrated(stored, scored)
    rows_of_task = scored.by_task[own.name]
    held = rows_of_task.names(rows_of_task.truth.sum(0) > 0)
    if len(labels) > 1 and held and (lacking := [label for label in labels if label not in held]):
        log.warning(f"No row has the {own.name} {listing(lacking)}, so their thresholds stay as they are.")
        labels = tuple(held)
    chosen = {label: threshold_for(rows_of_task, label, aim, value) for label in labels}
    kept = stored.get(own.name, {}) if own.multi_label else {}
    write_thresholds(opened.folder, stored | {own.name: kept | chosen})
    return {own.name: chosen}
