"""Decision thresholds, chosen on dev rows and then applied to others."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from rct_jax.data.labels import positive_label
from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import listing
from rct_jax.metrics.resampling import rate
from rct_jax.metrics.scored import Paths, Scored
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.metrics.scores import THRESHOLD, averages, by_label, score_labels, undefined
from rct_jax.schema import Task

TEXT_ONLY = "@text_only"
"""Follows TASK.LABEL in the name of a threshold that is for rows without knowledge."""


def tuned_scores(dev: Paths, test: Scored) -> dict[str, Any]:
    """Return the test scores under the dev rows' best thresholds, for the tasks that have thresholds."""
    results = {}
    for name, scored in test.by_task.items():
        usual, text_only = (
            _tuned_labels(path.by_task.get(name) if path else None)
            for path in (dev.given.rows_with_knowledge(), dev.text_only)
        )
        if usual := usual or text_only:
            task = replace(
                scored.task, thresholds=tuple(usual.items()), text_thresholds=tuple(text_only.items())
            )
            predicted = replace(scored, task=task).predicted
            results[name] = {
                "thresholds": usual,
                **({"text_thresholds": text_only} if text_only else {}),
                **score_labels(task, scored.truth, predicted),
                "rows": len(scored.rows),
                "undefined": undefined(task, scored.truth, predicted),
            }
    return results


def _tuned_labels(dev: ScoredTask | None) -> dict[str, float]:
    return {dev.task.labels[index]: value for index, value in tune(dev).items()} if dev else {}


def tune(dev: ScoredTask) -> dict[int, float]:
    """By label: the threshold with the best F1. Of equally good ones, the nearest to the default."""
    if dev.task.multi_label:
        return {index: _best(dev, index) for index in range(len(dev.task.labels))}
    return {} if dev.positive is None else {dev.positive: _best(dev, dev.positive)}


def _best(dev: ScoredTask, index: int) -> float:
    truth, scores = dev.column(index)
    if truth.all() or not truth.any():
        return THRESHOLD
    candidates, hits, false = _curve(truth, scores)
    missed = truth.sum() - hits
    cleared = (~truth).sum() - false
    counts: Float[np.ndarray, "candidates 3 labels"] = np.stack([hits, false, missed], 1)[..., None]
    if dev.task.multi_label:
        f1 = by_label(counts)["f1"][:, 0]
    else:
        other = np.stack([cleared, missed, false], 1)[..., None]
        f1 = averages(dev.task, np.concatenate([other, counts] if index else [counts, other], -1))["f1"]
    return float(min(candidates[f1 >= f1.max() - 1e-12], key=lambda value: abs(value - THRESHOLD)))


def _curve(truth: Bool[np.ndarray, " rows"], scores: Float[np.ndarray, " rows"]) -> tuple[np.ndarray, ...]:
    """Every threshold that makes a difference, with the true and the false positives under each."""
    values = np.unique(scores)
    # Each lies clear of the scores, so that the rounding in another batch moves no row across it.
    candidates = np.r_[THRESHOLD, values[0] * 0.999, (values[:-1] + values[1:]) / 2]
    hits, false = (
        side.sum() - np.searchsorted(np.sort(scores[side]), candidates) for side in (truth, ~truth)
    )
    return candidates, hits, false


def threshold_for(
    dev: ScoredTask, label: str, aim: str, value: float | None, strict: bool = True
) -> dict[str, Any]:
    """The threshold that meets an aim for one label against the rest, with its rates on these rows.

    Unless it is `strict`, the nearest will do where none meets the aim.
    """
    index = dev.task.labels.index(label)
    name = f"{dev.task.name}.{label}"
    if dev.text_only is not None and dev.text_only.all():
        name += " in texts without knowledge"
    truth, scores = dev.column(index)
    positives = int(truth.sum())
    negatives = int((~truth).sum())
    if not (positives and negatives):
        raise UserError(f"{name} cannot be calibrated: {'all' if positives else 'none'} of the rows have it.")
    curve = _curve(truth, scores)
    candidates, hits, false = (array[curve[1] > 0] for array in curve)
    f1 = 2 * hits / (hits + false + positives)
    # Of the thresholds that meet the aim, the best has the most hits, or for recall the fewest false alarms.
    measure, gain = {
        "f1": (f1, f1),
        "precision": (hits / (hits + false), hits - false / (negatives + 1)),
        "recall": (hits / positives, hits / (positives + 1) - false),
        "false_positive_rate": (false / negatives, hits - false / (negatives + 1)),
    }[aim]
    lower = aim == "false_positive_rate"
    met = np.ones(len(f1), bool) if value is None else measure <= value if lower else measure >= value
    if not (met.any() or strict):
        met = measure == (measure.min() if lower else measure.max())
    if not met.any():
        raise UserError(
            f"No threshold that finds any {name} gives a {aim.replace('_', ' ')} of {value:g} on these "
            f"{len(truth)} rows. The best is "
            f"{measure.min() if lower else measure.max():.3f}. Nothing was stored."
        )
    best = np.flatnonzero(met & (gain >= gain[met].max() - 1e-12))
    at = best[np.abs(candidates[best] - THRESHOLD).argmin()]
    found = int(hits[at])
    wrong = int(false[at])
    return {
        "threshold": float(candidates[at]),
        "aim": {aim: value},
        "rows": len(truth),
        "f1": float(f1[at]),
        "precision": rate(found, found + wrong),
        "recall": rate(found, positives),
        "false_positive_rate": rate(wrong, negatives),
    }


def labels_named(tasks: tuple[Task, ...], name: str | None) -> tuple[Task, tuple[str, ...]]:
    """What TASK or TASK.LABEL stands for: the positive one of two labels, or each of a multi-label task.

    None is toxic, or the only task.
    """
    if name is None:
        name = tasks[0].name if len(tasks) == 1 else "toxic"
    choices = {f"{task.name}.{label}": (task, (label,)) for task in tasks for label in task.labels}
    task = next((task for task in tasks if task.name == name), None)
    if task is None:
        if name not in choices:
            names = [own.name for own in tasks]
            hint = did_you_mean(name, [*names, *choices])
            raise UserError(f"There is no task or label '{name}'. The tasks are {listing(names)}.{hint}")
        return choices[name]
    if task.multi_label:
        return task, task.labels
    if len(task.labels) > 2:
        raise UserError(f"{name} has {len(task.labels)} classes. Name one, such as {name}.{task.labels[-1]}.")
    return task, (task.labels[positive_label(task)],)


def with_thresholds(tasks: tuple[Task, ...], thresholds: Mapping[str, float]) -> tuple[Task, ...]:
    """Return the tasks with these thresholds, each for all rows unless its name ends in `TEXT_ONLY`."""
    usual = {name: value for name, value in thresholds.items() if not name.endswith(TEXT_ONLY)}
    for_texts = {
        name.removesuffix(TEXT_ONLY): value for name, value in thresholds.items() if name not in usual
    }
    alone = _replaced(_replaced(tuple(task.text_only() for task in tasks), usual), for_texts)
    return tuple(
        replace(task, text_thresholds=other.thresholds if other.thresholds != task.thresholds else ())
        for task, other in zip(_replaced(tasks, usual), alone, strict=True)
    )


def _replaced(tasks: tuple[Task, ...], thresholds: Mapping[str, float]) -> tuple[Task, ...]:
    """Exclusive labels compete, so a task's new thresholds replace all of its old ones."""
    changed = {task.name: task for task in tasks}
    begun = set[str]()
    for name, value in thresholds.items():
        task, labels = labels_named(tuple(changed.values()), name)
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise UserError(f"The threshold of {name} must be a number from 0 to 1, not {value!r}.")
        kept = dict(task.thresholds if task.multi_label or task.name in begun else ())
        begun.add(task.name)
        changed[task.name] = replace(
            task, thresholds=tuple((kept | dict.fromkeys(labels, float(value))).items())
        )
    return tuple(changed.values())
