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
    """Predictions with the model's intermediates added, one record for each text.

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
    given = iter(
        opened.read(data) if data is not None else given_examples([] if texts is None else texts, knowledge)
    )
    rows = list(islice(given, limit))
    if left_out := sum(1 for _ in given):
        log.warning(
            f"Only the first {limit} of {limit + left_out} rows are explained. Raise --limit for more."
        )
    rows = list(opened.with_knowledge(rows))
    model = first_model(opened.folder)
    runtime = resolve_and_log_dtype(opened.config.runtime)
    tasks = calibrated(opened.folder, model.tasks)
    backend = ModelBackend(model, Compute.of(runtime), Devices.local())
    read = backend.tokenize(rows, TruncationStats())
    records = _explained(backend, rows, read, tasks, batch_size)
    if opened.folder.fallback:
        fallback = Fallback(opened.folder.fallback, runtime, Devices.local())
        unscored = [at for at, record in enumerate(records) if record["unscored"]]
        taken = fallback.takes(rows, read, unscored, backend.tokenizer.reader)
        for at in unscored:
            records[at] = _unscored(rows[at], read.languages[at], read.reasons[at])
        if foreign := [rows[at] for at in taken]:
            again = fallback.tokenize(foreign, backend.tokenizer.reader)
            explained = _explained(fallback.backend, foreign, again, tasks, batch_size)
            for at, record in zip(taken, explained, strict=True):
                records[at] = record
    tally = TruncationStats()
    tally.count_reasons([record["unscored"] for record in records])
    tally.report(backend.max_length)
    if output is not None:
        name = (
            opened.folder.name if isinstance(opened.folder, BuiltIn) else opened.folder.path.absolute().name
        )
        write_explanation_page(output, records, model.spec, name, left_out)
    return records


def _explained(
    backend: ModelBackend,
    rows: list[Example],
    read: Windowed,
    tasks: tuple[Task, ...],
    batch_size: int | None,
) -> list[dict[str, Any]]:
    """Return the record of each row under one model."""
    backend.scorer.bulk = True  # a text is scored once for each of its words
    traces = list(zip(rows, read.languages, trace(backend, rows, read, batch_size), strict=True))
    texts = [row.text[_span(found)] for row, _, found in traces if not isinstance(found, str)]
    words = attribute(backend, texts, batch_size)
    return [
        _unscored(row, language, found)
        if isinstance(found, str)
        else _record(row, language, found, next(words), tasks)
        for row, language, found in traces
    ]


def _span(own: Trace) -> slice:
    return slice(own.window["start"], own.window["end"]) if own.window else slice(0, None)


def _unscored(row: Example, language: str | None, reason: str | None) -> dict[str, Any]:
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
    row: Example, language: str | None, own: Trace, words: Attribution, tasks: tuple[Task, ...]
) -> dict[str, Any]:
    sides = {name: side for name, side in (("text", own.text), ("knowledge", own.knowledge)) if side}
    tokens = {name: [piece._asdict() for piece in side.pieces] for name, side in sides.items()}
    for token, categories in zip(tokens["text"], own.marks, strict=False):
        token["categories"] = categories
    results = {}
    for index, (task, part) in enumerate(zip(tasks, label_slices(tasks), strict=True)):
        both, text, knowledge = (
            None if scores is None else task_predictions(task, scores[None, part], np.array([text_only]))[0]
            for scores, text_only in zip(
                own.decision[:3], ("knowledge" not in sides, True, False), strict=True
            )
        )
        results[task.name] = {
            **(both or {}),
            "without_knowledge": text,
            "knowledge_alone": knowledge,
            "attributions": dict(zip(task.labels, words.values[:, part].T.tolist(), strict=True)),
            "gates": {
                name: [level[:, index].tolist() for level in side.gates]
                for name, side in sides.items()
                if side.gates
            },
            "plan": None if own.decision.plan is None else own.decision.plan[index].tolist(),
        }
    spans = [(_span(own).start + start, _span(own).start + end) for start, end in words.spans]
    return _unscored(row, language, None) | {
        "window": own.window,
        "words": [{"text": row.text[start:end], "start": start, "end": end} for start, end in spans],
        "used_knowledge": "knowledge" in sides,
        "tokens": tokens,
        "tasks": results,
    }
