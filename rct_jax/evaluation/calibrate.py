"""`rct_jax.calibrate`, which the command of that name calls too."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import compress
from typing import Any

from rct_jax.errors import UserError
from rct_jax.inference.evaluation import (
    dev_rows,
    dev_scores,
    labelled_rows,
    labels_of,
    say_left_out,
    score_paths,
)
from rct_jax.inference.inputs import OpenRun
from rct_jax.inference.supply import check_reads_knowledge
from rct_jax.io.cells import listing
from rct_jax.io.tables import Source
from rct_jax.metrics.thresholds import labels_named, threshold_for
from rct_jax.metrics.unsure import DeferralBand, deciding_label
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.locate import local_run
from rct_jax.runs.thresholds import (
    Calibration,
    calibrated,
    calibration_of,
    read_aims,
    recalibrated,
    write_thresholds,
)
from rct_jax.runs.unsure import read_share, write_unsure
from rct_jax.schema import Example, Task

log = logging.getLogger(__name__)

_ADVICE = " Give labelled rows with --data."


def calibrate(
    run: str | os.PathLike[str],
    task: str | None = None,
    *,
    precision: float | None = None,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    ask: float | None = None,
    data: Source | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Calibration:
    """Choose thresholds and store them in the run. Without an aim, each gives its label the best F1.

    It returns, by task and label, the `threshold` and its rates with their 95% intervals, and under `ask`
    the range of scores. A model that reads knowledge gets a second threshold, under `text_only`, which meets
    the aim on texts that come without.

    Args:
        run: A run or export folder.
        task: A task, or `TASK.LABEL` for one label. By default `toxic`, or the run's only task.
        precision: Find as many as possible at this precision or more.
        recall: Raise as few false alarms as possible at this recall or more.
        false_positive_rate: Find as many as possible at this rate or less.
        ask: Store the range of text-only scores that holds this share of the rows, the least sure. The LLM is
            then asked only about texts in it. Without an aim beside it, the thresholds stay as they are.
        data: Labelled rows to choose on: a file, dicts or a data frame. By default the run's dev rows.
        settings: Settings by dotted name, as for `evaluate`.
    """
    aims = {"precision": precision, "recall": recall, "false_positive_rate": false_positive_rate}
    (aim, value), *further_aims = [pair for pair in aims.items() if pair[1] is not None] or [("f1", None)]
    if further_aims:
        raise UserError("Give only one of --precision, --recall and --false-positive-rate.")
    for name, share in (aims | {"ask": ask}).items():
        if share is not None and not 0 <= share <= 1:
            raise UserError(f"--{name.replace('_', '-')} must be a fraction from 0 to 1, not {share:g}.")
    opened = OpenRun(local_run(run), settings or {})
    if isinstance(opened.folder, BuiltIn):
        raise UserError(
            "The built-in detector is part of the package. Copy it with "
            "`rct-jax export builtin --out FOLDER`, and calibrate the copy."
        )
    check_reads_knowledge(opened.folder, settings or {})
    stored_band, _ = read_share(opened.folder)
    if ask is not None:
        opened.check_reads_knowledge()
        deciding_label(opened.manifest.tasks, task)
    rows = None if data is None else labelled_rows(data, opened.layout, "dev")
    result = _thresholds(opened, task, aim, value, rows, data) if ask is None or value is not None else {}
    if ask is not None:
        band, record = _unsure(opened, task, ask, rows)
        result.setdefault(band.task, {}).setdefault(band.label, {})["ask"] = record
    elif stored_band and stored_band.task in result:
        band, _ = _unsure(opened, stored_band.name, stored_band.share, rows)
        log.info(f"The range in which the LLM is asked moves too, to {band.low:.4g} to {band.high:.4g}.")
    return result


def _unsure(
    opened: OpenRun, name: str | None, share: float, rows: list[Example] | None
) -> tuple[DeferralBand, dict[str, Any]]:
    """Choose and store the range of scores in which the LLM is asked, and return it with its record.

    The choice takes no label and no knowledge. The model is too sure of its training texts, so those stay
    out.
    """
    rows = dev_rows(opened, _ADVICE) if rows is None else rows
    if opened.texts:
        rows = list(compress(rows, ~opened.texts.trained_on(rows)))
    tasks = calibrated(opened.folder, opened.manifest.tasks)
    scores = opened.detector.text_scores(rows)
    write_unsure(opened.folder, band := DeferralBand.least_sure(tasks, scores, name, share))
    counts = {"asked": int(band.holds(tasks, scores).sum()), "rows": len(rows)}
    return band, band.model_dump(include={"share", "low", "high"}) | counts


def _thresholds(
    opened: OpenRun,
    task_name: str | None,
    aim: str,
    value: float | None,
    rows: list[Example] | None,
    data: Source | None,
) -> Calibration:
    """Choose and store the thresholds of TASK or TASK.LABEL, and return their records."""
    tasks = opened.manifest.tasks
    stored, fits_weights = read_aims(opened.folder)
    task, labels = labels_named(tasks, task_name)
    needed = tuple(other for other in tasks if other == task or (other.name in stored and not fits_weights))
    if rows is None:
        dev = dev_scores(opened, needed, None, _ADVICE)
    else:
        truth = labels_of(rows, needed, data)
        dev = score_paths(opened, list(opened.with_knowledge(rows)), needed, truth)
    scored = dev.given
    say_left_out(scored)
    if task.name not in scored.by_task:
        reasons = "".join(
            f" {count} are left out, as {reason}." for reason, count in scored.reasons().items()
        )
        raise UserError(
            f"No row is left with a label for {task.name}.{reasons} Give other labelled rows with --data."
        )
    stored = stored if fits_weights else recalibrated(stored, dev)
    scored_task = scored.by_task[task.name]
    present = scored_task.names(scored_task.truth.sum(0) > 0)
    if len(labels) > 1 and present and (lacking := [label for label in labels if label not in present]):
        log.warning(f"No row has the {task.name} {listing(lacking)}, so their thresholds stay as they are.")
        labels = tuple(present)
    chosen = {label: calibration_of(dev, task.name, label, aim, value) for label in labels}
    if rows is not None and (lacking := [label for label in labels if "threshold" not in chosen[label]]):
        for label, record in _from_dev_rows(opened, task, lacking, aim, value).items():
            chosen[label] = record | chosen[label]
    if lacking := [label for label in labels if "threshold" not in chosen[label]]:
        log.warning(
            f"No rows with knowledge can speak for the {task.name} {listing(lacking)}, so the aim is set for "
            "texts without knowledge alone. Rows with knowledge keep the decision of training."
        )
    kept = stored.get(task.name, {}) if task.multi_label else {}
    write_thresholds(opened.folder, stored | {task.name: kept | chosen})
    return {task.name: {label: record.get("text_only", {}) | record for label, record in chosen.items()}}


def _from_dev_rows(
    opened: OpenRun, task: Task, labels: list[str], aim: str, value: float | None
) -> dict[str, dict[str, Any]]:
    """Return the records for rows with knowledge that the run's dev rows give, if those are at hand."""
    records = {}
    with suppress(UserError):
        informed = dev_scores(opened, (task,), None).given.rows_with_knowledge()
        for label in labels if task.name in informed.by_task else ():
            records[label] = threshold_for(informed.by_task[task.name], label, aim, value)
    if records:
        log.info("These rows lack knowledge, so the run's dev rows choose the threshold for rows with it.")
    return records
