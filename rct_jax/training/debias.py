"""Weights against false alarms on harmless texts that name a group."""

import logging
from importlib.resources import files

import numpy as np
import yaml
from jaxtyping import Bool, Float

from rct_jax.data.labels import affirmative
from rct_jax.data.lexicon import Matcher
from rct_jax.errors import UserError
from rct_jax.schema import label_slices
from rct_jax.training.dataset import Dataset

log = logging.getLogger(__name__)

_BASE_WEIGHT = 3.0
"""The weight of a harmless mention of a group that is as often toxic as the whole corpus."""
_MAX_WEIGHT = 20.0
"""The largest weight of a harmless mention of any group."""
_PRIOR_ROWS = 10
"""Rows at the corpus's own rate that are added to each group, so that a small one gets no wild weight."""


def named_groups(texts: list[str]) -> Bool[np.ndarray, "rows groups"]:
    """Return whether each text names each of the groups in groups.yaml."""
    words = yaml.safe_load((files("rct_jax.data") / "groups.yaml").read_bytes())
    matcher = Matcher(tuple(words.items()))
    return np.concatenate([matcher(text, [(0, len(text))]) for text in texts])


def debiasing_weights(dataset: Dataset) -> Float[np.ndarray, "rows tasks"]:
    """Return a weight for each training row and task.

    In the task `toxic`, a harmless mention weighs more, by how much likelier its group is to be toxic.
    """
    (rows, labels) = dataset.train
    names = [task.name for task in dataset.tasks]
    task_index = names.index("toxic") if "toxic" in names else None
    if task_index is None or (positive := affirmative(dataset.tasks[task_index])) is None:
        raise UserError("train.debias needs the task toxic, with two labels of which one means yes.")
    known = labels.known[:, task_index]
    flagged = labels.values[:, label_slices(dataset.tasks)[task_index]][:, positive] > 0.5
    toxic = known & flagged
    harmless = known & ~flagged
    mentions = named_groups([row.text for row in rows])
    toxic_rate = (toxic.sum() + 0.5) / (known.sum() + 1)
    odds = (mentions[toxic].sum(0) + _PRIOR_ROWS * toxic_rate) / (
        mentions[harmless].sum(0) + _PRIOR_ROWS * (1 - toxic_rate)
    )
    group_weights = np.minimum(_BASE_WEIGHT * odds * (1 - toxic_rate) / toxic_rate, _MAX_WEIGHT)
    weights = np.ones(labels.known.shape)
    weights[harmless, task_index] = np.maximum((mentions[harmless] * group_weights).max(1), 1)
    if count := (weights > 1).sum():
        log.info(
            f"train.debias gives {count} harmless texts a mean weight of {weights[weights > 1].mean():.1f}."
        )
    else:
        log.warning(
            "train.debias changes nothing, since it finds no harmless training text that names a group."
        )
    return weights
