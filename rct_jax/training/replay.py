"""Replay: a run that stems from the built-in detector also learns its own first scores on shipped texts.

A few dozen false alarms are all harmless, and the easiest way to fit them is to flag nothing. The shipped
texts hold the model in place wherever the user's rows say nothing.
"""

import logging
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from rct_jax.config import Config
from rct_jax.config.loading import BUILTIN
from rct_jax.data.splits import text_key
from rct_jax.inference.detector import Detector
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Example, Labels, Task, label_slices
from rct_jax.training.dataset import Dataset

log = logging.getLogger(__name__)

_MODELS = ("english", "multilingual")
_MOST_EMPHASIS = 4
"""A row of the user's counts up to so many times as much as a replayed one, so that a few are learned."""


def replay_for(source: RunFolder) -> str | None:
    """Return what `train.replay auto` comes to for a run that starts from this one."""
    if not source.manifest().credits:  # only a model that stems from the built-in detector has them
        return None
    encoders = {BuiltIn(f"{BUILTIN}:{name}").config().model.encoder: name for name in _MODELS}
    return encoders.get(source.config().model.encoder)


def with_replayed(dataset: Dataset, config: Config) -> Dataset:
    """Return the dataset with the shipped texts as unlabelled training rows, if the run replays any."""
    if config.train.replay not in _MODELS or not config.train.init_from or config.distill.teacher:
        return dataset
    model = BuiltIn(f"{BUILTIN}:{config.train.replay}")
    if not any(_is_like(task, known) for task in dataset.tasks for known in model.manifest().tasks):
        return dataset
    given = {text_key(row.text) for split in (dataset.train, dataset.dev, dataset.test) for row in split.rows}
    texts = [text for text in model.replayed_texts() if text_key(text) not in given]
    log.info(f"So that the model keeps what it knew, it also learns its own scores on {len(texts)} texts.")
    rows = [Example(f"replayed-{index}", text) for index, text in enumerate(texts)]
    return replace(dataset.with_unlabelled(rows), replayed=len(rows))


def replay_labels(
    dataset: Dataset, source: RCT, compute: Compute, devices: Devices
) -> Float[np.ndarray, "rows labels"]:
    """Return the training labels with the source's scores on the replayed rows, and NaN where it has none."""
    scores = Detector(source, compute, devices).in_bulk().scores(dataset.train.rows[-dataset.replayed :])
    values = dataset.train.labels.values.copy()
    values[-dataset.replayed :] = np.nan
    for task, part in zip(dataset.tasks, label_slices(dataset.tasks), strict=True):
        for known, known_part in zip(source.tasks, label_slices(source.tasks), strict=True):
            if _is_like(task, known):
                order = [known.labels.index(label) for label in task.labels]
                values[-dataset.replayed :, part] = scores[:, known_part][:, order]
    return values


def as_targets(
    dataset: Dataset, values: Float[np.ndarray, "rows labels"]
) -> tuple[Labels, Float[np.ndarray, "rows tasks"]]:
    """Return the labels of all training rows from `replay_labels`, and what each row weighs."""
    known = dataset.train.labels.known.copy()
    starts = [part.start for part in label_slices(dataset.tasks)]
    known[-dataset.replayed :] = np.isfinite(values[-dataset.replayed :, starts])
    emphasis = np.ones(known.shape)
    emphasis[: -dataset.replayed] = np.clip(
        dataset.replayed / (len(known) - dataset.replayed), 1, _MOST_EMPHASIS
    )
    return Labels(values, known), emphasis


def _is_like(task: Task, known: Task) -> bool:
    """Return whether the scores of a known task can stand as this one's labels."""
    if (task.name, task.multi_label) != (known.name, known.multi_label):
        return False
    return (
        set(task.labels) <= set(known.labels) if task.multi_label else set(task.labels) == set(known.labels)
    )
