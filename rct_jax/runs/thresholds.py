"""thresholds.json: the decisions that `calibrate` chose for a run."""

from typing import Any

from rct_jax.errors import UserError
from rct_jax.io.stored import reading
from rct_jax.metrics.thresholds import with_thresholds
from rct_jax.runs.folder import THRESHOLDS, RunFolder
from rct_jax.schema import Task

FORMAT = 1
Calibration = dict[str, dict[str, dict[str, Any]]]
"""By task and label: the `threshold`, its aim, and its rates on the rows that chose it."""


def read_thresholds(folder: RunFolder) -> Calibration:
    path = folder.path / THRESHOLDS
    if not path.exists():
        return {}
    tasks, advice = folder.manifest().tasks, " Delete it, and run rct-jax calibrate again."
    with reading(path, FORMAT, path, advice) as stored:
        try:
            with_thresholds(tasks, _flat(stored["tasks"]))
        except UserError as error:
            raise ValueError from error
        return stored["tasks"]


def write_thresholds(folder: RunFolder, tasks: Calibration) -> None:
    folder.write_json(THRESHOLDS, {"format": FORMAT, "tasks": tasks})


def calibrated(folder: RunFolder, tasks: tuple[Task, ...]) -> tuple[Task, ...]:
    """Some of the run's tasks, with their stored thresholds."""
    stored = read_thresholds(folder)
    return with_thresholds(tasks, _flat({task.name: stored.get(task.name, {}) for task in tasks}))


def _flat(tasks: Calibration) -> dict[str, float]:
    return {
        f"{task}.{label}": own["threshold"] for task, labels in tasks.items() for label, own in labels.items()
    }
