"""The classifiers (Eq. 18), with tasks as an axis."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, UInt32

from rct_jax.nn.dropout import Dropout
from rct_jax.nn.params import kernel, param
from rct_jax.schema import Task, label_slices


class TaskDense(nnx.Module):
    """A dense layer of its own for each task, in float32."""

    def __init__(self, tasks: int, inputs: int, outputs: int, rngs: nnx.Rngs | None) -> None:
        self.kernel = kernel(tasks, inputs, outputs, rngs=rngs)
        self.bias = param(tasks, outputs, decay=False)

    def __call__(
        self, x: Float[Array, "rows tasks levels inputs"]
    ) -> Float[Array, "rows tasks levels outputs"]:
        return jnp.einsum("btli,tio->btlo", x, self.kernel[...]) + self.bias[...][:, None]


def level_mean(
    x: Float[Array, "rows tasks levels width"], mask: Bool[Array, "rows levels"]
) -> Float[Array, "rows tasks 1 width"]:
    """Return the mean of the levels that `mask` marks."""
    weights = mask / jnp.maximum(mask.sum(-1, keepdims=True), 1)
    return (x * weights[:, None, :, None]).sum(2, keepdims=True)


class Heads(nnx.Module):
    def __init__(self, tasks: tuple[Task, ...], width: int, hidden: int, rngs: nnx.Rngs | None) -> None:
        self.counts = tuple(len(task.labels) for task in tasks)
        self.hidden = TaskDense(len(tasks), width, hidden, rngs)
        # Each label's column reads its own task's hidden layer.
        self.kernel = kernel(hidden, sum(self.counts), rngs=rngs)
        self.bias = param(sum(self.counts))

    def __call__(
        self,
        x: Float[Array, "rows tasks levels width"],
        mask: Bool[Array, "rows levels"] | None,
        stream: UInt32[Array, " rows"],
        dropout: Dropout,
    ) -> Float[Array, "rows labels"]:
        """Return the logits. The hidden layer is applied to each level, and averaged over those in `mask`."""
        hidden = jnp.tanh(self.hidden(dropout.drop(x, "head", stream)))
        hidden = hidden if mask is None else level_mean(hidden, mask)
        hidden_by_label = hidden[:, np.repeat(np.arange(len(self.counts)), self.counts), 0]
        return (hidden_by_label * self.kernel[...].T).sum(-1) + self.bias[...]


Logits = dict[str, Float[Array, "rows _labels"]]


def by_task(logits: Float[Array, "rows labels"], tasks: tuple[Task, ...]) -> Logits:
    """Split the logits of all labels into a dict by task name."""
    return {task.name: logits[:, part] for task, part in zip(tasks, label_slices(tasks), strict=True)}


def probabilities(logits: Logits, tasks: tuple[Task, ...]) -> Float[Array, "rows labels"]:
    """Return the probabilities of all tasks' labels, side by side."""
    parts = [(jax.nn.sigmoid if task.multi_label else jax.nn.softmax)(logits[task.name]) for task in tasks]
    return jnp.concatenate(parts, -1)
