"""A run's scores on labelled rows."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rct_jax.config import DataConfig
from rct_jax.data.examples import read_examples, with_columns
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.labels import encode_labels
from rct_jax.data.references import corpus_at
from rct_jax.data.splits import Splits, load_splits, load_test
from rct_jax.errors import UserError, did_you_mean
from rct_jax.inference.inputs import OpenRun
from rct_jax.io.cells import is_blank, listing
from rct_jax.io.guard import guarding
from rct_jax.io.output import check_output, write_rows
from rct_jax.io.tables import Source
from rct_jax.knowledge.cache import cache_path
from rct_jax.metrics.details import details_of
from rct_jax.metrics.groups import groups_of, scores_by
from rct_jax.metrics.mistakes import mistakes
from rct_jax.metrics.scored import Scored
from rct_jax.metrics.thresholds import tuned_scores
from rct_jax.runs.locate import open_run
from rct_jax.runs.thresholds import calibrated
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
) -> dict[str, Any]:
    """What `rct-jax evaluate --json` prints.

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
    """
    opened = OpenRun(open_run(run), settings or {})
    chosen = calibrated(opened.folder, pick_tasks(opened.manifest.tasks, tasks))
    rows = rows_for(opened, data)
    check_output(errors)
    # All that can be refused comes before the model runs.
    labels = labels_of(rows, chosen, data)
    groups = {column: groups_of(rows, column, chosen) for column in as_names(by)}
    splits = own_splits(opened, needed=tune_thresholds) if details or tune_thresholds else None
    dev = dev_scores(opened, splits, chosen, batch_size) if splits and tune_thresholds else None
    rows = list(opened.with_knowledge(rows))
    if data is None:
        is_unchanged(opened, "test", rows)
    scored = score_rows(opened, rows, chosen, labels, batch_size)
    result = report(scored)
    if used := {task.name: dict(task.thresholds) for task in chosen if task.thresholds}:
        result["thresholds"] = used
    write_mistakes(errors, scored, rows)
    if details:
        if splits:
            _check_training_rows(opened, splits.train)
        own_dev = splits.dev if splits and opened.config.train.select_on == "dev" else []
        result |= details_of(scored, rows, splits.train + own_dev if splits else None)
    if groups:
        result["by"] = {column: scores_by(scored, own) for column, own in groups.items()}
    if dev:
        result["tuned"] = tuned_scores(dev, scored)
    return result


def write_mistakes(path: str | os.PathLike[str] | None, scored: Scored, rows: list[Example]) -> None:
    if path is not None:
        found = (with_columns(record, rows[row]) for row, record in mistakes(scored, rows))
        log.info(f"Wrote {write_rows(path, found)} mistakes to {os.fspath(path)}.")


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def pick_tasks(tasks: tuple[Task, ...], names: Names | None) -> tuple[Task, ...]:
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
    """The rows to score: those given, or the run's own test split."""
    if data is not None:
        return held_out_rows(data, opened.layout)
    own = opened.config.data
    if own.name is None and own.dir is None and own.test is None:
        raise UserError(f"The run {opened.folder.path} names no test file. Give labelled rows with --data.")
    return with_text(load_test(own))


def held_out_rows(data: Source, layout: DataConfig) -> list[Example]:
    """A corpus's test split, or all the rows of anything else."""
    if corpus := corpus_at(data, layout):
        return with_text(load_test(corpus))
    return with_text(read_examples(data, **layout.layout))


def labels_of(rows: list[Example], tasks: tuple[Task, ...], data: Source | None) -> Labels:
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
    """Whether one of the run's own splits, with its knowledge, is as it was in training. It warns if not."""
    manifest = opened.manifest
    with suppress(UserError):  # a label that the run does not know is a change too
        labels = encode_labels(rows, manifest.tasks)
        if fingerprint(rows, labels, manifest.knowledge) == manifest.data.get(split):
            return True
    trained = opened.folder.config().knowledge
    unfilled = manifest.knowledge and trained.model and opened.config.knowledge.cache is None
    advice = f" Its knowledge was filled in: give --knowledge.cache {cache_path(trained.cache)}"
    log.warning(f"The {split} split is not what it was when the run was trained.{advice if unfilled else ''}")
    return False


def score_rows(
    opened: OpenRun,
    rows: list[Example],
    tasks: tuple[Task, ...],
    labels: Labels,
    batch_size: int | None = None,
) -> Scored:
    manifest = opened.manifest
    scores = (
        opened.detector()
        .in_bulk()
        .scores(rows, batch_size=batch_size)[:, label_columns(manifest.tasks, tasks)]
    )
    with_knowledge = sum(row.knowledge is not None for row in rows) if manifest.knowledge else 0
    return Scored.of(tasks, rows, labels, scores, with_knowledge, opened.config.train.select_on)


def own_splits(opened: OpenRun, needed: bool, advice: str = "") -> Splits | None:
    select_on = opened.config.train.select_on
    if needed and select_on != "dev":
        raise UserError(
            f"Thresholds are tuned on dev rows only, and this run has none: it was chosen on test.{advice}"
        )
    try:
        return load_splits(opened.folder.config().data, select_on)
    except UserError as error:
        if needed:
            raise UserError(
                f"Thresholds are tuned on the run's dev rows, which cannot be read: {error}{advice}"
            ) from None
        log.warning(f"The overlap with the run's training rows is left out, as they cannot be read: {error}")
        return None


def _check_training_rows(opened: OpenRun, rows: list[Example]) -> None:
    """Rows that got an LLM's knowledge or unlabelled company cannot be known again from their file alone."""
    trained = opened.folder.config()
    if not (opened.manifest.knowledge and trained.knowledge.model) and trained.distill.unlabelled is None:
        is_unchanged(opened, "train", rows)


def dev_scores(opened: OpenRun, splits: Splits, tasks: tuple[Task, ...], batch_size: int | None) -> Scored:
    rows = list(opened.with_knowledge(with_text(splits.dev)))
    is_unchanged(opened, "dev", rows)
    return score_rows(opened, rows, tasks, encode_labels(rows, tasks), batch_size)


def with_text(examples: Iterable[Example]) -> list[Example]:
    """An empty text gets no prediction, so it cannot be scored."""
    rows = list(examples)
    if empty := [row for row in rows if is_blank(row.text)]:
        log.warning(f"Rows left unscored for an empty text: {len(empty)} (first: {empty[0].where}).")
    return [row for row in rows if not is_blank(row.text)]


def report(scored: Scored) -> dict[str, Any]:
    if scored.selected_on == "test":
        log.warning("This run's checkpoint was chosen on its test split, which flatters its scores there.")
    return {
        "rows": len(scored.ids),
        "rows_with_knowledge": scored.with_knowledge,
        "selected_on": scored.selected_on,
        "tasks": scored.summary(),
    }
