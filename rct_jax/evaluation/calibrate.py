"""`rct_jax.calibrate`, which the command of that name calls too."""

import logging
import shlex
from collections.abc import Mapping
from contextlib import suppress
from itertools import compress
from typing import Any

from rct_jax.data.decisions import labels_named, with_thresholds
from rct_jax.data.formats.cells import listing
from rct_jax.data.formats.tables import Source
from rct_jax.data.tasks import as_names
from rct_jax.errors import UserError
from rct_jax.evaluation.evaluate import check_asks_llm, say_left_out
from rct_jax.evaluation.metrics.aims import calibration_of, recalibrated
from rct_jax.evaluation.metrics.thresholds import threshold_for
from rct_jax.evaluation.rows import dev_rows, labelled_rows, labels_of
from rct_jax.evaluation.scoring import dev_scores, score_paths
from rct_jax.inference.checked_knowledge import with_checked_knowledge
from rct_jax.inference.detector import Detector, Model, as_detector
from rct_jax.inference.model_info import ModelName
from rct_jax.knowledge.deferral import DeferralBand, deciding_label
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.deferral import read_stored_band, write_band
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import local_run
from rct_jax.runs.thresholds import Calibration, flat_thresholds, read_aims, write_thresholds
from rct_jax.schema import Example, Names, Task

log = logging.getLogger(__name__)

_ADVICE = " Give labelled rows with --data."


def calibrate(
    run: Model,
    task: str | None = None,
    *,
    precision: float | None = None,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    ask: float | None = None,
    data: Source | None = None,
    offensive_labels: Names | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Calibration:
    """Choose thresholds, and store them in the run. Without an aim, each gives its label the best F1.

    It returns, by task and label, the `threshold` and its rates with their 95% intervals, and under `ask`
    the range of scores. A model that reads knowledge gets a second threshold, under `text_only`, which meets
    the aim on texts that come without.

    Only a run or an export that is named by its folder stores them. A `Detector` decides by them from then
    on. For any other model, give them to `Detector.load` or `predict --threshold`.

    Args:
        run: A `Detector`, or the name of a run, an export or a Hugging Face classifier.
        task: A task, or `TASK.LABEL` for one label. By default `toxic`, or the run's only task.
        precision: Choose the threshold with the highest recall that has at least this precision.
        recall: Choose the threshold with the fewest false positives that has at least this recall.
        false_positive_rate: Choose the threshold with the highest recall that has at most this false-positive
            rate.
        ask: From now on, ask the LLM only about this share of the texts: those of which the model is least
            sure without knowledge. Given alone, it leaves the thresholds as they are.
        data: A file of labelled rows to choose on, or in Python dicts or a data frame. By default the run's
            dev rows.
        offensive_labels: The model's labels that count as toxic, where their names do not say. Write those of
            a run as `TASK.LABEL`.
        settings: Settings by dotted name, as for `evaluate`.
    """
    aims = {"precision": precision, "recall": recall, "false_positive_rate": false_positive_rate}
    (aim, value), *further_aims = [pair for pair in aims.items() if pair[1] is not None] or [("f1", None)]
    if further_aims:
        raise UserError("Give only one of --precision, --recall and --false-positive-rate.")
    for name, share in (aims | {"ask": ask}).items():
        if share is not None and not 0 <= share <= 1:
            raise UserError(f"--{name.replace('_', '-')} must be a fraction from 0 to 1, not {share:g}.")
    if isinstance(run, Detector) and offensive_labels is not None:
        raise UserError("A Detector is calibrated on its own tasks. Give offensive_labels to Detector.load.")
    detector = as_detector(run, settings, offensive_labels).in_bulk()
    folder = None if isinstance(run, Detector) or detector.offence else _folder_to_store_in(run)
    band = None
    if not detector.offence:
        band = read_stored_band(folder)[0] if folder else detector.band
    if ask is not None:
        check_asks_llm(detector)
        deciding_label(detector.uncalibrated_tasks, task)
        if detector.offence:
            raise UserError("--ask needs one of the run's own tasks. Leave out --offensive-labels.")
        if not (folder or isinstance(run, Detector)):
            raise UserError("--ask stores its range in a folder. Copy the model with `rct-jax export` first.")
    rows = None if data is None else labelled_rows(data, detector.layout, "dev")
    result: Calibration = {}
    chosen: Calibration = {}
    if ask is None or value is not None:
        chosen = _choose_thresholds(detector, folder, task, aim, value, rows, data)
        for name, records in chosen.items():
            result[name] = {label: record.get("text_only", {}) | record for label, record in records.items()}
        if folder is None:
            detector.tasks = with_thresholds(detector.tasks, flat_thresholds(chosen))
    if ask is not None:
        band, record = _choose_band(detector, folder, task, ask, rows)
        result.setdefault(band.task, {}).setdefault(band.label, {})["ask"] = record
    elif band and band.task in result:
        band, _ = _choose_band(detector, folder, band.name, band.share, rows)
        log.info(f"The range in which the LLM is asked moves too, to {band.low:.4g} to {band.high:.4g}.")
    if isinstance(run, Detector):
        run.tasks = detector.tasks
        if band:
            run.band = band
    elif folder is None:
        _say_how_to_use(chosen, offensive_labels)
    return result


def _folder_to_store_in(name: ModelName) -> RunFolder | None:
    """Return the user's run or export of this name. The package and Hugging Face's cache are not theirs."""
    folder = local_run(name)
    return folder if folder.started and not isinstance(folder, BuiltIn) else None


def _say_how_to_use(chosen: Calibration, offensive_labels: Names | None) -> None:
    flags = [] if offensive_labels is None else ["--offensive-labels", ",".join(as_names(offensive_labels))]
    for name, threshold in flat_thresholds(chosen).items():
        flags += ["--threshold", f"{name}={threshold:.6g}"]
    log.warning(
        "Nothing is stored: only a run or an export in a folder of yours keeps thresholds, for its own "
        f"tasks. Give predict {shlex.join(flags)}"
    )


def _choose_band(
    detector: Detector, folder: RunFolder | None, name: str | None, share: float, rows: list[Example] | None
) -> tuple[DeferralBand, dict[str, Any]]:
    """Choose the range of scores in which the LLM is asked, store it in any folder, and add its record.

    The choice takes no label and no knowledge. The model is too sure of its training texts, so those stay
    out.
    """
    rows = dev_rows(detector, _ADVICE) if rows is None else rows
    if texts := detector.info.texts:
        rows = list(compress(rows, ~texts.trained_on(rows)))
    tasks = detector.info.calibrated_tasks() if folder else detector.tasks
    scores = detector.text_scores(rows)
    band = DeferralBand.least_sure(tasks, scores, name, share)
    if folder:
        write_band(folder, band)
    counts = {"asked": int(band.holds(tasks, scores).sum()), "rows": len(rows)}
    return band, band.model_dump(include={"share", "low", "high"}) | counts


def _choose_thresholds(
    detector: Detector,
    folder: RunFolder | None,
    task_name: str | None,
    aim: str,
    value: float | None,
    rows: list[Example] | None,
    data: Source | None,
) -> Calibration:
    """Choose the thresholds of TASK or TASK.LABEL, store them in any folder, and return their records."""
    tasks = detector.uncalibrated_tasks
    stored, matches_weights = read_aims(folder) if folder else ({}, True)
    task, labels = labels_named(tasks, task_name)
    needed = tuple(
        other for other in tasks if other == task or (other.name in stored and not matches_weights)
    )
    if rows is None:
        dev = dev_scores(detector, needed, None, _ADVICE)
    else:
        truth = labels_of(rows, needed, data)
        dev = score_paths(detector, list(with_checked_knowledge(detector, rows, ask_all=True)), needed, truth)
    scored = dev.given
    say_left_out(scored)
    if task.name not in scored.by_task:
        reasons = "".join(
            f" {count} are left out, as {reason}." for reason, count in scored.reasons().items()
        )
        raise UserError(
            f"No row is left with a label for {task.name}.{reasons} Give other labelled rows with --data."
        )
    stored = stored if matches_weights else recalibrated(stored, dev)
    scored_task = scored.by_task[task.name]
    present = scored_task.names(scored_task.truth.sum(0) > 0)
    if len(labels) > 1 and present and (lacking := [label for label in labels if label not in present]):
        log.warning(f"No row has the {task.name} {listing(lacking)}, so their thresholds stay as they are.")
        labels = tuple(present)
    chosen = {label: calibration_of(dev, task.name, label, aim, value) for label in labels}
    if rows is not None and (lacking := [label for label in labels if "threshold" not in chosen[label]]):
        for label, record in _from_dev_rows(detector, task, lacking, aim, value).items():
            chosen[label] = record | chosen[label]
    if lacking := [label for label in labels if "threshold" not in chosen[label]]:
        log.warning(
            f"The rows with knowledge cannot calibrate the {task.name} {listing(lacking)}, so only texts "
            "without knowledge get a new threshold. Those with it keep the threshold of training."
        )
    if folder:
        kept = stored.get(task.name, {}) if task.multi_label else {}
        write_thresholds(folder, stored | {task.name: kept | chosen})
    return {task.name: chosen}


def _from_dev_rows(
    detector: Detector, task: Task, labels: list[str], aim: str, value: float | None
) -> dict[str, dict[str, Any]]:
    """Return the records for rows with knowledge that the run's dev rows give, if those are at hand."""
    records = {}
    with suppress(UserError):
        informed = dev_scores(detector, (task,), None).given.rows_with_knowledge()
        for label in labels if task.name in informed.by_task else ():
            records[label] = threshold_for(informed.by_task[task.name], label, aim, value)
    if records:
        log.info("These rows lack knowledge, so the run's dev rows choose the threshold for rows with it.")
    return records
