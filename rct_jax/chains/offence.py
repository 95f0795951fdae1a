"""Offence classifiers behind one face: our own runs, and Hugging Face checkpoints."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float

from rct_jax.chains.labels import offensive_labels
from rct_jax.config import RuntimeConfig
from rct_jax.encoders.classifier import read_spec
from rct_jax.errors import UserError
from rct_jax.inference.classifier import Classifier
from rct_jax.io.cells import listing
from rct_jax.runtime.devices import Devices


class Judged(NamedTuple):
    offensive: Float[np.ndarray, "texts"]
    truncated: Bool[np.ndarray, "texts"]


class OffenceDetector(Protocol):
    def __call__(self, texts: Sequence[str]) -> Judged: ...


def load_detector(
    name: str | os.PathLike[str],
    labels: str | Sequence[str] | None = None,
    runtime: RuntimeConfig | None = None,
    devices: Devices | None = None,
) -> OffenceDetector:
    """`labels` are the ones that mean offensive. A run's are written `task.label`."""
    name, runtime = os.path.expanduser(name), runtime or RuntimeConfig()
    if Path(name).is_dir() and not Path(name, "config.json").exists():
        return _Run(name, labels, runtime, devices)
    return _Checkpoint(name, labels, runtime, devices)


def _offensive(chosen: Float[np.ndarray, "texts labels"], independent: bool) -> Float[np.ndarray, "texts"]:
    return chosen.max(1) if independent else np.minimum(chosen.sum(1), 1)


class _Checkpoint:
    def __init__(
        self, name: str, labels: str | Sequence[str] | None, runtime: RuntimeConfig, devices: Devices | None
    ) -> None:
        spec = read_spec(name)
        self._chosen = offensive_labels(spec.labels, labels, spec.independent, name)
        self._classifier = Classifier(name, runtime, devices)

    def __call__(self, texts: Sequence[str]) -> Judged:
        scores, truncated = self._classifier(texts, "Classifying")
        return Judged(
            _offensive(np.exp(scores[:, self._chosen]), self._classifier.spec.independent), truncated
        )


class _Run:
    def __init__(
        self, name: str, labels: str | Sequence[str] | None, runtime: RuntimeConfig, devices: Devices | None
    ) -> None:
        # The trees' libraries take seconds to import, and a Hugging Face detector needs none of them.
        from rct_jax.inference.detector import Detector
        from rct_jax.nn.compute import Compute
        from rct_jax.rct import read_model
        from rct_jax.runs.folder import RunFolder

        model = read_model(RunFolder(name))
        own = {f"{task.name}.{label}": (task, label) for task in model.spec.tasks for label in task.labels}
        names = list(own)
        if labels is None and "toxic.toxic" not in own:
            raise UserError(
                f"The run '{name}' has no label toxic.toxic. Say which of {listing(own)} mean offensive with "
                "--offensive-labels after its --detector."
            )
        chosen = [own[names[index]] for index in offensive_labels(names, labels or "toxic.toxic", True, name)]
        self._task, self._labels = chosen[0][0], [label for _, label in chosen]
        if any(task != self._task for task, _ in chosen):
            raise UserError(f"--offensive-labels must name labels of one task of '{name}'.")
        self._detector = Detector(model, Compute.of(runtime), devices)

    def __call__(self, texts: Sequence[str]) -> Judged:
        predictions = self._detector.predict(texts)
        scores = [prediction["tasks"][self._task.name]["scores"] for prediction in predictions]
        chosen = np.array([[own[label] for label in self._labels] for own in scores])
        truncated = np.array([prediction["truncated"] for prediction in predictions])
        return Judged(_offensive(chosen, self._task.multi_label), truncated)
