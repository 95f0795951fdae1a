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

_CAUTION, _MOST = 3.0, 20.0
"""What a harmless mention weighs in a group that is as often toxic as the whole corpus, and in any group."""
_PRIOR_ROWS = 10
"""Rows at the corpus's own rate that are added to each group, so that a small one gets no wild weight."""


def named_groups(texts: list[str]) -> Bool[np.ndarray, "rows groups"]:
    words = yaml.safe_load((files("rct_jax.data") / "groups.yaml").read_bytes())
    matcher = Matcher(tuple(words.items()))
    return np.concatenate([matcher(text, [(0, len(text))]) for text in texts])


def debiasing_weights(dataset: Dataset) -> Float[np.ndarray, "rows tasks"]:
    """In the task toxic, a harmless mention weighs more, by how much likelier its group is to be toxic."""
    (rows, labels) = dataset.train
    names = [task.name for task in dataset.tasks]
    index = names.index("toxic") if "toxic" in names else None
    if index is None or (positive := affirmative(dataset.tasks[index])) is None:
        raise UserError("train.debias needs the task toxic, with two labels of which one means yes.")
    known = labels.known[:, index]
    flagged = labels.values[:, label_slices(dataset.tasks)[index]][:, positive] > 0.5
    toxic = known & flagged
    harmless = known & ~flagged
    named = named_groups([row.text for row in rows])
    rate = (toxic.sum() + 0.5) / (known.sum() + 1)
    odds = (named[toxic].sum(0) + _PRIOR_ROWS * rate) / (named[harmless].sum(0) + _PRIOR_ROWS * (1 - rate))
    by_group = np.minimum(_CAUTION * odds * (1 - rate) / rate, _MOST)
    weights = np.ones(labels.known.shape)
    weights[harmless, index] = np.maximum((named[harmless] * by_group).max(1), 1)
    if count := (weights > 1).sum():
        log.info(
            f"train.debias gives {count} harmless texts a mean weight of {weights[weights > 1].mean():.1f}."
        )
    else:
        log.warning(
            "train.debias changes nothing, since it finds no harmless training text that names a group."
        )
    return weights
