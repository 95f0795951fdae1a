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
"""The suffix after TASK.LABEL in the name of a threshold that is for rows without knowledge."""
_TOLERANCE = 1e-12
"""Thresholds whose results differ by no more than this count as equally good."""
_JUST_BELOW = 0.999
"""The factor on the lowest score that gives a threshold which flags every row."""


def tuned_scores(dev: Paths, test: Scored) -> dict[str, Any]:
    """Return the test scores under the dev rows' best thresholds, for the tasks that have thresholds."""
    results = {}
    for name, scored in test.by_task.items():
        thresholds, text_thresholds = (
            _tuned_labels(path.by_task.get(name) if path else None)
            for path in (dev.given.rows_with_knowledge(), dev.text_only)
        )
        if thresholds := thresholds or text_thresholds:
            task = replace(
                scored.task,
                thresholds=tuple(thresholds.items()),
                text_thresholds=tuple(text_thresholds.items()),
            )
            predicted = replace(scored, task=task).predicted
            results[name] = {
                "thresholds": thresholds,
                **({"text_thresholds": text_thresholds} if text_thresholds else {}),
                **score_labels(task, scored.truth, predicted),
                "rows": len(scored.rows),
                "undefined": undefined(task, scored.truth, predicted),
            }
    return results


def _tuned_labels(dev: ScoredTask | None) -> dict[str, float]:
    """Return the thresholds of `tune` by the label's name, or none without dev rows."""
    return {dev.task.labels[index]: threshold for index, threshold in tune(dev).items()} if dev else {}


def tune(dev: ScoredTask) -> dict[int, float]:
    """Return the threshold with the best F1 by label index. Ties go to the one nearest the default."""
    if dev.task.multi_label:
        return {index: _best(dev, index) for index in range(len(dev.task.labels))}
    return {} if dev.positive is None else {dev.positive: _best(dev, dev.positive)}


def _best(dev: ScoredTask, index: int) -> float:
    """Return one label's threshold with the best F1, or the default if all rows have the label or none."""
    truth, scores = dev.column(index)
    if truth.all() or not truth.any():
        return THRESHOLD
    candidates, true_positives, false_positives = _curve(truth, scores)
    false_negatives = truth.sum() - true_positives
    true_negatives = (~truth).sum() - false_positives
    counts: Float[np.ndarray, "candidates 3 labels"] = np.stack(
        [true_positives, false_positives, false_negatives], 1
    )[..., None]
    if dev.task.multi_label:
        f1 = by_label(counts)["f1"][:, 0]
    else:
        other_counts = np.stack([true_negatives, false_negatives, false_positives], 1)[..., None]
        f1 = averages(
            dev.task, np.concatenate([other_counts, counts] if index else [counts, other_counts], -1)
        )["f1"]
    return float(
        min(candidates[f1 >= f1.max() - _TOLERANCE], key=lambda threshold: abs(threshold - THRESHOLD))
    )


def _curve(truth: Bool[np.ndarray, " rows"], scores: Float[np.ndarray, " rows"]) -> tuple[np.ndarray, ...]:
    """Return every threshold that makes a difference, with the true and the false positives under each."""
    distinct = np.unique(scores)
    # Each candidate lies clear of the scores, so that the rounding in another batch moves no row across it.
    candidates = np.r_[THRESHOLD, distinct[0] * _JUST_BELOW, (distinct[:-1] + distinct[1:]) / 2]
    true_positives, false_positives = (
        mask.sum() - np.searchsorted(np.sort(scores[mask]), candidates) for mask in (truth, ~truth)
    )
    return candidates, true_positives, false_positives


def threshold_for(
    dev: ScoredTask, label: str, aim: str, value: float | None, strict: bool = True
) -> dict[str, Any]:
    """Return the threshold that meets an aim for one label against the rest, with its rates on these rows.

    Where no threshold meets the aim, raise a `UserError` if `strict`, and otherwise take the nearest.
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
    candidates, hits, false_alarms = (array[curve[1] > 0] for array in curve)
    f1 = 2 * hits / (hits + false_alarms + positives)
    # Of the thresholds that meet the aim, the best has the most hits, or for recall the fewest false alarms.
    measure, gain = {
        "f1": (f1, f1),
        "precision": (hits / (hits + false_alarms), hits - false_alarms / (negatives + 1)),
        "recall": (hits / positives, hits / (positives + 1) - false_alarms),
        "false_positive_rate": (false_alarms / negatives, hits - false_alarms / (negatives + 1)),
    }[aim]
    lower_is_better = aim == "false_positive_rate"
    met = (
        np.ones(len(f1), bool) if value is None else measure <= value if lower_is_better else measure >= value
    )
    if not (met.any() or strict):
        met = measure == (measure.min() if lower_is_better else measure.max())
    if not met.any():
        raise UserError(
            f"No threshold that finds any {name} gives a {aim.replace('_', ' ')} of {value:g} on these "
            f"{len(truth)} rows. The best is "
            f"{measure.min() if lower_is_better else measure.max():.3f}. Nothing was stored."
        )
    best = np.flatnonzero(met & (gain >= gain[met].max() - _TOLERANCE))
    chosen = best[np.abs(candidates[best] - THRESHOLD).argmin()]
    true_positives = int(hits[chosen])
    false_positives = int(false_alarms[chosen])
    return {
        "threshold": float(candidates[chosen]),
        "aim": {aim: value},
        "rows": len(truth),
        "f1": float(f1[chosen]),
        "precision": rate(true_positives, true_positives + false_positives),
        "recall": rate(true_positives, positives),
        "false_positive_rate": rate(false_positives, negatives),
    }


def labels_named(tasks: tuple[Task, ...], name: str | None) -> tuple[Task, tuple[str, ...]]:
    """Return the task and the labels that TASK or TASK.LABEL stands for.

    A task's name stands for the positive one of its two labels, or for each label of a multi-label task. None
    stands for `toxic`, or for the only task.
    """
    if name is None:
        name = tasks[0].name if len(tasks) == 1 else "toxic"
    choices = {f"{task.name}.{label}": (task, (label,)) for task in tasks for label in task.labels}
    task = next((task for task in tasks if task.name == name), None)
    if task is None:
        if name not in choices:
            names = [candidate.name for candidate in tasks]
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
    for_all_rows = {name: threshold for name, threshold in thresholds.items() if not name.endswith(TEXT_ONLY)}
    for_text_only = {
        name.removesuffix(TEXT_ONLY): threshold
        for name, threshold in thresholds.items()
        if name not in for_all_rows
    }
    text_only_tasks = _replaced(
        _replaced(tuple(task.text_only() for task in tasks), for_all_rows), for_text_only
    )
    return tuple(
        replace(
            task,
            text_thresholds=text_only_task.thresholds if text_only_task.thresholds != task.thresholds else (),
        )
        for task, text_only_task in zip(_replaced(tasks, for_all_rows), text_only_tasks, strict=True)
    )


def _replaced(tasks: tuple[Task, ...], thresholds: Mapping[str, float]) -> tuple[Task, ...]:
    """Return the tasks with these thresholds, which are named by TASK or TASK.LABEL.

    Exclusive labels compete, so such a task's new thresholds replace all of its old ones.
    """
    changed = {task.name: task for task in tasks}
    already_changed = set[str]()
    for name, threshold in thresholds.items():
        task, labels = labels_named(tuple(changed.values()), name)
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise UserError(f"The threshold of {name} must be a number from 0 to 1, not {threshold!r}.")
        kept = dict(task.thresholds if task.multi_label or task.name in already_changed else ())
        already_changed.add(task.name)
        changed[task.name] = replace(
            task, thresholds=tuple((kept | dict.fromkeys(labels, float(threshold))).items())
        )
    return tuple(changed.values())
