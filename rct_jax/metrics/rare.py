"""Thresholds for rare labels, which at 0.5 may never be predicted."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from rct_jax.data.strata import RARE_SHARE
from rct_jax.first_use import FIRST_USE
from rct_jax.metrics.logistic import fit_logistic
from rct_jax.metrics.scored import Paths, Scored
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.metrics.scores import THRESHOLD, by_label
from rct_jax.metrics.thresholds import TEXT_ONLY
from rct_jax.schema import Labels, Task, label_slices

_RARE_OF_MANY = 0.1
"""The share of rows up to which a multi-label task's label is rare. A commoner one's threshold is noise."""
_LEAST = 1e-7
_LEEWAY = 2
"""The factor by which the share of rows that an estimate flags may differ from the label's own."""


def rare_labels(tasks: tuple[Task, ...], train: Labels) -> dict[tuple[str, str], float]:
    """By task and label, their shares of the training rows."""
    shares = {}
    for task, part, known in zip(tasks, label_slices(tasks), train.known.T, strict=True):
        for label, column in zip(task.labels, train.values[known, part].T, strict=True):
            share = np.nansum(column) / max(1, np.isfinite(column).sum())
            # Of many classes each is rare, and none is crowded out.
            if 0 < share <= (_RARE_OF_MANY if task.multi_label else RARE_SHARE / len(task.labels)):
                shares[task.name, label] = float(share)
    return shares


def fit_thresholds(dev: Paths, shares: Mapping[tuple[str, str], float]) -> dict[str, float]:
    """Return thresholds by TASK.LABEL, and a second set for texts alone if the model reads knowledge."""
    fitted = _fitted(dev.given.rows_with_knowledge(), shares, ())
    for_texts = _fitted(dev.text_only, shares, fitted) if dev.text_only else {}
    return fitted | {name + TEXT_ONLY: value for name, value in for_texts.items()}


def _fitted(
    dev: Scored, shares: Mapping[tuple[str, str], float], needed: Collection[str]
) -> dict[str, float]:
    """Among many labels, one that is not `needed` gets a threshold only if that is lower and gains on dev."""
    fitted = {}
    for (task, label), share in shares.items():
        if (scored := dev.by_task.get(task)) is None:
            continue
        index = scored.task.labels.index(label)
        name = f"{task}.{label}"
        threshold = _threshold(*scored.column(index), share)
        trial = replace(scored, task=replace(scored.task, thresholds=((label, threshold),)))
        gains = threshold < THRESHOLD and _f1(trial, index) > _f1(scored, index)
        if gains or scored.positive is not None:
            fitted[name] = threshold
        elif name in needed:
            fitted[name] = min(threshold, THRESHOLD)
    return fitted


def _f1(own: ScoredTask, index: int) -> float:
    return float(by_label(own.outcomes.sum(0))["f1"][index])


def _threshold(truth: Bool[np.ndarray, " rows"], scores: Float[np.ndarray, " rows"], share: float) -> float:
    """The mean of two steady estimates, since the best F1 on a handful of positives is mostly luck.

    One flags the label's share of the rows. The other has the best expected F1 under Platt's calibration.
    """
    with FIRST_USE:
        from scipy.special import expit, logit

    order = np.argsort(-scores)
    truth = truth[order]
    odds = logit(np.clip(scores[order], _LEAST, 1 - _LEAST))
    if not len(odds) or np.ptp(odds) < 1e-6:
        return THRESHOLD
    estimates = [np.quantile(odds, 1 - share)]
    if 0 < truth.sum() < len(truth):
        scaled = ((odds - odds.mean()) / odds.std())[:, None]
        chances = fit_logistic(scaled, truth, 10).predict_proba(scaled)[:, 1]
        last = np.argmax(np.cumsum(chances) / (np.arange(1, len(odds) + 1) + chances.sum()))
        if chances[0] > chances[-1]:
            # On a handful of rows the calibration may be nearly flat, and would then flag most texts.
            bounds = np.quantile(odds, [max(0, 1 - _LEEWAY * share), 1 - share / _LEEWAY])
            estimates.append(np.clip(odds[last : last + 2].mean(), *bounds))
        if odds[truth].min() > odds[~truth].max():  # these rows are parted without a mistake
            estimates = [(odds[truth].min() + odds[~truth].max()) / 2]
    return float(expit(np.mean(estimates)))
