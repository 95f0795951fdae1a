"""One task's scores beyond F1: ranking, calibration and confusion."""

from typing import Any

import numpy as np

from rct_jax.analysis.resampling import intervals
from rct_jax.analysis.scored import ScoredTask
from rct_jax.metrics import by_label

BINS = 10


def task_details(own: ScoredTask) -> dict[str, Any]:
    each, areas = by_label(own.outcomes.sum(0)), _areas(own)
    labels = {
        label: {name: float(values[index]) for name, values in each.items()}
        | {"support": int(each["support"][index]), "auroc": areas[index]}
        for index, label in enumerate(own.task.labels)
    }
    ranked = [
        (area, each["support"][index])
        for index, area in enumerate(areas)
        if area is not None and own.task.labels[index] not in own.task.unscored
    ]
    return {
        "auroc": sum(a * n for a, n in ranked) / float(sum(n for _, n in ranked)) if ranked else None,
        "intervals": intervals(own),
        "calibration": calibration(own),
        "confusion": confusion(own),
        "labels": labels,
    }


def _areas(own: ScoredTask) -> list[float | None]:
    """Each label against the rest. None for a label that all rows have, or none."""
    from sklearn.metrics import roc_auc_score

    scores = own.scores.astype(float)
    if own.positive is not None:
        # Near 1 a float32 ties rows that the other label's score, near 0, still tells apart.
        logs = np.log(np.maximum(scores, 1e-300))
        scores = logs - logs[:, ::-1]
    return [
        float(roc_auc_score(truth, column)) if 0 < truth.sum() < len(truth) else None
        for truth, column in zip(own.truth.T, scores.T, strict=True)
    ]


def calibration(own: ScoredTask) -> dict[str, Any]:
    """How often decisions of each confidence are right. A multi-label row is a decision for each label."""
    scores, right = own.scores.astype(float), own.truth == own.predicted
    errors = np.square(scores - own.truth)
    if own.task.multi_label:
        confidence, right, brier = np.maximum(scores, 1 - scores).ravel(), right.ravel(), errors.mean()
    else:
        confidence, right = scores.max(1), right.all(1)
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
        label: dict(zip(kinds, (*counts, len(own.rows) - sum(counts)), strict=True))
        for label, counts in zip(labels, own.outcomes.sum(0).T.astype(int).tolist(), strict=True)
    }
