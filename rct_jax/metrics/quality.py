"""One task's scores beyond F1: ranking, calibration and confusion."""

from typing import Any

import numpy as np

from rct_jax.metrics.resampling import intervals
from rct_jax.metrics.scored_task import ScoredTask

BINS = 10


def task_details(own: ScoredTask) -> dict[str, Any]:
    return {
        "auroc": own.auroc,
        "intervals": intervals(own),
        "calibration": calibration(own),
        "confusion": confusion(own),
        "labels": {label: own.of_label(index) for index, label in enumerate(own.task.labels)},
    }


def calibration(own: ScoredTask) -> dict[str, Any]:
    """How often decisions of each confidence are right. A multi-label row is a decision for each label."""
    scores = own.scores.astype(float)
    right = own.truth == own.predicted
    errors = np.square(scores - own.truth)
    if own.task.multi_label:
        confidence = np.maximum(scores, 1 - scores)[own.known]
        right = right[own.known]
        brier = errors[own.known].mean()
    else:
        confidence = scores.max(1)
        right = right.all(1)
        brier = errors.sum(1).mean() if own.positive is None else errors[:, own.positive].mean()
    places = np.minimum((confidence * BINS).astype(int), BINS - 1)
    bins = [
        {
            "from": place / BINS,
            "to": (place + 1) / BINS,
            "decisions": int((places == place).sum()),
            "confidence": float(confidence[places == place].mean()),
            "accuracy": float(right[places == place].mean()),
        }
        for place in np.unique(places).tolist()
    ]
    gap = sum(one["decisions"] * abs(one["confidence"] - one["accuracy"]) for one in bins)
    return {"ece": gap / len(confidence), "brier": float(brier), "bins": bins}


def confusion(own: ScoredTask) -> dict[str, dict[str, int]]:
    """Rows by true and then predicted label; for a multi-label task, by label and then outcome."""
    labels = own.task.labels
    if not own.task.multi_label:
        matrix = own.truth.T.astype(int) @ own.predicted
        return {
            label: dict(zip(labels, row, strict=True))
            for label, row in zip(labels, matrix.tolist(), strict=True)
        }
    kinds = ("true_positive", "false_positive", "false_negative", "true_negative")
    return {
        label: dict(zip(kinds, (*counts, int(known.sum()) - sum(counts)), strict=True))
        for label, counts, known in zip(
            labels, own.outcomes.sum(0).T.astype(int).tolist(), own.known.T, strict=True
        )
    }
