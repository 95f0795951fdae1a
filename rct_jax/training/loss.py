"""The training loss: summed over the tasks, and averaged over each one's labelled rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rct_jax.config import TrainConfig
from rct_jax.errors import UserError
from rct_jax.model.heads import Logits
from rct_jax.model.network import Network, Output
from rct_jax.nn.buckets import Rows
from rct_jax.schema import Task, label_slices
from rct_jax.training.objective import Objective


class Weights(NamedTuple):
    """What the settings make of a batch's labels."""

    present: Float[Any, "*packs size labels"]
    absent: Float[Any, "*packs size labels"]
    tasks: Float[Any, "*packs size tasks"]
    """The batch's rows over a task's labelled rows, so that a mean over the first is one over the second."""
    sides: Float[Any, "*packs size tasks"]
    """The same, for the labelled rows that have knowledge."""
    share: Float[Any, "*packs size"]
    """A row's share of the whole batch, so that the losses of its packs add up."""
    settings: Float[Any, "*packs 3"]
    """train.knowledge_weight, train.text_weight and train.focal_gamma."""


class Targets(NamedTuple):
    """A batch's labels, as a loss gets them.

    Args:
        labels: By task, `[rows, labels]`: 1 for a row's labels and 0 for the others, or a teacher's scores.
        known: By task, `[rows]`: whether the row has a label. A spare row has none.
        rows: Each row's index in the training split, or -1 for a spare row.
        weights: What `default_loss` needs.
    """

    labels: dict[str, Float[Any, "*packs size _labels"]]
    known: dict[str, Bool[Any, "*packs size"]]
    rows: Int[Any, "*packs size"]
    weights: Weights


Loss = Callable[[Network, Output, Targets], Array]


class Metrics(NamedTuple):
    """Sums over a pack's rows."""

    loss: Float[Array, ""]
    tasks: Float[Array, " tasks"]
    knowledge: Float[Array, ""]
    marginal_error: Float[Array, ""]


def targets_for(
    rows: Rows,
    objective: Objective,
    has_knowledge: Bool[np.ndarray, " all"],
    train: TrainConfig,
    row_shares: Float[np.ndarray, "*packs size"] | float = 1.0,
) -> Targets:
    """Return a batch's targets. `row_shares` are below 1 where a place holds only a part of its row."""
    real = rows >= 0
    tasks = objective.tasks
    known = objective.labels.known[rows] & real[..., None]
    values = objective.labels.values[rows]
    by_task, sides = (
        mask * real.sum() / np.maximum(mask.sum(tuple(range(rows.ndim))), 1)
        for mask in (known, known & has_knowledge[rows][..., None])
    )
    settings = np.tile([train.knowledge_weight, train.text_weight, train.focal_gamma], (*rows.shape[:-1], 1))
    share = real * row_shares / real.sum()
    weights = objective.present[rows], objective.absent[rows], by_task, sides, share, settings
    return Targets(
        {task.name: values[..., part] for task, part in zip(tasks, label_slices(tasks), strict=True)},
        {task.name: known[..., index] for index, task in enumerate(tasks)},
        rows,
        Weights(*(array.astype(np.float32) for array in weights)),
    )


def row_losses(logits: Logits, weights: Weights, tasks: tuple[Task, ...]) -> Float[Array, "rows tasks"]:
    """The focal loss (Lin et al. 2017), which at a gamma of 0 is cross-entropy."""

    def cost(own: Float[Array, "rows labels"], log_p: Float[Array, "rows labels"]) -> Float[Array, " rows"]:
        doubt = jnp.maximum(-jnp.expm1(log_p), 1e-12)  # at 0, the power has no gradient
        return -(own * doubt ** weights.settings[2] * log_p).sum(-1)

    losses = []
    for task, part in zip(tasks, label_slices(tasks), strict=True):
        own = logits[task.name]
        present = weights.present[:, part]
        absent = weights.absent[:, part]
        if task.multi_label:
            losses.append(cost(present, jax.nn.log_sigmoid(own)) + cost(absent, jax.nn.log_sigmoid(-own)))
        else:
            losses.append(cost(present, jax.nn.log_softmax(own)))
    return jnp.stack(losses, -1)


def _side_loss(logits: Logits | None, weights: Weights, tasks: tuple[Task, ...]) -> Float[Array, "*rows"]:
    """The loss of one side alone, on the rows that have both."""
    return jnp.zeros(()) if logits is None else (row_losses(logits, weights, tasks) * weights.sides).sum(1)


def default_loss(model: Network, output: Output, targets: Targets) -> Float[Array, " rows"]:
    """Each row's loss under the `train` settings. A loss of your own can add to it, or weight it.

    Args:
        model: The module, with the weights that are being differentiated.
        output: Its `Output` for the batch, with intermediates and under dropout.
        targets: The batch's `Targets`.
    """
    weights = targets.weights
    tasks = model.spec.tasks
    knowledge, text = (
        _side_loss(own, weights, tasks) for own in (output.knowledge_logits, output.text_logits)
    )
    whole = (row_losses(output.logits, weights, tasks) * weights.tasks).sum(1)
    return whole + weights.settings[0] * knowledge + weights.settings[1] * text


def measure(model: Network, output: Output, targets: Targets, loss: Loss = default_loss) -> Metrics:
    weights = targets.weights
    tasks = model.spec.tasks
    given = loss(model, output, targets)
    if given is None or isinstance(given, tuple | dict):
        raise UserError(f"A loss must return one array, not {type(given).__name__}.")
    value = jnp.asarray(given)
    share = weights.share
    if value.shape not in ((), share.shape):
        raise UserError(
            f"A loss must return one number, or one for each of {len(share)} rows, not {value.shape}."
        )
    error = 0 if output.marginal_error is None else (output.marginal_error * weights.sides).mean(1)
    return Metrics(
        jnp.where(share > 0, share * value, 0).sum(),
        (share[:, None] * row_losses(output.logits, weights, tasks) * weights.tasks).sum(0),
        (share * _side_loss(output.knowledge_logits, weights, tasks)).sum(),
        (share * error).sum(),
    )


def name_of(loss: Loss) -> str | None:
    """What a run records of it. None for the default."""
    named = getattr(loss, "func", loss)  # a partial's function
    return None if loss is default_loss else getattr(named, "__name__", type(named).__name__)
