"""Decision thresholds, chosen on dev rows and then applied to others."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from rct_jax.metrics.scored import Scored
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.metrics.scores import THRESHOLD, averages, by_label, score_labels, undefined


def tuned_scores(dev: Scored, test: Scored) -> dict[str, Any]:
    """For the tasks that have thresholds: those of two labels, and multi-label ones."""
    results = {}
    for own in test.by_task.values():
        held_out = dev.by_task.get(own.task.name)
        if held_out and (thresholds := tune(held_out)):
            predicted = _decide(own, thresholds)
            scores = score_labels(own.task, own.truth, predicted)
            named = {own.task.labels[index]: value for index, value in thresholds.items()}
            results[own.task.name] = {
                "thresholds": named,
                **scores,
                "rows": len(own.rows),
                "undefined": undefined(own.task, own.truth, predicted),
            }
    return results


def tune(dev: ScoredTask) -> dict[int, float]:
    """By label: the threshold with the best F1. Of equally good ones, the nearest to the default."""
    if dev.task.multi_label:
        return {index: _best(dev, index) for index in range(len(dev.task.labels))}
    return {} if dev.positive is None else {dev.positive: _best(dev, dev.positive)}


def _best(dev: ScoredTask, index: int) -> float:
    truth, scores = dev.truth[:, index], dev.scores[:, index].astype(float)
    if truth.all() or not truth.any():
        return THRESHOLD
    values = np.unique(scores)
    candidates = np.r_[THRESHOLD, values[0], (values[:-1] + values[1:]) / 2]
    missed, cleared = (np.searchsorted(np.sort(scores[side]), candidates) for side in (truth, ~truth))
    hits, false = truth.sum() - missed, (~truth).sum() - cleared
    counts: Float[np.ndarray, "candidates 3 labels"] = np.stack([hits, false, missed], 1)[..., None]
    if dev.task.multi_label:
        f1 = by_label(counts)["f1"][:, 0]
    else:
        other = np.stack([cleared, missed, false], 1)[..., None]
        f1 = averages(dev.task, np.concatenate([other, counts] if index else [counts, other], -1))["f1"]
    return float(min(candidates[f1 >= f1.max() - 1e-12], key=lambda value: abs(value - THRESHOLD)))


def _decide(own: ScoredTask, thresholds: dict[int, float]) -> Bool[np.ndarray, "rows labels"]:
    reached = own.scores[:, list(thresholds)].astype(float) >= np.array(list(thresholds.values()))
    return reached if own.task.multi_label else reached == (np.arange(2) == own.positive)
