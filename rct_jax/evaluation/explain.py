"""`rct_jax.explain`, which the command of that name calls too."""

import logging
import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from rct_jax.data.examples import given_examples, read_examples
from rct_jax.data.formats.tables import Source
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.windows import EMPTY
from rct_jax.errors import UserError
from rct_jax.evaluation.report.pages import check_page, write_explanation_page
from rct_jax.inference.attribution import Attribution, attribute
from rct_jax.inference.backends import ModelBackend
from rct_jax.inference.checked_knowledge import with_checked_knowledge
from rct_jax.inference.detector import Detector, Model, ScoredPart, as_detector
from rct_jax.inference.records import task_predictions
from rct_jax.inference.tracing import Trace, trace, trace_scores
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.scoring import Batching
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.guard import guarding
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Names, Task, label_slices

log = logging.getLogger(__name__)


@guarding()
def explain(
    run: Model = None,
    texts: str | Iterable[str] | None = None,
    knowledge: str | Iterable[str | None] | None = None,
    *,
    data: Source | None = None,
    output: str | os.PathLike[str] | None = None,
    limit: int = 100,
    offensive_labels: Names | None = None,
    settings: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
) -> list[dict[str, Any]]:
    """Return predictions with the model's intermediates added, one record for each text.

    Args:
        run: A `Detector`, or a run or a Hugging Face classifier by name. By default the built-in detector.
        texts: The texts.
        knowledge: An analysis, or None, for each text.
        data: A file, dicts or a data frame, in place of `texts`.
        output: An HTML file to write the page to.
        limit: The most rows to explain.
        offensive_labels: The model's labels that count as toxic, where their names do not say. Write those of
            a run as `TASK.LABEL`.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        batch_size: About how many rows to score at once. This bounds the memory, and changes no score.
    """
    if (texts is None) == (data is None) or (data is not None and knowledge is not None):
        raise UserError("Give either texts, with their knowledge, or data.")
    if limit < 1:
        raise UserError(f"--limit must be at least 1, not {limit}.")
    if output is not None:
        check_page(output)
    prepare()
    local_devices = list(Devices.local().mesh.devices.flat)
    detector = as_detector(run, settings, offensive_labels, devices=local_devices)
    if data is None:
        examples = iter(given_examples([] if texts is None else texts, knowledge))
    else:
        examples = iter(read_examples(data, **detector.layout.layout))
    rows = list(islice(examples, limit))
    if left_out := sum(1 for _ in examples):
        log.warning(
            f"Only the first {limit} of {limit + left_out} rows are explained. Raise --limit for more."
        )
    rows = list(with_checked_knowledge(detector, rows, ask_all=True))
    backend = detector.backend
    stats = TruncationStats()
    windowed = backend.tokenize(rows, TruncationStats())
    by_row = dict[int, dict[str, Any]]()
    for part in detector.in_bulk().score_chunk(rows, windowed, stats, batch_size):
        part_records = _explained(detector, part, [rows[row] for row in part.rows], batch_size)
        by_row.update(zip(part.rows, part_records, strict=True))
    records = list(by_row.values())
    stats.report(backend.max_length)
    if output is not None:
        write_explanation_page(output, records, shown_spec(detector), detector.info.title, left_out)
    return records


def shown_spec(detector: Detector) -> ModelSpec | None:
    """Return the spec of a model whose inner values a page shows, or None if it shows words and scores."""
    backend = detector.backend
    return backend.spec if isinstance(backend, ModelBackend) and not detector.offence else None


def _explained(
    detector: Detector, part: ScoredPart, rows: list[Example], batch_size: int | None
) -> list[dict[str, Any]]:
    """Return the record of each row that one of the detector's models has scored."""
    tasks = detector.tasks
    batching = Batching(batch_size, bulk=True)  # a text is scored once for each of its words
    if isinstance(part.backend, ModelBackend) and not detector.offence:
        traces = trace(part.backend, rows, part.windowed, batching)
    else:
        traces = trace_scores(part.windowed, part.deciding_lines, part.scores)
    texts = [
        row.text[_span(row_trace)]
        for row, row_trace in zip(rows, traces, strict=True)
        if isinstance(row_trace, Trace)
    ]
    attributions = attribute(
        part.backend, texts, lambda table: detector.in_tasks(part.backend.scores(table, batching))
    )
    records = []
    for row, language, row_trace in zip(rows, part.windowed.languages, traces, strict=True):
        if isinstance(row_trace, str):
            records.append(_unscored(row, language, row_trace))
            continue
        records.append(_record(row, language, row_trace, next(attributions), tasks))
        if detector.offence and detector.offence.label_decides(tasks):
            detector.offence.relabel(records[-1]["tasks"])
    return records


def _span(row_trace: Trace) -> slice:
    """Return the slice of the row's text that decided: its window, or else the whole text."""
    return slice(row_trace.window["start"], row_trace.window["end"]) if row_trace.window else slice(0, None)


def _unscored(row: Example, language: str | None, reason: str | None) -> dict[str, Any]:
    """Return the record of a row that has no scores. `_record` fills it in for a row that has them."""
    record = {"id": row.id, "text": row.text, "language": language, "knowledge": row.knowledge}
    marks = {
        "empty": reason == EMPTY,
        "unscored": reason,
        "window": None,
        "used_knowledge": False,
        "truncated": False,
    }
    return record | marks | {"tokens": {}, "words": [], "tasks": {}}


def _record(
    row: Example, language: str | None, row_trace: Trace, attribution: Attribution, tasks: tuple[Task, ...]
) -> dict[str, Any]:
    """Return a scored row's record: its tokens, and each task's predictions and intermediates."""
    sides = {
        name: side for name, side in (("text", row_trace.text), ("knowledge", row_trace.knowledge)) if side
    }
    tokens = {name: [piece._asdict() for piece in side.pieces] for name, side in sides.items()}
    for token, categories in zip(tokens["text"], row_trace.marks, strict=False):
        token["categories"] = categories
    results = {}
    for index, (task, columns) in enumerate(zip(tasks, label_slices(tasks), strict=True)):
        prediction, text_alone, knowledge_alone = (
            None
            if scores is None
            else task_predictions(task, scores[None, columns], np.array([text_only]))[0]
            for scores, text_only in zip(
                row_trace.decision[:3], ("knowledge" not in sides, True, False), strict=True
            )
        )
        results[task.name] = {
            **(prediction or {}),
            "without_knowledge": text_alone,
            "knowledge_alone": knowledge_alone,
            "attributions": dict(zip(task.labels, attribution.values[:, columns].T.tolist(), strict=True)),
            "gates": {
                name: [level[:, index].tolist() for level in side.gates]
                for name, side in sides.items()
                if side.gates
            },
            "plan": None if row_trace.decision.plan is None else row_trace.decision.plan[index].tolist(),
        }
    spans = [
        (_span(row_trace).start + start, _span(row_trace).start + end) for start, end in attribution.spans
    ]
    return _unscored(row, language, None) | {
        "window": row_trace.window,
        "words": [{"text": row.text[start:end], "start": start, "end": end} for start, end in spans],
        "used_knowledge": "knowledge" in sides,
        "tokens": tokens,
        "tasks": results,
    }
