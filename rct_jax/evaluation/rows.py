"""The labelled rows on which a model is scored: a user's, or those of the run's own splits."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress

from rct_jax.config import DataConfig
from rct_jax.data.analyses import with_analyses
from rct_jax.data.corpora import find_corpus
from rct_jax.data.examples import read_examples
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.formats.cells import is_blank
from rct_jax.data.formats.tables import Source, name_of
from rct_jax.data.labels import encode_labels
from rct_jax.data.mapping import check_mapping
from rct_jax.data.references import corpus_at
from rct_jax.data.splits import load_splits, load_test, rows_of_split
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector
from rct_jax.knowledge.cache import cache_path
from rct_jax.knowledge.filling import was_passed_over
from rct_jax.schema import Example, Labels, Task

log = logging.getLogger(__name__)


def rows_for(detector: Detector, data: Source | None) -> list[Example]:
    """Return the rows to score: those of `data`, or else the run's own test split."""
    if data is not None:
        return held_out_rows(data, detector.layout)
    name = detector.info.name or "The model"
    if detector.info.run is None:
        raise UserError(f"{name} has no test split of its own. Give labelled rows with --data.")
    run_data = training_data(detector)
    if not (run_data.name or run_data.dir or run_data.test or run_data.train):
        raise UserError(f"The run {name} names no test file. Give labelled rows with --data.")
    return _checked(load_test(run_data), run_data, "the run's test split")


def training_data(detector: Detector) -> DataConfig:
    """Return the settings that read the run's own splits as in training, but for the user's changes."""
    kept = detector.config.data.model_dump(exclude={"columns", "labels", "cutoffs", "knowledge"})
    return detector.layout.model_copy(update=kept)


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
    rows = list(
        with_analyses(read_examples(data, **layout.layout), layout.knowledge, report_as=name_of(data))
    )
    check_mapping(rows, layout, name_of(data))
    return with_text(rows_of_split(rows, split, layout))


def dev_rows(detector: Detector, advice: str = "") -> list[Example]:
    """Return the run's dev rows, on which thresholds are tuned. `advice` is added to any error."""
    if detector.info.run is None:
        name = detector.info.name or "the model"
        raise UserError(f"Thresholds are tuned on a run's dev rows, and {name} is not a run.{advice}")
    stored = detector.info.config
    if stored.train.select_on != "dev":
        raise UserError(
            f"Thresholds are tuned on dev rows only, and this run has none: it was chosen on test.{advice}"
        )
    try:
        data = stored.data.model_copy(update={"knowledge": detector.layout.knowledge})
        splits = load_splits(data, tasks=stored.task_names)
    except UserError as error:
        raise UserError(
            f"Thresholds are tuned on the run's dev rows, which cannot be read: {error}{advice}"
        ) from None
    return with_text(splits.dev)


def with_text(examples: Iterable[Example]) -> list[Example]:
    """Return the rows that have a text, and warn of the others.

    An empty text gets no prediction, so it cannot be scored.
    """
    rows = list(examples)
    if empty := [row for row in rows if is_blank(row.text)]:
        log.warning(f"Rows left unscored for an empty text: {len(empty)} (first: {empty[0].where}).")
    return [row for row in rows if not is_blank(row.text)]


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


def is_unchanged(detector: Detector, split: str, rows: list[Example]) -> bool:
    """Return whether one of the run's own splits, with its knowledge, is as it was in training.

    A split that has changed gets a warning.
    """
    if any(map(was_passed_over, rows)):  # without all of its knowledge, that cannot be told
        return False
    assert detector.info.run is not None
    manifest = detector.info.run.manifest()
    with suppress(UserError):  # a label that the run does not know is a change too
        labels = encode_labels(rows, manifest.tasks)
        if fingerprint(rows, labels, manifest.knowledge) == manifest.data.get(split):
            return True
    trained_knowledge = detector.info.config.knowledge
    unfilled = manifest.knowledge and trained_knowledge.model and detector.config.knowledge.cache is None
    advice = f" Its knowledge was filled in: give --knowledge.cache {cache_path(trained_knowledge.cache)}"
    log.warning(f"The {split} split is not what it was when the run was trained.{advice if unfilled else ''}")
    return False
