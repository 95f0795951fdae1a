"""Offence classifiers behind one face: our own runs, and Hugging Face checkpoints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from rct_jax.config import RuntimeConfig
from rct_jax.data.offence import offensive_labels
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector, open_detector
from rct_jax.io.cells import listing
from rct_jax.runs.locate import find_run
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Task


@dataclass(frozen=True)
class OffenceDetector:
    detector: Detector
    task: Task
    labels: list[str]

    def __call__(self, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
        """NaN for a text that it cannot read."""
        scores = [own["tasks"][self.task.name]["scores"] for own in self.detector.predict(texts)]
        chosen = np.array([[own.get(label, np.nan) for label in self.labels] for own in scores])
        return chosen.max(1) if self.task.multi_label else np.minimum(chosen.sum(1), 1)

    def warm_up(self) -> None:
        self.detector.warm_up()


def load_detector(
    name: str | os.PathLike[str],
    labels: str | Sequence[str] | None = None,
    runtime: RuntimeConfig | None = None,
    devices: Devices | None = None,
) -> OffenceDetector:
    """`labels` are the ones that mean offensive. A run's are written `task.label`."""
    name, run = os.path.expanduser(name), find_run(name)
    detector = open_detector(run or name, runtime or RuntimeConfig(), None if run else labels, devices)
    own = {f"{task.name}.{label}": (task, label) for task in detector.tasks for label in task.labels}
    wanted = run and labels
    if not wanted and "toxic.toxic" not in own:
        raise UserError(
            f"The run '{name}' has no label toxic.toxic. Say which of {listing(own)} mean offensive with "
            "--offensive-labels after its --detector."
        )
    chosen = [
        list(own.values())[at] for at in offensive_labels(list(own), wanted or "toxic.toxic", True, name)
    ]
    task = chosen[0][0]
    if any(other != task for other, _ in chosen):
        raise UserError(f"--offensive-labels must name labels of one task of '{name}'.")
    return OffenceDetector(detector, task, [label for _, label in chosen])
