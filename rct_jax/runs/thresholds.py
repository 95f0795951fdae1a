"""thresholds.json: the decisions that `calibrate` chose for a run."""

from contextlib import suppress
from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.stored import reading
from rct_jax.metrics.scored import Scored
from rct_jax.metrics.thresholds import threshold_for, with_thresholds
from rct_jax.runs.folder import THRESHOLDS, RunFolder
from rct_jax.runtime import hosts
from rct_jax.schema import Task

FORMAT = 1
Calibration = dict[str, dict[str, dict[str, Any]]]
"""By task and label: the `threshold`, its aim, and its rates on the rows that chose it."""


def read_thresholds(folder: RunFolder) -> Calibration:
    stored, fits = read_aims(folder)
    if not fits:
        raise UserError(
            f"{folder.path / THRESHOLDS} was chosen for other weights than the run has now. Run rct-jax "
            "calibrate again, or delete it."
        )
    return stored


def read_aims(folder: RunFolder) -> tuple[Calibration, bool]:
    """Whatever weights they were chosen for, and whether those are the run's."""
    path = folder.path / THRESHOLDS
    if not path.exists():
        return {}, True
    tasks, advice = folder.manifest().tasks, " Delete it, and run rct-jax calibrate again."
    with reading(path, FORMAT, path, advice) as stored:
        try:
            with_thresholds(tasks, _flat(stored["tasks"]))
        except UserError as error:
            raise ValueError from error
        for labels in stored["tasks"].values():
            for own in labels.values():
                ((_, _),) = own.setdefault("aim", {"f1": None}).items()
    stale = stored["tasks"] and "weights" in stored and stored["weights"] != folder.checksum()
    return stored["tasks"], not stale


def write_thresholds(folder: RunFolder, tasks: Calibration) -> None:
    if hosts.is_lead():
        folder.write_json(THRESHOLDS, {"format": FORMAT, "weights": folder.checksum(), "tasks": tasks})


def recalibrated(stored: Calibration, scored: Scored) -> Calibration:
    """For the same aims under other scores, or the nearest. Labels that these rows lack are lost."""
    renewed: Calibration = {}
    for task, labels in stored.items():
        for label, own in labels.items() if task in scored.by_task else ():
            ((aim, value),) = own["aim"].items()
            with suppress(UserError):
                chosen = threshold_for(scored.by_task[task], label, aim, value, strict=False)
                renewed.setdefault(task, {})[label] = chosen
    return renewed


def missed_aims(stored: Calibration, renewed: Calibration) -> list[str]:
    """The labels that have lost their threshold, or whose aim it does not meet."""

    def meets(own: dict[str, Any]) -> bool:
        ((aim, value),) = own["aim"].items()
        return value is None or (own[aim]["rate"] - value) * (-1 if aim == "false_positive_rate" else 1) >= 0

    return [
        f"{task}.{label}"
        for task, labels in stored.items()
        for label in labels
        if not (label in renewed.get(task, {}) and meets(renewed[task][label]))
    ]


def calibrated(folder: RunFolder, tasks: tuple[Task, ...]) -> tuple[Task, ...]:
    """Some of the run's tasks, with the thresholds of `calibrate` over those of training."""
    every = with_thresholds(
        with_thresholds(folder.manifest().tasks, folder.fitted()), _flat(read_thresholds(folder))
    )
    return tuple(every[every.index(task)] for task in tasks)


def _flat(tasks: Calibration) -> dict[str, float]:
    return {
        f"{task}.{label}": own["threshold"] for task, labels in tasks.items() for label, own in labels.items()
    }
