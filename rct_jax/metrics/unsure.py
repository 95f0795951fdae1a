"""The texts of which a model is least sure without knowledge, and what asking about them gains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float
from pydantic import BaseModel, Field

from rct_jax.data.verdicts import Scores
from rct_jax.errors import UserError
from rct_jax.metrics.scored import Scored
from rct_jax.metrics.scores import THRESHOLD, score_labels
from rct_jax.metrics.thresholds import labels_named
from rct_jax.schema import Task, label_columns

_LEAST = 1e-7
_SHARES = np.linspace(0, 1, 11)


class Unsure(BaseModel, frozen=True):
    """A range of one label's text-only scores. It is empty where `low` is above `high`."""

    task: str
    label: str
    share: float = Field(ge=0, le=1)
    """Of the rows that chose it, the share that it was to hold."""
    low: float = Field(ge=0, le=1)
    high: float = Field(ge=0, le=1)

    @classmethod
    def least_sure(cls, tasks: tuple[Task, ...], scores: Scores, name: str | None, share: float) -> Self:
        """It reaches equally far, in log-odds, to each side of the threshold of TASK or TASK.LABEL."""
        task, label = deciding_label(tasks, name)
        threshold = _threshold(task, label)
        distances = np.sort(_distances(_column(tasks, scores, task.name, label), threshold))
        if not len(distances := distances[~np.isnan(distances)]):
            raise UserError("No row is left that the model can read and was not trained on. Give --data.")
        if (count := round(share * len(distances))) == 0:
            low, high = 1.0, 0.0
        elif count == len(distances):
            low, high = 0.0, 1.0
        else:  # halfway between two rows, so that rounding moves neither across
            reach = distances[count - 1 : count + 1].mean()
            low, high = (1 / (1 + np.exp(side * reach - _log_odds(threshold))) for side in (1, -1))
        return cls(task=task.name, label=label, share=share, low=float(low), high=float(high))

    @property
    def name(self) -> str:
        return f"{self.task}.{self.label}"

    def holds(self, tasks: tuple[Task, ...], scores: Scores) -> Bool[np.ndarray, " rows"]:
        """False for a row that has no scores."""
        own = _column(tasks, scores, self.task, self.label).clip(_LEAST, 1 - _LEAST)
        return (self.low <= own) & (own <= self.high)


def deciding_label(tasks: tuple[Task, ...], name: str | None) -> tuple[Task, str]:
    task, (label, *others) = labels_named(tasks, name)
    if others:
        raise UserError(
            "One label's score decides which texts are asked about. Name it, as in "
            f"calibrate --ask 0.5 --task {task.name}.{label}."
        )
    return task, label


def gain_of_asking(
    alone: Scored, informed: Scored, has_knowledge: Sequence[bool], unsure: Unsure | None
) -> dict[str, Any] | None:
    """F1 where the least sure rows have their `informed` scores, and the others those of the text `alone`.

    A share counts only the rows that have knowledge, so the curve ends where that does.
    """
    task, label = deciding_label(alone.tasks, unsure.name if unsure else None)
    if task.name not in alone.by_task:
        return None
    without = alone.by_task[task.name]
    supplied, known = np.array(has_knowledge, bool)[without.rows], informed.only((task,)).scores[without.rows]

    def point(asked: Bool[np.ndarray, " rows"]) -> dict[str, float]:
        scores = np.where(asked[:, None], known, without.scores)
        f1 = score_labels(task, without.truth, replace(without, scores=scores).predicted)["f1"]
        return {"share": float((asked & supplied).mean()), "f1": f1}

    distances = _distances(without.scores[:, task.labels.index(label)], _threshold(task, label))
    ranks = distances.argsort(kind="stable").argsort()
    curve = {own["share"]: own for own in (point(ranks < round(share * len(ranks))) for share in _SHARES)}
    return {
        "task": task.name,
        "label": label,
        "range": unsure
        and {"low": unsure.low, "high": unsure.high, **point(unsure.holds((task,), without.scores))},
        "curve": list(curve.values()),
    }


def _column(tasks: tuple[Task, ...], scores: Scores, name: str, label: str) -> Float[np.ndarray, " rows"]:
    task = next(task for task in tasks if task.name == name)
    return scores[:, label_columns(tasks, (task,))[task.labels.index(label)]].astype(float)


def _threshold(task: Task, label: str) -> float:
    """Of two exclusive labels, the other may be the one that has it."""
    own = dict(task.thresholds)
    if own and label not in own and len(task.labels) == 2 and not task.multi_label:
        return 1 - task.thresholds[0][1]
    return own.get(label, THRESHOLD)


def _log_odds(scores: Any) -> Any:
    clipped = np.clip(np.asarray(scores, float), _LEAST, 1 - _LEAST)
    return np.log(clipped / (1 - clipped))


def _distances(scores: Float[np.ndarray, " rows"], threshold: float) -> Float[np.ndarray, " rows"]:
    return np.abs(_log_odds(scores) - _log_odds(threshold))
