"""Offence classifiers behind one face: our own runs, and Hugging Face checkpoints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rct_jax.config import RuntimeConfig
from rct_jax.data.offence import offensive_labels
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector, open_detector
from rct_jax.io.cells import listing
from rct_jax.runs.locate import find_run
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Task, TaskPrediction


class Judgement(NamedTuple):
    """The probability that a text is offensive, and whether the detector gives it an offensive label."""

    offence: float
    flagged: bool


@dataclass(frozen=True)
class OffenceDetector:
    """A detector, with the labels of one of its tasks that mean offensive."""

    detector: Detector
    task: Task
    labels: list[str]

    def __call__(self, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
        """Return each text's offence, or NaN for one that the detector cannot read."""
        return np.array([judgement.offence if judgement else np.nan for judgement in self.judge(texts)])

    def judge(self, texts: Sequence[str]) -> list[Judgement | None]:
        """Return a judgement of each text, or None for one that the detector cannot read."""
        return [self._judgement(row["tasks"][self.task.name]) for row in self.detector.predict(texts)]

    def _judgement(self, prediction: TaskPrediction) -> Judgement | None:
        if not prediction["scores"]:
            return None
        scores = [prediction["scores"][label] for label in self.labels]
        if self.task.multi_label:
            return Judgement(max(scores), any(label in self.labels for label in prediction["labels"]))
        return Judgement(min(sum(scores), 1.0), prediction["label"] in self.labels)

    def warm_up(self) -> None:
        self.detector.warm_up()


def load_detector(
    name: str | os.PathLike[str],
    labels: str | Sequence[str] | None = None,
    runtime: RuntimeConfig | None = None,
    devices: Devices | None = None,
) -> OffenceDetector:
    """Open a run or a Hugging Face classifier as a detector of offence.

    `labels` are the labels that mean offensive. A run's are written `task.label`.
    """
    run = find_run(name)
    name = os.path.expanduser(name)
    detector = open_detector(run or name, runtime or RuntimeConfig(), None if run else labels, devices)
    labels_by_name = {
        f"{task.name}.{label}": (task, label) for task in detector.tasks for label in task.labels
    }
    wanted = run and labels
    if not wanted and "toxic.toxic" not in labels_by_name:
        choices = labels_by_name if run else [label for _, label in labels_by_name.values()]
        raise UserError(
            f"The run '{name}' has no label toxic.toxic. Say which of {listing(choices)} mean offensive with "
            "--offensive-labels after its --detector."
        )
    chosen = [
        list(labels_by_name.values())[index]
        for index in offensive_labels(list(labels_by_name), wanted or "toxic.toxic", True, name)
    ]
    task = chosen[0][0]
    if any(other != task for other, _ in chosen):
        raise UserError(f"--offensive-labels must name labels of one task of '{name}'.")
    return OffenceDetector(detector, task, [label for _, label in chosen])
