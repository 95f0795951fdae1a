"""The training loss: cross-entropy, summed over the tasks and averaged over each one's labelled rows."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from rct_jax.data.batching import Rows
from rct_jax.models.rct import Output
from rct_jax.schema import Labels, Task, label_slices


class Targets(NamedTuple):
    """The weights are shares of the whole batch, so that the losses of its packs simply add up."""

    values: Float[Any, "*packs size labels"]
    weights: Float[Any, "*packs size tasks"]
    knowledge_weights: Float[Any, "*packs size tasks"]


class Measures(NamedTuple):
    """Sums over a pack's rows."""

    loss: Float[Array, ""]
    tasks: Float[Array, " tasks"]
    knowledge: Float[Array, ""]
    marginal_error: Float[Array, ""]


def targets_for(rows: Rows, labels: Labels, has_knowledge: Bool[np.ndarray, " all"]) -> Targets:
    known = labels.known[rows] & (rows >= 0)[..., None]
    shares = (
        (mask / np.maximum(mask.sum(tuple(range(rows.ndim))), 1)).astype(np.float32)
        for mask in (known, known & has_knowledge[rows][..., None])
    )
    return Targets(labels.values[rows], *shares)


def cross_entropy(
    logits: Float[Array, "rows labels"], values: Float[Array, "rows labels"], tasks: tuple[Task, ...]
) -> Float[Array, "rows tasks"]:
    losses = [
        optax.sigmoid_binary_cross_entropy(logits[:, part], values[:, part]).mean(-1)
        if task.multi_label
        else optax.softmax_cross_entropy(logits[:, part], values[:, part])
        for task, part in zip(tasks, label_slices(tasks), strict=True)
    ]
    return jnp.stack(losses, -1)


def measure(
    output: Output, targets: Targets, tasks: tuple[Task, ...], knowledge_weight: Float[Array, ""]
) -> Measures:
    by_task = (cross_entropy(output.logits, targets.values, tasks) * targets.weights).sum(0)
    knowledge = error = jnp.zeros(())
    if output.knowledge_logits is not None:
        alone = cross_entropy(output.knowledge_logits, targets.values, tasks)
        knowledge = (alone * targets.knowledge_weights).sum()
    if output.transport is not None:
        error = (output.transport.error * targets.knowledge_weights).sum() / len(tasks)
    return Measures(by_task.sum() + knowledge_weight * knowledge, by_task, knowledge, error)
