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
_LEEWAY = 0.35
"""The furthest from its label that a user's row keeps its earlier score, where such rows are few.

A false alarm need only fall below a half, and to push it towards 0 would drag every text that resembles it
along.
"""


def replay_for(source: RunFolder) -> str | None:
    """Return what `train.replay auto` comes to for a run that starts from `source`."""
    if not source.manifest().credits:  # only a model that stems from the built-in detector has them
        return None
    encoders = {BuiltIn(f"{BUILTIN}:{name}").config().model.encoder: name for name in _MODELS}
    return encoders.get(source.config().model.encoder)


def with_replayed(dataset: Dataset, config: Config) -> Dataset:
    """Return the dataset with the shipped texts as unlabelled training rows, if the run replays any."""
    if config.train.replay not in _MODELS or not config.train.init_from or config.distill.teacher:
        return dataset
    model = BuiltIn(f"{BUILTIN}:{config.train.replay}")
    if not any(
        _is_like(task, source_task) for task in dataset.tasks for source_task in model.manifest().tasks
    ):
        return dataset
    user_texts = {
        text_key(row.text) for split in (dataset.train, dataset.dev, dataset.test) for row in split.rows
    }
    texts = [text for text in model.replayed_texts() if text_key(text) not in user_texts]
    log.info(f"So that the model keeps what it knew, it also learns its own scores on {len(texts)} texts.")
    rows = [Example(f"replayed-{index}", text) for index, text in enumerate(texts)]
    return replace(dataset.with_unlabelled(rows), replayed=len(rows))


def replay_labels(
    dataset: Dataset, source: RCT, compute: Compute, devices: Devices
) -> Float[np.ndarray, "rows labels"]:
    """Return each training row's targets: the source's scores, brought near the label where there is one.

    A replayed row has NaN where the source gives it no score.
    """
    rows, labels = dataset.train
    source_scores = Detector(source, compute, devices).in_bulk().text_scores(rows)
    scores = np.full_like(labels.values, np.nan)
    for task, columns in zip(dataset.tasks, label_slices(dataset.tasks), strict=True):
        for source_task, source_columns in zip(source.tasks, label_slices(source.tasks), strict=True):
            if _is_like(task, source_task):
                scores[:, columns] = source_scores[:, source_columns][
                    :, [source_task.labels.index(label) for label in task.labels]
                ]
    leeway = _LEEWAY * dataset.replayed / len(rows)
    values = labels.values + np.nan_to_num(scores - labels.values).clip(-leeway, leeway)
    values[-dataset.replayed :] = scores[-dataset.replayed :]
    return values


def as_labels(dataset: Dataset, values: Float[np.ndarray, "rows labels"]) -> Labels:
    """Return the targets of `replay_labels`, with the tasks for which each row has any."""
    known = dataset.train.labels.known.copy()
    starts = [columns.start for columns in label_slices(dataset.tasks)]
    known[-dataset.replayed :] = np.isfinite(values[-dataset.replayed :, starts])
    return Labels(values, known)


def _is_like(task: Task, source_task: Task) -> bool:
    """Return whether the scores of `source_task` can stand as the labels of `task`."""
    if (task.name, task.multi_label) != (source_task.name, source_task.multi_label):
        return False
    return (
        set(task.labels) <= set(source_task.labels)
        if task.multi_label
        else set(task.labels) == set(source_task.labels)
    )
