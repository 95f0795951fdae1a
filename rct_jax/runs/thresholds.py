"""thresholds.json: the decisions that `calibrate` chose for a run."""

import json
from typing import Any

from rct_jax.errors import UserError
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
    try:
        stored = json.loads(path.read_bytes())
        newer, tasks = stored["format"] > FORMAT, stored.get("tasks")
        if not newer:
            with_thresholds(folder.manifest().tasks, _flat(tasks))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{path} is damaged. Delete it, and run rct-jax calibrate again.") from None
    if newer:
        raise UserError(f"{path} has format {stored['format']}, which needs a newer rct-jax.")
    return tasks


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
