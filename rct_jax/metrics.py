"""Scores as the paper reports them: weighted by each label's support, over all labelled rows."""

import numpy as np
from jaxtyping import Bool, Float, Shaped

from rct_jax.schema import Labels, Task, label_slices

THRESHOLD = 0.5


def decide(task: Task, scores: Float[np.ndarray, "rows labels"]) -> Bool[np.ndarray, "rows labels"]:
    """The labels that these scores predict."""
    if task.multi_label:
        return scores >= THRESHOLD
    return np.arange(len(task.labels)) == scores.argmax(-1, keepdims=True)


def score_task(
    task: Task, truth: Shaped[np.ndarray, "rows labels"], scores: Float[np.ndarray, "rows labels"]
) -> dict[str, float]:
    """Precision, recall and F1. Macro F1 averages the scored labels that are true or predicted anywhere."""
    from sklearn.metrics import precision_recall_fscore_support

    actual, predicted = truth > 0.5, decide(task, scores)
    scored = [
        index
        for index, label in enumerate(task.labels)
        if label not in task.unscored and (actual[:, index].any() or predicted[:, index].any())
    ]
    if not scored:
        return dict.fromkeys(("precision", "recall", "f1", "macro_f1"), 0.0)
    # A spare column keeps scikit-learn from reading a task of one label as a binary one.
    actual, predicted = (np.pad(matrix, ((0, 0), (0, 1))) for matrix in (actual, predicted))
    precision, recall, f1, support = precision_recall_fscore_support(
        actual, predicted, labels=scored, average=None, zero_division=0
    )
    weights = support / max(support.sum(), 1)
    return {
        "precision": float(weights @ precision),
        "recall": float(weights @ recall),
        "f1": float(weights @ f1),
        "macro_f1": float(f1.mean()),
    }


def score_tasks(
    tasks: tuple[Task, ...], labels: Labels, scores: Float[np.ndarray, "rows labels"]
) -> dict[str, dict[str, float]]:
    """The scores of each task that has labelled rows, and the number of those."""
    return {
        task.name: {
            **score_task(task, labels.values[known, part], scores[known, part]),
            "rows": int(known.sum()),
        }
        for task, part, known in zip(tasks, label_slices(tasks), labels.known.T, strict=True)
        if known.any()
    }
