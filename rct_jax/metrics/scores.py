"""Scores as the paper reports them: weighted by each label's support, over all labelled rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Shaped

from rct_jax.schema import Task

THRESHOLD = 0.5
MEASURES = ("precision", "recall", "f1", "macro_f1")
CRITERIA = {
    "auto": "score",
    "average_precision": "average precision",
    "f1": "F1",
    "macro_f1": "macro F1",
    "auroc": "AUROC",
    "loss": "loss",
}
"""What can choose a checkpoint, with its name in a sentence."""
Counts = Float[np.ndarray, "*samples 3 labels"]
"""True positives, false positives and false negatives."""


def decide(
    task: Task, scores: Float[np.ndarray, "rows labels"], text_only: Bool[np.ndarray, " rows"] | None = None
) -> Bool[np.ndarray, "rows labels"]:
    """Return the labels that these scores predict. Exclusive labels that reach their threshold come first.

    `text_only` marks the rows that were scored without knowledge.
    """
    if text_only is not None and task.text_thresholds:
        return np.where(text_only[:, None], decide(task.text_only(), scores), decide(task, scores))
    own = dict(task.thresholds)
    scores = scores.astype(float)
    if task.multi_label:
        return scores >= [own.get(label, THRESHOLD) for label in task.labels]
    for label, threshold in task.thresholds:
        column = scores[:, task.labels.index(label)]
        column += np.where(column >= threshold, 2, -2)
    return np.arange(len(task.labels)) == scores.argmax(-1, keepdims=True)


def outcomes(
    truth: Bool[np.ndarray, "rows labels"], predicted: Bool[np.ndarray, "rows labels"]
) -> Float[np.ndarray, "rows 3 labels"]:
    """Each row's share of the counts. Any sample of rows is scored by summing its shares."""
    return np.stack([truth & predicted, ~truth & predicted, truth & ~predicted], 1).astype(float)


def by_label(counts: Counts) -> dict[str, Float[np.ndarray, "*samples labels"]]:
    hits, false, missed = np.moveaxis(counts, -2, 0)
    return {
        "precision": _ratio(hits, hits + false),
        "recall": _ratio(hits, hits + missed),
        "f1": _ratio(2 * hits, 2 * hits + false + missed),
        "support": hits + missed,
    }


def averaged(task: Task) -> list[bool]:
    return [label not in task.unscored for label in task.labels]


def averages(task: Task, counts: Counts) -> dict[str, Float[np.ndarray, "*samples"]]:
    """Precision, recall and F1. Macro F1 averages the scored labels that are true or predicted anywhere."""
    counts = counts[..., averaged(task)]
    each = by_label(counts)
    support = each.pop("support")
    weighted = {name: _ratio((support * own).sum(-1), support.sum(-1)) for name, own in each.items()}
    return weighted | {"macro_f1": _ratio(each["f1"].sum(-1), counts.any(-2).sum(-1))}


def _ratio(part: Float[np.ndarray, "..."], whole: Shaped[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
    return part / np.where(whole > 0, whole, 1)


def score_labels(
    task: Task, truth: Bool[np.ndarray, "rows labels"], predicted: Bool[np.ndarray, "rows labels"]
) -> dict[str, float]:
    return {name: float(value) for name, value in averages(task, outcomes(truth, predicted).sum(0)).items()}


def undefined(
    task: Task, truth: Bool[np.ndarray, "rows labels"], predicted: Bool[np.ndarray, "rows labels"]
) -> list[str]:
    """The averages that divide nothing by nothing. As in scikit-learn, their value is 0."""
    true, chosen = (side[:, averaged(task)].any(0) for side in (truth, predicted))
    defined = (true & chosen).any(), true.any(), true.any(), (true | chosen).any()
    return [name for name, held in zip(MEASURES, defined, strict=True) if not held]


def shown(scores: Mapping[str, Any], name: str) -> float | str:
    """One of a record's scores, for a table."""
    return "n/a" if scores[name] is None or name in scores.get("undefined", ()) else scores[name]


def score_task(
    task: Task, truth: Shaped[np.ndarray, "rows labels"], scores: Float[np.ndarray, "rows labels"]
) -> dict[str, float]:
    return score_labels(task, truth > 0.5, decide(task, scores))
