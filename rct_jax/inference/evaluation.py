"""A run's scores on labelled rows."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rct_jax.config import DataConfig
from rct_jax.data.corpora import find_corpus
from rct_jax.data.examples import read_examples, with_columns
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.labels import encode_labels
from rct_jax.data.mapping import check_mapping
from rct_jax.data.references import corpus_at
from rct_jax.data.splits import load_splits, load_test, rows_of_split
from rct_jax.errors import UserError, did_you_mean
from rct_jax.inference.detector import FirstLook
from rct_jax.inference.inputs import OpenRun
from rct_jax.inference.supply import TextScores, check_reads_knowledge
from rct_jax.io.cells import is_blank, listing
from rct_jax.io.guard import guarding
from rct_jax.io.output import check_output, write_rows
from rct_jax.io.tables import Source, name_of
from rct_jax.knowledge.cache import cache_path
from rct_jax.knowledge.filling import was_passed_over
from rct_jax.metrics.details import details_of
from rct_jax.metrics.groups import groups_of, scores_by
from rct_jax.metrics.mistakes import mistakes
from rct_jax.metrics.scored import Paths, Scored
from rct_jax.metrics.thresholds import tuned_scores
from rct_jax.metrics.unsure import deciding_label, gain_of_asking
from rct_jax.runs.locate import open_run
from rct_jax.runs.texts import Texts
from rct_jax.runs.thresholds import calibrated
from rct_jax.runs.unsure import read_unsure
from rct_jax.schema import Example, Labels, Task, label_columns

log = logging.getLogger(__name__)

Names = str | Sequence[str]


@guarding()
def evaluate(
    run: str | os.PathLike[str],
    data: Source | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
    tasks: Names | None = None,
    details: bool = False,
    by: Names = (),
    tune_thresholds: bool = False,
    errors: str | os.PathLike[str] | None = None,
    asking: bool = False,
) -> dict[str, Any]:
    """Score a run on labelled rows, and return what `rct-jax evaluate --json` prints.

    Args:
        run: A run folder.
        data: A file, a folder of splits, NAME:FOLDER, dicts or a data frame. By default the run's test split.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        batch_size: About how many rows to score at once. It changes no score.
        tasks: The tasks to score. By default all.
        details: Add intervals, calibration and error rates by group.
        by: Columns by whose values to break the scores down.
        tune_thresholds: Add the scores under thresholds chosen on the dev rows.
        errors: A file to list the mistakes in, most confident first.
        asking: Add F1 against the share of texts that get knowledge. A run with a stored range always has it.
    """
    opened = OpenRun(open_run(run), settings or {})
    check_reads_knowledge(opened.folder, settings or {})
    scored_tasks = calibrated(opened.folder, pick_tasks(opened.manifest.tasks, tasks))
    rows = rows_for(opened, data)
    check_output(errors)
    # All that can be refused comes before the model runs.
    labels = labels_of(rows, scored_tasks, data)
    groups = {column: groups_of(rows, column, scored_tasks) for column in as_names(by)}
    band = read_unsure(opened.folder)
    shown_band = band if band and band.task in (task.name for task in scored_tasks) else None
    if asking and not shown_band:
        opened.check_reads_knowledge()
        deciding_label(scored_tasks, None)
    first_look = FirstLook(opened.detector, batch_size)
    dev = dev_scores(opened, scored_tasks, batch_size, text_scores=first_look) if tune_thresholds else None
    rows = list(opened.with_knowledge(rows, first_look))
    if data is None:
        is_unchanged(opened, "test", rows)
    scored = score_rows(opened, rows, scored_tasks, labels, batch_size, first_look)
    published = is_published(opened.own_data if data is None else corpus_at(data, opened.layout))
    result = report(scored, published, opened.texts)
    if band and (asked := [row for row in rows if row.reply]):
        result |= {"asked": len(asked), "unanswered": sum(row.knowledge is None for row in asked)}
    if asking or (shown_band and scored.with_knowledge):
        text_only = scored.without_knowledge(
            first_look(rows)[:, label_columns(opened.manifest.tasks, scored_tasks)]
        )
        result["asking"] = gain_of_asking(
            text_only, scored, [row.knowledge is not None for row in rows], shown_band
        )
    write_mistakes(errors, scored, rows)
    if details:
        result |= details_of(scored, rows, opened.texts and opened.texts.seen(rows))
    if groups:
        result["by"] = {column: scores_by(scored, column_groups) for column, column_groups in groups.items()}
    if dev:
        result["tuned"] = tuned_scores(dev, scored)
    return result


def write_mistakes(path: str | os.PathLike[str] | None, scored: Scored, rows: list[Example]) -> None:
    """Write the rows that the model got wrong to `path`, unless that is None.

    Mistakes in training rows are included, as there they point to wrong labels.
    """
    if path is not None:
        wrong = mistakes(replace(scored, trained_on=None), rows)
        records = (with_columns(record, rows[row]) for row, record in wrong)
        log.info(f"Wrote {write_rows(path, records)} mistakes to {os.fspath(path)}.")


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def pick_tasks(tasks: tuple[Task, ...], names: Names | None) -> tuple[Task, ...]:
    """Return the named tasks in the run's order, or all for None. An unknown name is refused."""
    if names is None:
        return tasks
    known = [task.name for task in tasks]
    for name in as_names(names) or [""]:
        if name not in known:
            raise UserError(
                f"The run has no task '{name}', only {listing(known)}.{did_you_mean(name, known)}"
            )
    return tuple(task for task in tasks if task.name in as_names(names))


def rows_for(opened: OpenRun, data: Source | None) -> list[Example]:
    """Return the rows to score: those of `data`, or else the run's own test split."""
    if data is not None:
        return held_out_rows(data, opened.layout)
    run_data = opened.own_data
    if not (run_data.name or run_data.dir or run_data.test or run_data.train):
        raise UserError(f"The run {opened.folder.name} names no test file. Give labelled rows with --data.")
    return _checked(load_test(run_data), run_data, "the run's test split")


def held_out_rows(data: Source, layout: DataConfig) -> list[Example]:
    """Return the test split of a corpus, a folder or a table."""
    if (corpus := corpus_at(data, layout)) is None:
        return labelled_rows(data, layout, "test")
    return _checked(load_test(corpus), corpus, name_of(data))


def _checked(rows: list[Example], data: DataConfig, name: str) -> list[Example]:
    """Check the mapping of the rows' columns, and return the rows that have a text."""
    if data.test is not None or find_corpus(data.name) is None:  # a known corpus has its own columns
        check_mapping(rows, data, name)
    return with_text(rows)


def labelled_rows(data: Source, layout: DataConfig, split: str) -> list[Example]:
    """Return a table's rows of that split, or all of its rows if the table names no splits."""
    rows = list(read_examples(data, **layout.layout))
    check_mapping(rows, layout, name_of(data))
    return with_text(rows_of_split(rows, split, layout))


def is_published(data: DataConfig | None) -> bool:
    """Return whether the test split is that of a known corpus, on which others report scores."""
    return data is not None and data.name is not None and data.test is None


def labels_of(rows: list[Example], tasks: tuple[Task, ...], data: Source | None) -> Labels:
    """Return the rows' encoded labels, and refuse data in which no row has one."""
    try:
        labels = encode_labels(rows, tasks)
    except UserError as error:
        raise UserError(
            f"{error}{' To leave a task out, name the others with --tasks.' * (len(tasks) > 1)}"
        ) from None
    if not labels.known.any():
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else "The data"
        columns = ", ".join(task.name for task in tasks)
        raise UserError(f"{name} has no row with a text and a label in any of the columns {columns}.")
    return labels


def is_unchanged(opened: OpenRun, split: str, rows: list[Example]) -> bool:
    """Return whether one of the run's own splits, with its knowledge, is as it was in training.

    A split that has changed gets a warning.
    """
    if any(map(was_passed_over, rows)):  # without all of its knowledge, that cannot be told
        return False
    manifest = opened.manifest
    with suppress(UserError):  # a label that the run does not know is a change too
        labels = encode_labels(rows, manifest.tasks)
        if fingerprint(rows, labels, manifest.knowledge) == manifest.data.get(split):
            return True
    trained_knowledge = opened.folder.config().knowledge
    unfilled = manifest.knowledge and trained_knowledge.model and opened.config.knowledge.cache is None
    advice = f" Its knowledge was filled in: give --knowledge.cache {cache_path(trained_knowledge.cache)}"
    log.warning(f"The {split} split is not what it was when the run was trained.{advice if unfilled else ''}")
    return False


def score_rows(
    opened: OpenRun,
    rows: list[Example],
    tasks: tuple[Task, ...],
    labels: Labels,
    batch_size: int | None = None,
    look: FirstLook | None = None,
) -> Scored:
    """Return the rows' scores in these tasks, with their labels and which of them the run trained on."""
    manifest = opened.manifest
    scores = opened.detector.scores(rows, batch_size=batch_size, look=look)
    scores = scores[:, label_columns(manifest.tasks, tasks)]
    trained_on = opened.texts and opened.texts.trained_on(rows)
    if trained_on is None:
        log.info(
            f"{opened.folder.path} does not know its training texts, so none are left out of its scores."
        )
    return Scored.of(
        tasks, rows, labels, scores, manifest.knowledge, opened.config.train.select_on, trained_on
    )


def score_paths(
    opened: OpenRun,
    rows: list[Example],
    tasks: tuple[Task, ...],
    labels: Labels,
    batch_size: int | None = None,
) -> Paths:
    """Score the rows as they are, and also without their knowledge if the model reads that."""
    if not opened.manifest.knowledge:
        return Paths(score_rows(opened, rows, tasks, labels, batch_size))
    look = FirstLook(opened.detector, batch_size)
    text_scores = look(rows)
    scored = score_rows(opened, rows, tasks, labels, batch_size, look)
    return Paths(
        scored, scored.without_knowledge(text_scores[:, label_columns(opened.manifest.tasks, tasks)])
    )


def dev_rows(opened: OpenRun, advice: str = "") -> list[Example]:
    """Return the run's dev rows, on which thresholds are tuned. `advice` is added to any error."""
    if opened.config.train.select_on != "dev":
        raise UserError(
            f"Thresholds are tuned on dev rows only, and this run has none: it was chosen on test.{advice}"
        )
    try:
        stored = opened.folder.config()
        splits = load_splits(stored.data, tasks=stored.task_names)
    except UserError as error:
        raise UserError(
            f"Thresholds are tuned on the run's dev rows, which cannot be read: {error}{advice}"
        ) from None
    return with_text(splits.dev)


def dev_scores(
    opened: OpenRun,
    tasks: tuple[Task, ...],
    batch_size: int | None,
    advice: str = "",
    text_scores: TextScores | None = None,
) -> Paths:
    """Return the scores of the run's dev rows, with their knowledge and without it."""
    rows = list(opened.with_knowledge(dev_rows(opened, advice), text_scores))
    is_unchanged(opened, "dev", rows)
    return score_paths(opened, rows, tasks, encode_labels(rows, tasks), batch_size)


def with_text(examples: Iterable[Example]) -> list[Example]:
    """Return the rows that have a text, and warn of the others.

    An empty text gets no prediction, so it cannot be scored.
    """
    rows = list(examples)
    if empty := [row for row in rows if is_blank(row.text)]:
        log.warning(f"Rows left unscored for an empty text: {len(empty)} (first: {empty[0].where}).")
    return [row for row in rows if not is_blank(row.text)]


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
