"""The training loss: summed over the tasks, and averaged over each one's labelled rows."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from rct_jax.model.network import Output
from rct_jax.nn.batching import Rows
from rct_jax.schema import Task, label_slices
from rct_jax.training.objective import Objective

Logits = Float[Array, "rows labels"]


class Targets(NamedTuple):
    """An objective's rows. The weights are shares of the whole batch, so that its packs' losses add up."""

    present: Float[Any, "*packs size labels"]
    absent: Float[Any, "*packs size labels"]
    weights: Float[Any, "*packs size tasks"]
    knowledge_weights: Float[Any, "*packs size tasks"]


class LossSettings(NamedTuple):
    knowledge_weight: Float[Any, ""]
    text_weight: Float[Any, ""]
    focal_gamma: Float[Any, ""]


class Measures(NamedTuple):
    """Sums over a pack's rows."""

    loss: Float[Array, ""]
    tasks: Float[Array, " tasks"]
    knowledge: Float[Array, ""]
    marginal_error: Float[Array, ""]


def targets_for(rows: Rows, objective: Objective, has_knowledge: Bool[np.ndarray, " all"]) -> Targets:
    known = objective.known[rows] & (rows >= 0)[..., None]
    shares = (
        (mask / np.maximum(mask.sum(tuple(range(rows.ndim))), 1)).astype(np.float32)
        for mask in (known, known & has_knowledge[rows][..., None])
    )
    return Targets(objective.present[rows], objective.absent[rows], *shares)


def row_losses(
    logits: Logits, targets: Targets, tasks: tuple[Task, ...], gamma: Float[Array, ""]
) -> Float[Array, "rows tasks"]:
    """The focal loss (Lin et al. 2017), which at a `gamma` of 0 is cross-entropy."""

    def cost(weights: Logits, log_p: Logits) -> Float[Array, " rows"]:
        doubt = jnp.maximum(-jnp.expm1(log_p), 1e-12)  # at 0, the power has no gradient
        return -(weights * doubt**gamma * log_p).sum(-1)

    losses = []
    for task, part in zip(tasks, label_slices(tasks), strict=True):
        own, present, absent = logits[:, part], targets.present[:, part], targets.absent[:, part]
        if task.multi_label:
            losses.append(cost(present, jax.nn.log_sigmoid(own)) + cost(absent, jax.nn.log_sigmoid(-own)))
        else:
            losses.append(cost(present, jax.nn.log_softmax(own)))
    return jnp.stack(losses, -1)


def measure(output: Output, targets: Targets, tasks: tuple[Task, ...], settings: LossSettings) -> Measures:
    def alone(logits: Logits | None) -> Float[Array, ""]:
        """The loss of one side, on the rows that have both."""
        if logits is None:
            return jnp.zeros(())
        return (row_losses(logits, targets, tasks, settings.focal_gamma) * targets.knowledge_weights).sum()

    by_task = (row_losses(output.logits, targets, tasks, settings.focal_gamma) * targets.weights).sum(0)
    knowledge, error = alone(output.knowledge_logits), jnp.zeros(())
    if output.transport is not None:
        error = (output.transport.error * targets.knowledge_weights).sum() / len(tasks)
    sides = settings.knowledge_weight * knowledge + settings.text_weight * alone(output.text_logits)
    return Measures(by_task.sum() + sides, by_task, knowledge, error)
