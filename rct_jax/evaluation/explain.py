"""`rct_jax.explain`, which the command of that name calls too."""

import logging
import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from rct_jax.data.examples import given_examples
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.verdicts import Windowed
from rct_jax.data.windows import EMPTY
from rct_jax.errors import UserError
from rct_jax.inference.attribution import Attribution, attribute
from rct_jax.inference.backends import ModelBackend
from rct_jax.inference.fallback import Fallback, first_model
from rct_jax.inference.inputs import OpenRun
from rct_jax.inference.records import task_predictions
from rct_jax.inference.supply import check_reads_knowledge
from rct_jax.inference.tracing import Trace, trace
from rct_jax.io.guard import guarding
from rct_jax.io.tables import Source
from rct_jax.nn.compute import Compute
from rct_jax.report.pages import check_page, write_explanation_page
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.locate import open_run
from rct_jax.runs.thresholds import calibrated
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import resolve_and_log_dtype
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Task, label_slices

log = logging.getLogger(__name__)


@guarding()
def explain(
    run: str | os.PathLike[str] | None = None,
    texts: str | Iterable[str] | None = None,
    knowledge: str | Iterable[str | None] | None = None,
    *,
    data: Source | None = None,
    output: str | os.PathLike[str] | None = None,
    limit: int = 100,
    settings: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
) -> list[dict[str, Any]]:
    """Return predictions with the model's intermediates added, one record for each text.

    Args:
        run: A run folder. By default the built-in detector.
        texts: The texts.
        knowledge: An analysis, or None, for each text.
        data: A file, dicts or a data frame, in place of `texts`.
        output: An HTML file to write the page to.
        limit: Explain only so many rows.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
        batch_size: About how many rows to score at once. It changes no score.
    """
    if (texts is None) == (data is None) or (data is not None and knowledge is not None):
        raise UserError("Give either texts, with their knowledge, or data.")
    if limit < 1:
        raise UserError(f"--limit must be at least 1, not {limit}.")
    if output is not None:
        check_page(output)
    prepare()
    opened = OpenRun(open_run(run), settings or {})
    check_reads_knowledge(opened.folder, settings or {})
    examples = iter(
        opened.read(data) if data is not None else given_examples([] if texts is None else texts, knowledge)
    )
    rows = list(islice(examples, limit))
    if left_out := sum(1 for _ in examples):
        log.warning(
            f"Only the first {limit} of {limit + left_out} rows are explained. Raise --limit for more."
        )
    rows = list(opened.with_knowledge(rows))
    model = first_model(opened.folder)
    runtime = resolve_and_log_dtype(opened.config.runtime)
    tasks = calibrated(opened.folder, model.tasks)
    backend = ModelBackend(model, Compute.of(runtime), Devices.local())
    windowed = backend.tokenize(rows, TruncationStats())
    records = _explained(backend, rows, windowed, tasks, batch_size)
    if opened.folder.fallback:
        fallback = Fallback(opened.folder.fallback, runtime, Devices.local())
        unscored = [index for index, record in enumerate(records) if record["unscored"]]
        taken = fallback.takes(rows, windowed, unscored, backend.tokenizer.reader)
        for index in unscored:
            records[index] = _unscored(rows[index], windowed.languages[index], windowed.reasons[index])
        if foreign := [rows[index] for index in taken]:
            foreign_windowed = fallback.tokenize(foreign, backend.tokenizer.reader)
            explained = _explained(fallback.backend, foreign, foreign_windowed, tasks, batch_size)
            for index, record in zip(taken, explained, strict=True):
                records[index] = record
    stats = TruncationStats()
    stats.count_reasons([record["unscored"] for record in records])
    stats.report(backend.max_length)
    if output is not None:
        name = (
            opened.folder.name if isinstance(opened.folder, BuiltIn) else opened.folder.path.absolute().name
        )
        write_explanation_page(output, records, model.spec, name, left_out)
    return records


def _explained(
    backend: ModelBackend,
    rows: list[Example],
    windowed: Windowed,
    tasks: tuple[Task, ...],
    batch_size: int | None,
) -> list[dict[str, Any]]:
    """Return the record of each row under one model."""
    backend.scorer.bulk = True  # a text is scored once for each of its words
    traces = list(zip(rows, windowed.languages, trace(backend, rows, windowed, batch_size), strict=True))
    texts = [row.text[_span(row_trace)] for row, _, row_trace in traces if not isinstance(row_trace, str)]
    attributions = attribute(backend, texts, batch_size)
    return [
        _unscored(row, language, row_trace)
        if isinstance(row_trace, str)
        else _record(row, language, row_trace, next(attributions), tasks)
        for row, language, row_trace in traces
    ]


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
