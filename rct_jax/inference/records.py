"""Scores as the records that `predict` gives."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float

from rct_jax.data.verdicts import Scores, Windowed, leading
from rct_jax.data.windows import EMPTY
from rct_jax.metrics.scores import decide
from rct_jax.schema import Example, Prediction, Task, TaskPrediction, label_slices


def predictions_of(
    examples: Sequence[Example], read: Windowed, lines: Scores, tasks: tuple[Task, ...]
) -> Iterator[Prediction]:
    """Yield each row's record, from the scores of its lines."""
    chosen = read.deciding(lines, tasks)
    lead = leading(tasks)
    scores = read.scores(lines, tasks, chosen)
    knowledge = [*read.table.has_knowledge, False]
    truncated = [*read.table.truncated.tolist(), False]
    text_only = ~np.array(knowledge)[chosen[:, lead]]
    columns = [
        task_predictions(task, scores[:, part], text_only)
        for task, part in zip(tasks, label_slices(tasks), strict=True)
    ]
    rows = zip(examples, chosen[:, lead].tolist(), *columns, strict=True)
    for row, (example, line, *outcomes) in enumerate(rows):
        unscored = read.unscored(row, line)
        yield Prediction(
            id=example.id,
            text=example.text,
            language=read.languages[row],
            used_knowledge=knowledge[line],
            asked=example.reply is not None,
            unanswered=None if example.knowledge else example.reply,
            truncated=truncated[line],
            empty=unscored == EMPTY,
            unscored=unscored,
            window=read.window(row, line),
            tasks={
                task.name: _blank(task) if unscored else outcome
                for task, outcome in zip(tasks, outcomes, strict=True)
            },
        )


def task_predictions(
    task: Task, scores: Float[np.ndarray, "rows labels"], text_only: Bool[np.ndarray, " rows"]
) -> list[TaskPrediction]:
    outcomes: list[TaskPrediction] = []
    for row, chosen in zip(scores.tolist(), decide(task, scores, text_only).tolist(), strict=True):
        labels = [label for label, held in zip(task.labels, chosen, strict=True) if held]
        named = dict(zip(task.labels, row, strict=True))
        outcomes.append(
            {"labels": labels, "scores": named} if task.multi_label else {"label": labels[0], "scores": named}
        )
    return outcomes


def _blank(task: Task) -> TaskPrediction:
    return {"labels": [], "scores": {}} if task.multi_label else {"label": None, "scores": {}}
