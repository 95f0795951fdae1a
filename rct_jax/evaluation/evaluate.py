"""`rct_jax.evaluate`, which the command of that name calls too."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rct_jax.data.examples import with_columns
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.data.formats.tables import Source
from rct_jax.data.references import corpus_at
from rct_jax.data.tasks import TOXIC, as_names, pick_tasks
from rct_jax.errors import UserError
from rct_jax.evaluation.metrics.asking import gain_of_asking
from rct_jax.evaluation.metrics.details import details_of
from rct_jax.evaluation.metrics.groups import groups_of, scores_by
from rct_jax.evaluation.metrics.mistakes import mistakes
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.metrics.thresholds import tuned_scores
from rct_jax.evaluation.rows import is_published, is_unchanged, labels_of, rows_for, training_data
from rct_jax.evaluation.scoring import dev_scores, score_rows
from rct_jax.inference.checked_knowledge import with_checked_knowledge
from rct_jax.inference.detector import Detector, Model, as_detector
from rct_jax.inference.score_cache import ScoreCache
from rct_jax.knowledge.deferral import deciding_label
from rct_jax.runs.texts import Texts
from rct_jax.runtime.guard import guarding
from rct_jax.schema import Example, Names, label_columns

log = logging.getLogger(__name__)


@guarding()
def evaluate(
    run: Model,
    data: Source | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
    tasks: Names | None = None,
    offensive_labels: Names | None = None,
    details: bool = False,
    by: Names = (),
    tune_thresholds: bool = False,
    errors: str | os.PathLike[str] | None = None,
    asking: bool = False,
) -> dict[str, Any]:
    """Score a model on labelled rows, and return what `rct-jax evaluate --json` prints.

    Args:
        run: A `Detector`, or the name of a run, an export or a Hugging Face classifier.
        data: The labelled rows: a file, a folder of splits, or a known corpus as NAME:FOLDER. Python also
            takes dicts or a data frame. By default the run's test split.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        batch_size: About how many rows to score at once. This bounds the memory, and changes no score.
        tasks: The tasks to score. By default all of a run's, and `toxic` for a classifier.
        offensive_labels: The model's labels that count as toxic, where their names do not say. Write those of
            a run as `TASK.LABEL`.
        details: Add intervals, calibration and error rates by group.
        by: Columns by whose values to break the scores down.
        tune_thresholds: Also report the scores at the thresholds that have the best F1 on the dev rows.
        errors: A file to list the mistakes in, most confident first.
        asking: Also report F1 against the share of texts that the LLM is asked about. That is the default
            after `calibrate --ask`.
    """
    # All that can be refused comes before the weights are read.
    detector = as_detector(run, settings, offensive_labels).in_bulk()
    scored_tasks = pick_tasks(detector.tasks, TOXIC.name if tasks is None and detector.offence else tasks)
    rows = rows_for(detector, data)
    check_output(errors)
    labels = labels_of(rows, scored_tasks, data)
    groups = {column: groups_of(rows, column, scored_tasks) for column in as_names(by)}
    band = detector.band
    is_band_scored = band and not detector.offence and band.task in (task.name for task in scored_tasks)
    shown_band = band if is_band_scored else None
    if asking and not shown_band:
        check_asks_llm(detector)
        deciding_label(scored_tasks, None)

    dev = dev_scores(detector, scored_tasks, batch_size, ask_all=False) if tune_thresholds else None
    cache = ScoreCache()
    rows = list(with_checked_knowledge(detector, rows, batch_size=batch_size, cache=cache))
    if data is None:
        is_unchanged(detector, "test", rows)
    scored = score_rows(detector, rows, scored_tasks, labels, batch_size, cache, as_decided=True)

    texts = detector.info.texts
    corpus = training_data(detector) if data is None else corpus_at(data, detector.layout)
    result = report(scored, is_published(corpus), texts)
    if band and (asked := [row for row in rows if row.reply]):
        result |= {"asked": len(asked), "unanswered": sum(row.knowledge is None for row in asked)}
    if asking or (shown_band and scored.with_knowledge):
        text_scores = detector.text_scores(rows, batch_size=batch_size, cache=cache)
        text_only = scored.without_knowledge(text_scores[:, label_columns(detector.tasks, scored_tasks)])
        has_knowledge = [row.knowledge is not None for row in rows]
        result["asking"] = gain_of_asking(text_only, scored, has_knowledge, shown_band)
    write_mistakes(errors, scored, rows)
    if details:
        result |= details_of(scored, rows, texts and texts.seen(rows))
    if groups:
        result["by"] = {column: scores_by(scored, column_groups) for column, column_groups in groups.items()}
    if dev:
        result["tuned"] = tuned_scores(dev, scored)
    return result


def evaluate_tool(
    name: Model,
    data: Source,
    *,
    offensive_labels: Names | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Call `evaluate` on the task `toxic` alone, which an export of another task derives from its labels.

    Args:
        name: A `Detector`, or the name or folder of a model.
        data: Labelled rows, as for `evaluate`.
        offensive_labels: The labels that mean toxic, where their names do not say.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        options: Further arguments of `evaluate`, such as `details`, `by` and `errors`.
    """
    detector = as_detector(name, settings, offensive_labels).with_toxic()
    return evaluate(detector, data, **{"tasks": TOXIC.name, **options})


def check_asks_llm(detector: Detector) -> None:
    """Raise a `UserError` if the model reads no knowledge."""
    if not detector.reads_knowledge:
        raise UserError(f"The model {detector.info.name} reads no knowledge, so it never asks an LLM.")


def write_mistakes(path: str | os.PathLike[str] | None, scored: Scored, rows: list[Example]) -> None:
    """Write the rows that the model got wrong to `path`, unless that is None.

    Mistakes in training rows are included, as there they point to wrong labels.
    """
    if path is not None:
        wrong = mistakes(replace(scored, trained_on=None), rows)
        records = (with_columns(record, rows[row]) for row, record in wrong)
        log.info(f"Wrote {write_rows(path, records)} mistakes to {os.fspath(path)}, counting each task.")


def report(scored: Scored, published: bool = False, texts: Texts | None = None) -> dict[str, Any]:
    """Return what `evaluate` prints. With `published`, add the scores with the training texts among them.

    `texts` are the texts that the model is known to have learned from.
    """
    if scored.selected_on == "test":
        log.warning("This run's checkpoint was chosen on its test split, which flatters its scores there.")
    say_left_out(scored)
    trained_count = None if scored.trained_on is None else int(scored.trained_on.sum())
    result: dict[str, Any] = {
        "rows": scored.count,
        "rows_with_knowledge": scored.with_knowledge,
        "left_out": {
            "trained_on": trained_count,
            "unreadable": 0 if scored.unanswered is None else int(scored.unanswered.sum()),
            "unlabelled": int(scored.unlabelled.sum()),
        },
        "selected_on": scored.selected_on,
        "tasks": scored.summary(),
    }
    if texts is not None and not texts.complete:
        log.info("The run stems from a model whose training texts are not known, so those are not left out.")
        result["left_out"] |= {"trained_on": None, "known_trained_on": trained_count}
    if published and trained_count:
        all_rows = replace(scored, trained_on=None)
        result["published"] = {"rows": all_rows.count, "tasks": all_rows.summary()}
    if thresholds := {
        name: dict(scored_task.task.thresholds)
        for name, scored_task in scored.by_task.items()
        if scored_task.task.thresholds
    }:
        result["thresholds"] = thresholds
    if text_thresholds := {
        name: dict(scored_task.task.text_thresholds)
        for name, scored_task in scored.by_task.items()
        if scored_task.task.text_thresholds
    }:
        result["text_thresholds"] = text_thresholds
    return result


def say_left_out(scored: Scored) -> None:
    """Log how many rows are left out of the scores, for each reason."""
    for reason, count in scored.reasons().items():
        log.info(f"{count} of {len(scored.ids)} rows are left out, as {reason}.")
